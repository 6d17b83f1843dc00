"""What the parts of the decode suite share: the models and the texts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nmt
from benchmarks.decode_pretrained import OPUS_MT_SIZED, PRETRAINED, opus_mt_sized
from benchmarks.guards import news
from benchmarks.job import open_corpus, pairs
from benchmarks.suite import Setup
from nmt.translation.convert.store import package_folder
from nmt.translation.model.package import Manifest
from nmt.translation.project import bundled_model

TRAINING_MINUTES = {"standard": 10, "small": 5}
BEAMS = {"greedy": 1, "beam 4": 4}


class Text(NamedTuple):
    sources: list[str]
    references: list[str]


@cache
def models(setup: Setup) -> tuple[Path, ...]:
    """Those given with --model, or else new ones, the bundled one and the pretrained ones."""
    trained = (
        nmt.train(setup.data, preset=preset, minutes=minutes * setup.scale, out=setup.work / preset)
        for preset, minutes in TRAINING_MINUTES.items()
    )
    chosen = setup.models or (*trained, bundled_model(), *PRETRAINED)
    return tuple(opus_mt_sized(setup) if model == OPUS_MT_SIZED else model for model in chosen)


def manifest(model: Path) -> Manifest:
    return Manifest.read(package_folder(model))


def split(setup: Setup, name: str) -> Text:
    return Text(*map(list, zip(*pairs(open_corpus(setup.data), name), strict=True)))


def newstest(setup: Setup) -> Text:
    return Text(news(setup, "en"), news(setup, "de"))


def is_pretrained(model: Path) -> bool:
    return manifest(model).origin is not None


@cache
def own_text(setup: Setup, model: Path, name: str = "public_test") -> Text:
    """What the model can really translate: news, or the split of this `name` of the kind of corpus that it learnt."""
    if is_pretrained(model):
        return newstest(setup)
    if model.name == bundled_model().name:
        setup = replace(setup, data=setup.data.parent / "tatoeba")
    return split(setup, name)


def sample(text: Text, size: int) -> Text:
    size = min(max(size, 1), len(text.sources))
    return Text(*([side[row * len(side) // size] for row in range(size)] for side in text))


def percent_same(lines: Sequence[object], others: Sequence[object]) -> float:
    return 100 * sum(line == other for line, other in zip(lines, others, strict=True)) / len(lines)
