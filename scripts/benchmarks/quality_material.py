"""What the parts of the quality suite share: corpora cut to size, and a run's score."""

import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks.rows import Measure
from nmt.folder import CONFIG, RESULTS, read_json
from nmt.text.lines import read_lines, write_lines
from nmt.translation.scoring import bleu

Pairs = Sequence[tuple[str, str]]


def public_bleu(run: Path) -> Measure:
    """With the search that was chosen on validation."""
    results, config = read_json(run / RESULTS), read_json(run / CONFIG)
    data = config["data"]
    translations, references = (
        list(read_lines(run / name))
        for name in ("public_test_translations.txt", f"data/public_test.{config['target']}")
    )
    details = {"valid_bleu": results["valid"]["bleu"], "steps": results["steps"]}
    if "synthetic" in data:
        details["synthetic_pairs"] = data["synthetic"]["pairs"]
    return Measure(bleu(translations, references), details)


def shuffled(all_pairs: Pairs) -> Pairs:
    return random.Random(0).sample(all_pairs, len(all_pairs))


def read_pairs(stem: Path) -> Pairs:
    return list(zip(*(read_lines(Path(f"{stem}.{language}.gz")) for language in ("en", "de")), strict=True))


def corpus_folder(folder: Path, **splits: Pairs) -> Path:
    folder.mkdir(parents=True)
    for split, own in splits.items():
        for side, language in enumerate(("en", "de")):
            write_lines(folder / f"{split}.{language}", (pair[side] for pair in own))
    return folder
