"""What the parts of the decode suite share: the models and the texts."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nmt
from benchmarks.decode_pretrained import OPUS_MT_SIZED, PRETRAINED, opus_mt_sized
from benchmarks.job import open_corpus, pairs
from benchmarks.suite import Setup
from nmt.translation.convert.store import package_folder
from nmt.translation.model.package import Manifest

TRAINING_MINUTES = {"standard": 10, "small": 5}
BEAMS = {"greedy": 1, "beam 4": 4}


class Text(NamedTuple):
    sources: list[str]
    references: list[str]


@cache
def models(setup: Setup) -> tuple[Path, ...]:
    """Those given with --model, or else new ones and the pretrained ones."""
    trained = (
        nmt.train(setup.data, preset=preset, minutes=minutes * setup.scale, out=setup.work / preset)
        for preset, minutes in TRAINING_MINUTES.items()
    )
    chosen = setup.models or (*trained, *PRETRAINED)
    return tuple(opus_mt_sized(setup) if model == OPUS_MT_SIZED else model for model in chosen)


def manifest(model: Path) -> Manifest:
    return Manifest.read(package_folder(model))


def split(setup: Setup, name: str) -> Text:
    return Text(*map(list, zip(*pairs(open_corpus(setup.data), name), strict=True)))


def percent_same(lines: Sequence[object], others: Sequence[object]) -> float:
    return 100 * sum(line == other for line, other in zip(lines, others, strict=True)) / len(lines)
