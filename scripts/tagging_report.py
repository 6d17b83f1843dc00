"""Write docs/tagging-study.md and report/tagging.pdf from the tagging studies' results."""

import argparse
import shutil
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path
from statistics import correlation, fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nmt.analysis.study.summary import SUMMARY, legend
from nmt.analysis.style import plain_text
from nmt.analysis.tables import Table, signed
from nmt.analysis.tags import percent
from nmt.folder import read_json
from nmt.reporting.answer import Answer, listing
from nmt.reporting.typeset import TEMPLATES, compile_pdf, fill

ROOT = Path(__file__).resolve().parents[1]
TITLE, FIGURE = "Tagging in ten languages", "tagging_sizes.png"
LANGUAGES = {  # name, family, morphology, treebank
    "en": ("English", "Germanic", "analytic", "EWT 1.2 (Silveira, Dozat, Manning et al.)"),
    "af": ("Afrikaans", "Germanic", "analytic", "AfriBooms 2.5 (Dirix, Augustinus, van Niekerk)"),
    "es": ("Spanish", "Romance", "fusional", "GSD 1 (Ballesteros, Martínez Alonso, McDonald et al.)"),
    "it": ("Italian", "Romance", "fusional", "ISDT 2.3 (Bosco, Lenci, Montemagni, Simi)"),
    "cs": ("Czech", "Slavic", "fusional", "CLTT 2.5 (Hladká, Zeman, Popel)"),
    "lt": ("Lithuanian", "Baltic", "fusional", "ALKSNIS 2.6 (Utka, Rimkutė, Bielinskienė et al.)"),
    "hy": ("Armenian", "Armenian", "agglutinative", "ArmTDP 2.5 (Yavrumyan)"),
    "ar": ("Arabic", "Semitic", "templatic", "PADT 2 (Zeman, Žabokrtský, Saleh, Smrž)"),
    "ja": ("Japanese", "Japonic", "agglutinative", "GSD 2.3 (Kanayama, Asahara, Miyao et al.)"),
    "ta": ("Tamil", "Dravidian", "agglutinative", "TTB 2.5 (Ramasamy, Zeman)"),
}
WITH_MBERT = ("af", "ta", "cs")
CREDIT = "Universal Dependencies treebanks, annotated by their makers: " + listing(
    f"{name} {treebank}" for name, _, _, treebank in LANGUAGES.values()
)
METHOD = [
    "Each figure is from nmt study on a file in studies/tagging/: languages.toml for each treebank, mbert.toml for af, "
    "ta and cs, and models.toml, settings.toml and sizes.toml for English. The words are the treebanks' own tokens. "
    "Accuracy is in percent, and on the validation set unless it says test. A word is unknown if the training set "
    "lacks it as written.",
    "The default's settings were chosen on the validation sets of ta, hy, lt, af, cs, en, ar and ja, and mbert's by "
    "six-fold cross-validation on Tamil's training and validation sets. No choice used a test set. Italian and "
    "Japanese have their treebanks' own tags, over twice as many, and no test set.",
    "To repeat it, run: nmt study studies/tagging/FILE.toml --data TREEBANK --out RESULTS/NAME, where NAME is the "
    "language's code, mbert- and the code, or the file's stem. Then: python scripts/tagging_report.py RESULTS. Our "
    "results are in studies/tagging/results/.",
]

Studies = dict[str, dict[str, Any]]


def rows(study: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each variant's figures, side by side."""
    return {row["name"]: row | row["mean"] | row["details"] for row in study["variants"]}


def error(row: dict[str, Any]) -> float:
    return 100 * (1 - row["accuracy"])


def languages(studies: Studies) -> Answer:
    cells, gains = [], {}
    for code, (name, *_) in LANGUAGES.items():
        default, baseline = rows(studies[code]).values()
        figures = [
            each[key] for each in (default, baseline) for key in ("accuracy", "unknown_accuracy", "test_accuracy")
        ]
        cells.append(
            [name, f"{default['train_words']:,}", f"{default['runs'][0]['epochs']:.0f}", *map(percent, figures)]
        )
        gains[name] = 100 * (default["accuracy"] - baseline["accuracy"])
    header = ["Language", "Words", "Epochs", "Default", "unknown", "test", "BiLSTM", "unknown", "test"]
    least, most = min(gains, key=gains.__getitem__), max(gains, key=gains.__getitem__)
    brief = (
        f"The default is {gains[least]:.1f} ({least}) to {gains[most]:.1f} points ({most}) above the BiLSTM baseline."
    )
    note = "One run each, on two cores. Words are those of the training set. The default had three minutes."
    return Answer("Ten languages", brief, [brief], Table(header, [cells], "l" + "r" * 8), note=note)


def typology(studies: Studies) -> Answer:
    cells, traits, scores, groups = [], defaultdict(list), defaultdict(list), defaultdict(list)
    for code, (name, family, morphology, _) in LANGUAGES.items():
        default, baseline = rows(studies[code]).values()
        shares = studies[code]["data"]["distinct_share"], default["unknown_share"]
        cells.append([name, family, morphology, *(f"{100 * share:.0f}" for share in shares)])
        traits["the share of unknown words"].append(shares[1])
        traits["the logarithm of the training size"].append(np.log(default["train_words"]))
        traits["the share of distinct words"].append(shares[0])
        for model, row in {"baseline": baseline, "default": default}.items():
            scores[model].append(row["accuracy"])
        for group in (family, morphology):
            groups[group].append(default["accuracy"])
    related = {
        model: listing(f"{signed(correlation(values, trait), 2)} with {name}" for name, trait in traits.items())
        for model, values in scores.items()
    }
    means = listing(
        f"{100 * fmean(found):.1f} for {group} ({len(found)})" for group, found in groups.items() if found[1:]
    )
    text = [
        f"The baseline's accuracy correlates at {related['baseline']}. "
        f"The default's correlates at {related['default']}.",
        f"Where several languages share a family or a type, the default's mean is {means}. Ten treebanks that also "
        "differ in size, genre and tag set cannot separate family from morphology. Both act largely through the share "
        "of unknown words: the more forms a word has, the more of them training never sees.",
    ]
    table = Table(["Language", "Family", "Morphology", "Distinct %", "Unknown %"], [cells], "lllrr")
    note = "Distinct: different words among the first 5,000. Unknown: among the validation words."
    return Answer(
        "Family and morphology", "They act largely through the share of unknown words.", text, table, note=note
    )


def sizes(studies: Studies, figure_path: Path) -> Answer:
    found, ends = list(rows(studies["sizes"]).values()), []
    with plain_text():
        figure = Figure((7.5, 3.6), layout="constrained")
        within, across = figure.subplots(1, 2, sharey=True)
        for model, (name, curve) in enumerate({"Default": found[:4], "BiLSTM baseline": found[4:]}.items()):
            within.plot([row["train_words"] for row in curve], [error(row) for row in curve], "o-", label=name)
            ends.append(f"from {percent(curve[0]['accuracy'])} to {percent(curve[-1]['accuracy'])}")
            for code in LANGUAGES:
                row = list(rows(studies[code]).values())[model]
                across.plot(row["train_words"], error(row), alpha=0)
                across.text(row["train_words"], error(row), code, color=f"C{model}", ha="center", va="center")
        within.set(title="Samples of English, 10 epochs", ylabel="Validation errors %", yscale="log")
        within.set_yticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
        across.set(title="Whole treebanks")
        within.legend(frameon=False)
        for axes in (within, across):
            axes.set(xscale="log", xlabel="Training words")
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.minorticks_off()
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(figure_path, dpi=150)
    span = f"{found[0]['train_words']:,} to {found[3]['train_words']:,}"
    brief = f"From {span} English words, the default goes {ends[0]}, and the baseline {ends[1]}."
    return Answer("Training size", brief, [brief], figure=FIGURE, note="On the samples, adversarial training is off.")


def comparison(title: str, study: dict[str, Any], about: str) -> Answer:
    found = list(rows(study).values())
    cells = [
        [
            row["label"],
            percent(row["accuracy"]),
            signed(100 * row["difference"], 2) if "difference" in row else "",
            row.get("verdict", "base"),
            percent(row["unknown_accuracy"]),
            f"{row['seconds_per_epoch']:.1f}",
        ]
        for row in found
    ]
    best, worst = (pick(found[1:], key=lambda row: row["difference"]) for pick in (max, min))
    brief = "; ".join(
        f"{word}: {row['label']} ({signed(100 * row['difference'], 2)})"
        for word, row in {"Best": best, "worst": worst}.items()
    )
    table = Table(["Variant", "Accuracy", "Change", "Verdict", "Unknown", "s/epoch"], [cells], "lrrlrr")
    return Answer(title, f"{brief}.", [f"{about} {brief}."], table, note=legend(study)[-1])


def mbert(studies: Studies) -> Answer:
    pairs = {LANGUAGES[code][0]: list(rows(studies[f"mbert-{code}"]).values()) for code in WITH_MBERT}
    cells = [
        [name, *(percent(row[key]) for key in ("accuracy", "test_accuracy") for row in pair)]
        for name, pair in pairs.items()
    ]
    gains = (
        f"{100 * (one['accuracy'] - other['accuracy']):.1f} points in {name}" for name, (one, other) in pairs.items()
    )
    brief = f"Its frozen states add {listing(gains)}."
    return Answer(
        "Multilingual BERT",
        brief,
        [brief],
        Table(["Language", "With", "Without", "Test, with", "without"], [cells], "lrrrr"),
    )


def errors(studies: Studies) -> Answer:
    found = rows(studies["models"])
    words, characters = found["base"], found["char-lstm"]

    def wrong(row: dict[str, Any], kind: str) -> int:
        share = row["unknown_share"] if kind == "unknown" else 1 - row["unknown_share"]
        return round(studies["models"]["pairs"] * share * (1 - row[f"{kind}_accuracy"]))

    changes = (
        f"on {kind} words from {wrong(words, kind):,} to {wrong(characters, kind):,}" for kind in ("unknown", "known")
    )
    brief = f"Characters take the errors {listing(changes)}."
    cells = [
        [str(cell) for pair in both for cell in pair]
        for both in zip(words["errors"].items(), characters["errors"].items(), strict=False)
    ]
    text = (
        f"{brief} A word model sees one vector for all rare words, so it guesses among the open classes from the "
        "context alone. Capitals, endings and digits settle many of those. What remains is mostly common words with "
        "several tags, and nouns against names."
    )
    table = Table(["lstm", "Count", "char-lstm", "Count"], [cells], "lrlr")
    return Answer("Errors of word and character models", brief, [text], table, note="English, 5 epochs, first seed.")


def markdown(answers: list[Answer]) -> str:
    parts = [
        f"# {TITLE}",
        "`scripts/tagging_report.py` writes this page, and the same as a [PDF](../report/tagging.pdf). "
        "[Tagging](tagging.md) describes the presets.",
    ]
    for answer in answers:
        parts += [f"## {answer.title}", *answer.text, answer.table.markdown().rstrip() if answer.table else ""]
        parts += [f"![{answer.title}](images/{answer.figure})" if answer.figure else "", answer.note]
    wrapped = (part if part[:1] == "|" else textwrap.fill(part, 120) for part in [*parts, f"Data: {CREDIT}."])
    return "\n\n".join(filter(None, wrapped)) + "\n"


def main(results: Path) -> None:
    studies = {path.parent.name: read_json(path) for path in results.glob(f"*/{SUMMARY}")}
    hardware = "; ".join(sorted({each for study in studies.values() for each in study["hardware"]}))
    answers = [
        languages(studies),
        typology(studies),
        sizes(studies, figure := ROOT / "docs" / "images" / FIGURE),
        comparison(
            "Embedding size, hidden size and learning rate",
            studies["settings"],
            "The lstm preset, on 50,000 English words.",
        ),
        comparison(
            "What each extension adds", studies["models"], "On English, for 5 epochs unless the row says otherwise."
        ),
        mbert(studies),
        errors(studies),
        Answer("Method", "Study files and one script repeat it.", [*METHOD, f"Hardware: {hardware}."]),
    ]
    (ROOT / "docs" / "tagging-study.md").write_text(markdown(answers), encoding="utf-8")
    values = {
        "title": TITLE,
        "answers": answers,
        "credit": CREDIT,
        "libraries": "Built with PyTorch, NumPy and Matplotlib.",
    }
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "tagging.tex")
        unused = dict.fromkeys(["author", "roll_number", "setup", "legend"], "")
        source.write_text(fill(TEMPLATES / "report.tex", {**values, **unused}), encoding="utf-8")
        if pdf := compile_pdf(source, figure.parent):
            print(shutil.copy(pdf, ROOT / "report"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=ROOT / "studies" / "tagging" / "results")
    main(parser.parse_args().results)
