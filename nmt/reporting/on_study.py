"""What the report says of a study. Variants are recognised by what they change, never by their names."""

from collections import Counter
from collections.abc import Callable

from nmt.analysis.study.noise import SeedNoise
from nmt.analysis.study.summary import EXTRAPOLATED, Row, epoch_seconds, judged_by, millions, table
from nmt.analysis.study.translation import HARDLY_TRANSLATES
from nmt.analysis.tables import Table
from nmt.config import as_text
from nmt.reporting import on_settings
from nmt.reporting.answer import Answer, counted, difference, listing, not_run, upper_first
from nmt.reporting.evidence import Json

BLOCKS = {"encoder_layers", "encoder_heads", "decoder_layers", "decoder_heads", "cross_heads"}
SAME_SPEED = 0.1  # timings that differ by less than this share are not told apart
MANY_EPOCHS = 20  # a model that hardly translates after these lacks text more than steps
VERDICTS = {
    "better": "better beyond noise",
    "worse": "worse beyond noise",
    "noise": "within noise",
    "unclear": "unclear without more seeds",
}
REMEDY = "It needs a study on this run's data (nmt study)."

# What follows from each verdict on a variant.
MORE_SEEDS = "Nothing follows yet, as one seed cannot tell this difference from chance."
FROM_EIGHT_HEADS = {
    "better": "Here, heads side by side in one block are worth more than depth.",
    "worse": "More heads do not make up for depth: a second block can build on what the first has found.",
    "noise": "Here, one block of eight heads does as well as the deeper model, as far as these runs can tell.",
    "unclear": MORE_SEEDS,
}
FROM_TYING = {
    "better": "Tying helps here, perhaps because fewer weights are learnt sooner and overfit less.",
    "worse": "Tying costs quality: what a piece is found by (its key) and what it passes on need to differ.",
    "noise": "One projection can serve as both keys and values: it saves weights at no cost that these runs can show.",
    "unclear": MORE_SEEDS,
}
OPPOSITE = {"better": "worse", "worse": "better"}


def setup(study: Json, run_settings: Json) -> list[str]:
    if not study["settings"]:
        return []
    differences = on_settings.differences(study["settings"], run_settings)
    relation = f"has {listing(differences)}, unlike the reported model" if differences else "has the same settings"
    about = (
        f"Items 5, 7, 9 and 10 come from a study on the same corpus, which trains models of its own for "
        f"{counted(study['steps'], 'step')} each ({'; '.join(study['hardware'])}) and decodes greedily. "
        f"Its base {relation}."
    )
    return [about]


def best(study: Json | None, run_settings: Json) -> str:
    """What follows for the item on the best parameters."""
    rows = _compared(study["variants"]) if study else []
    if not (study and rows):
        return "No study compared these settings with others, so nothing here shows that they are the best."
    better = [_with_change(study, row) for row in _ranked(study, rows) if row["verdict"] == "better"]
    if better:
        found = (
            f"{listing(better)} beat the study's base. That is where to look for a better model, one change at a time"
        )
    else:
        found = f"none of {counted(len(rows), 'variant')} was shown to beat the study's base, so it suggests no change"
    inference = _qualified(study, f"{upper_first(found)}.")
    if on_settings.differences(study["settings"], run_settings):
        inference += " That base is not the reported model, whose own settings the study does not test."
    return inference


def hyperparameters(study: Json | None) -> Answer:
    title = "Hyperparameters"
    rows = _select(study, lambda row: not (_changes_blocks(row) or _ties(row) or _other_architecture(row)))
    compared = _compared(rows)
    if not (study and compared):
        return not_run(title, REMEDY)
    tally = Counter(row["verdict"] for row in compared)
    brief = ", ".join(f"{tally[verdict]} {verdict}" for verdict in VERDICTS if tally[verdict])
    brief = (
        f"{counted(len(compared), 'variant')} by {judged_by(study).title}: {brief.replace('noise', 'within noise')}."
    )
    text = " ".join(_by_verdict(study, compared) + _missing(rows))
    inference = _qualified(study, _from_topics(study, compared))
    shown = table(study, [_base(study), *rows])
    return Answer(title, brief, [text], shown, inference=inference, caveat=_caveat(study, compared))


def eight_heads(study: Json | None) -> Answer:
    title = "Eight heads in one layer"
    rows = _select(study, _changes_blocks)
    compared = _compared(rows)
    if not (study and any(_sides_of_eight(study, row) for row in compared)):
        return not_run(title, REMEDY)
    main = max(compared, key=lambda row: _sides_of_eight(study, row))
    base = study["settings"]
    shape = (
        f"The base has {base['encoder_layers']} × {base['encoder_heads']} self-attention heads (blocks × heads) in the "
        f"encoder and {base['decoder_layers']} × {base['decoder_heads']} in the decoder."
    )
    text = [shape, *_against_base(study, main)]
    text += _by_verdict(study, [row for row in compared if row is not main])
    text += _against_control(study, main, compared)
    if any(key.endswith("_layers") for key in main["changes"]):
        inference = FROM_EIGHT_HEADS[main["verdict"]]
    else:
        inference = "The base is no deeper, so this shows the effect of the heads alone, and nothing of depth."
    return _on_variant(title, study, main, rows, text + _missing(rows), inference)


def tied(study: Json | None) -> Answer:
    title = "Tying keys and values"
    rows = _compared(_select(study, _ties))
    if not (study and rows):
        return not_run(title, REMEDY)
    row, verdict = rows[0], rows[0]["verdict"]
    if _unties(row):
        verdict = OPPOSITE.get(verdict, verdict)
    return _on_variant(title, study, row, rows, _against_base(study, row), FROM_TYING[verdict])


def epoch_time(study: Json | None) -> Answer:
    title = "Epoch time against the BiLSTM"
    rows = [row for row in _select(study, _other_architecture) if row["runs"]]
    if not (study and rows and _base(study)["runs"]):
        return not_run(title, REMEDY)
    base, other = _base(study), rows[0]
    transformer, bilstm = (base, other) if other["changes"]["architecture"] == "bilstm" else (other, base)
    ours, theirs = epoch_seconds(transformer), epoch_seconds(bilstm)
    ratio, caveat = bilstm["seconds_per_epoch"] / transformer["seconds_per_epoch"], ""
    if len({run["hardware"] for run in base["runs"] + other["runs"]}) > 1:
        finding = "they ran on different hardware"
        inference = caveat = "Times from different hardware cannot be compared."
    elif _times_overlap(base, other):
        finding = "the difference is within the noise of timing"
        inference = "On this hardware and these sentences, speed is no reason to prefer either."
    elif ratio > 1:
        finding = f"the Transformer is {ratio:.1f} times as fast"
        inference = "The Transformer trains on all positions of a sentence at once, while an LSTM takes them in turn."
    else:
        finding = f"the BiLSTM is {1 / ratio:.1f} times as fast"
        inference = (
            "The Transformer trains on all positions at once, but on this hardware that does not pay for its work."
        )
    text = [f"An epoch takes the Transformer {ours} s and the BiLSTM {theirs} s: {finding}."]
    if base["extrapolated"] or other["extrapolated"]:
        text.append(f"Times marked {EXTRAPOLATED} are extrapolated from timed steps.")
    if "verdict" in other:
        text += _against_base(study, other)
    brief = f"Transformer {ours} s, BiLSTM {theirs} s."
    return Answer(title, brief, [" ".join(text)], _with_base(study, rows), inference=inference, caveat=caveat)


def _on_variant(title: str, study: Json, main: Row, rows: list[Row], text: list[str], inference: str) -> Answer:
    brief = f"Untied: {_outcome(study, main)}." if _unties(main) else f"{upper_first(_outcome(study, main))}."
    inference, caveat = _qualified(study, inference), _caveat(study, [main])
    return Answer(title, brief, [" ".join(text)], _with_base(study, rows), inference=inference, caveat=caveat)


def _from_topics(study: Json, rows: list[Row]) -> str:
    """Which value to take for each setting that was varied, and which of them matters most."""
    advice = []
    for topic in dict.fromkeys(row["topic"] for row in rows):
        own = _ranked(study, [row for row in rows if row["topic"] == topic])
        verdicts = {row["verdict"] for row in own}
        value = as_text(study["settings"].get(topic, "choice"))
        if "better" in verdicts:
            winner = next(row for row in own if row["verdict"] == "better")
            advice.append(f"for {topic}, {_quoted(winner)} is the best that was tried")
        elif "unclear" in verdicts:
            advice.append(f"for {topic}, more seeds are needed")
        elif verdicts == {"worse"}:
            advice.append(f"for {topic}, the base's {value} is the best that was tried")
        else:
            advice.append(f"for {topic}, nothing was shown to beat the base's {value}")
    text = f"{upper_first('; '.join(advice))}."
    clear = [row for row in rows if row["verdict"] in OPPOSITE]
    if clear and len(advice) > 1:
        text += f" The largest effect is that of {max(clear, key=lambda row: abs(row['difference']))['topic']}."
    return text


def _is_weak(study: Json) -> bool:
    return _base(study)["mean"]["bleu"] < HARDLY_TRANSLATES


def _epochs(study: Json) -> float:
    return _base(study)["runs"][0]["epochs"]


def _qualified(study: Json, inference: str) -> str:
    if not _is_weak(study):
        return inference
    if _epochs(study) >= MANY_EPOCHS:
        return f"{inference} But these models hardly translate, and a larger corpus may reverse it."
    return f"{inference} But this is after only {counted(study['steps'], 'step')}, and longer runs may reverse it."


def _caveat(study: Json, rows: list[Row]) -> str:
    """Why the verdicts on these rows are only tentative."""
    if _is_weak(study):
        reached = f"The study's base reaches only {_base(study)['mean']['bleu']:.1f} BLEU"
        if _epochs(study) >= MANY_EPOCHS:
            return (
                f"{reached} after {_epochs(study):,.0f} epochs, so the corpus is probably too small. "
                f"Its verdicts, by {judged_by(study).title}, may not hold for a model that translates."
            )
        if judged_by(study).key == "bleu":
            return f"{reached}, so its verdicts say little."
        return f"{reached}, so its verdicts go by NLL. They show what learns fastest at first, not what ends best."
    if reason := study.get("judged_because"):
        return f"The study's verdicts go by NLL, because {reason}."
    if any(row["verdict"] == "unclear" for row in rows):
        return "The study has one seed a variant, which cannot tell a difference from chance."
    return ""


def _times_overlap(one: Row, other: Row) -> bool:
    """Warming up and other programs only slow a run, so the slower's best run is held against the faster's median."""
    faster, slower = sorted([one, other], key=lambda row: row["seconds_per_epoch"])
    return min(run["seconds_per_epoch"] for run in slower["runs"]) <= (1 + SAME_SPEED) * faster["seconds_per_epoch"]


def _base(study: Json) -> Row:
    return study["variants"][0]


def _changes_blocks(row: Row) -> bool:
    return bool(row["changes"]) and row["changes"].keys() <= BLOCKS


def _ties(row: Row) -> bool:
    return row["changes"].keys() == {"tie_kv"}


def _unties(row: Row) -> bool:
    """A study may start from tied weights."""
    return row["changes"].get("tie_kv") is False


def _other_architecture(row: Row) -> bool:
    return "architecture" in row["changes"]


def _sides_of_eight(study: Json, row: Row) -> int:
    settings = study["settings"] | row["changes"]
    return sum((settings[f"{side}_layers"], settings[f"{side}_heads"]) == (1, 8) for side in ("encoder", "decoder"))


def _select(study: Json | None, wanted: Callable[[Row], bool]) -> list[Row]:
    return [row for row in study["variants"][1:] if wanted(row)] if study else []


def _compared(rows: list[Row]) -> list[Row]:
    return [row for row in rows if "verdict" in row]


def _with_base(study: Json, rows: list[Row]) -> Table:
    return table(study, [row | {"topic": ""} for row in [_base(study), *rows]])


def _missing(rows: list[Row]) -> list[str]:
    groups = {
        "No result": [row for row in rows if not row["runs"]],
        "With another vocabulary, and so no comparable NLL": [row for row in rows if row.get("incomparable")],
    }
    return [f"{words}: {listing(map(_quoted, group))}." for words, group in groups.items() if group]


def _quoted(row: Row) -> str:
    return f"“{row['label']}”"


def _change(study: Json, amount: float) -> str:
    measure = judged_by(study)
    return difference(amount, measure.title, measure.digits)


def _with_change(study: Json, row: Row) -> str:
    return f"{_quoted(row)} ({_change(study, row['difference'])})"


def _ranked(study: Json, rows: list[Row]) -> list[Row]:
    """The best first."""
    return sorted(rows, key=lambda row: row["difference"], reverse=not judged_by(study).lower_is_better)


def _by_verdict(study: Json, rows: list[Row]) -> list[str]:
    sentences = []
    for verdict, phrase in VERDICTS.items():
        group = [_with_change(study, row) for row in _ranked(study, rows) if row["verdict"] == verdict]
        if group:
            sentences.append(f"{phrase.capitalize()}: {listing(group)}.")
    return sentences


def _outcome(study: Json, row: Row) -> str:
    return f"{_change(study, row['difference'])}, {VERDICTS[row['verdict']]} ({counted(len(row['runs']), 'seed')})"


def _against_base(study: Json, row: Row) -> list[str]:
    base, measure = _base(study), judged_by(study)
    own, other = (measure.shown(each["mean"][measure.key]) for each in (row, base))
    text = [f"{_quoted(row)} scores {own} against the base's {other}: {_outcome(study, row)}."]
    if row["verdict"] == "noise" and round(row["margin"] or 0, measure.digits):
        text.append(f"These seeds cannot show a difference of under {measure.shown(row['margin'])}.")
    share = row["parameters"] / base["parameters"] - 1
    size = f"{abs(share):.1%} {'more' if share > 0 else 'fewer'}" if round(share, 3) else "as many"
    return [*text, f"It has {size} parameters ({millions(row['parameters'])})."]


def _against_control(study: Json, main: Row, rows: list[Row]) -> list[str]:
    """One block of the usual heads tells the effect of the lost block from that of the added heads."""
    depth = {key: value for key, value in main["changes"].items() if key.endswith("_layers")}
    control = next((row for row in rows if row["changes"] == depth and row is not main), None)
    if not (control and study["seed_noise"]):
        return []
    gain = main["difference"] - control["difference"]
    margin = SeedNoise(**study["seed_noise"]).margin(len(main["runs"]), len(control["runs"]))
    size = "more than" if abs(gain) > margin else "within"
    return [f"At equal depth the extra heads give {_change(study, gain)}, {size} the noise of seeds."]
