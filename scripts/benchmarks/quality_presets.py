"""Parts of the quality suite: run.sh's recipe, and auto beside a preset of one fixed shape."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.process import run
from benchmarks.quality_material import corpus_folder, public_bleu, read_pairs, shuffled
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from nmt.folder import RESULTS, read_json
from nmt.translation.training.settings import PRESETS

MINUTES = (2, 5)
TATOEBA_PAIRS = 40_000


def recipe(setup: Setup) -> Iterator[Row]:
    """Beside the plain model, trained for as long."""
    epochs = (PRESETS.load("regularised").epochs or 1) * setup.scale
    ours = _trained(setup.work / "regularised", "--data", setup.data, "--preset", "regularised", "--epochs", epochs)
    minutes = ours.details["seconds"] / 60
    plain = _trained(setup.work / "standard", "--data", setup.data, "--minutes", minutes)
    yield Row("test2016, run.sh's recipe", "BLEU", ours, plain, "standard")


def auto(setup: Setup) -> Iterator[Row]:
    tatoeba = setup.data.parent / "tatoeba"
    from_german = corpus_folder(
        setup.work / "tatoeba",
        train=shuffled(read_pairs(tatoeba / "train"))[:TATOEBA_PAIRS],
        valid=read_pairs(tatoeba / "valid"),
        public_test=read_pairs(tatoeba / "test"),
    )
    corpora: dict[str, list[object]] = {
        "Multi30k": [setup.data],
        "Tatoeba": [from_german, "--source", "de", "--target", "en"],
    }
    for minutes in (each * setup.scale for each in MINUTES):
        for name, data in corpora.items():
            ours, small = (
                _trained(
                    setup.work / f"{name}-{minutes:g}-{preset}",
                    "--data",
                    *data,
                    "--preset",
                    preset,
                    "--minutes",
                    minutes,
                )
                for preset in ("auto", "small")
            )
            yield Row(f"{name}, {minutes:g} minutes", "BLEU", ours, small, "small")


def _trained(folder: Path, *options: object) -> Measure:
    """By the whole command, as a user would run it."""
    finished = run([sys.executable, "-m", "nmt", "train", "--out", folder, *options], Path(f"{folder}.log"))
    updating = 100 * read_json(folder / RESULTS)["update_seconds"] / finished.seconds
    score = public_bleu(folder)
    return replace(score, details={**score.details, "seconds": finished.seconds, "updating_percent": updating})
