"""Parts of the quality suite: what synthetic pairs add to the same model, given the same number of updates."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import nmt
from benchmarks.job import open_corpus, pairs
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from nmt.folder import CONFIG, RESULTS, read_json
from nmt.text.lines import read_lines, write_lines
from nmt.translation.scoring import bleu

Pairs = Sequence[tuple[str, str]]

REAL_PAIRS, MONOLINGUAL_STEPS = 10_000, 1500
TEACHER, STUDENT_STEPS = "hf:google-t5/t5-base", 12_000
POOLED = ("tatoeba", "europarl", "bcontrast", "geneval")  # beside the --data folder, as wmt is


def monolingual(setup: Setup) -> Iterator[Row]:
    """Some of the corpus's pairs, and the targets of the others as monolingual text."""
    corpus, work = open_corpus(setup.data), setup.work / "monolingual"
    shuffled = _shuffled(list(pairs(corpus, "train")))
    held_out = {split: list(pairs(corpus, split)) for split in ("valid", "public_test")}
    data = _folder(work / "data", train=shuffled[:REAL_PAIRS], **held_out)
    write_lines(work / "others.de", (target for _, target in shuffled[REAL_PAIRS:]))

    steps = max(1, round(MONOLINGUAL_STEPS * setup.scale))
    alone = nmt.train(data, preset="small", steps=steps, out=work / "alone")
    helped = nmt.train(data, preset="small", steps=steps, out=work / "helped", monolingual=work / "others.de")
    yield Row(f"test2016, from {REAL_PAIRS:,} real pairs", "BLEU", _measure(helped), _measure(alone), "the pairs alone")


def student(setup: Setup) -> Iterator[Row]:
    """The teacher's German in place of the corpora's own. --model names another teacher, and --scale cuts the text."""
    shared, work = setup.data.parent, setup.work / "student"
    sets = {
        "train": _shuffled([pair for name in POOLED for pair in _read(shared / name / "train")]),
        "valid": _read(shared / "wmt" / "newstest2013"),
        "public_test": _read(shared / "wmt" / "newstest2014"),
    }
    data = _folder(work / "data", **{name: each[: 20 + round(len(each) * setup.scale)] for name, each in sets.items()})

    steps, teacher = max(1, round(STUDENT_STEPS * setup.scale)), setup.models or TEACHER
    taught = nmt.train(data, preset="small", steps=steps, out=work / "student", teacher=teacher, keep_real=False)
    plain = nmt.train(data, preset="small", steps=steps, out=work / "plain")
    yield Row("newstest2014, a student", "BLEU", _measure(taught), _measure(plain), "the corpora's own German")


def _measure(run: Path) -> Measure:
    """With the search that was chosen on validation."""
    results, data = read_json(run / RESULTS), read_json(run / CONFIG)["data"]
    translations, references = (
        list(read_lines(run / name)) for name in ("public_test_translations.txt", "data/public_test.de")
    )
    details = {"valid_bleu": results["valid"]["bleu"], "steps": results["steps"]}
    if "synthetic" in data:
        details["synthetic_pairs"] = data["synthetic"]["pairs"]
    return Measure(bleu(translations, references), details)


def _shuffled(all_pairs: Pairs) -> Pairs:
    return random.Random(0).sample(all_pairs, len(all_pairs))


def _read(stem: Path) -> Pairs:
    return list(zip(*(read_lines(Path(f"{stem}.{language}.gz")) for language in ("en", "de")), strict=True))


def _folder(folder: Path, **splits: Pairs) -> Path:
    folder.mkdir(parents=True)
    for split, own in splits.items():
        for side, language in enumerate(("en", "de")):
            write_lines(folder / f"{split}.{language}", (pair[side] for pair in own))
    return folder
