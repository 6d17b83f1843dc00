"""What the parts of the decode suite share: the models and the texts."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nmt
from benchmarks.job import open_corpus, pairs
from benchmarks.suite import Setup

TRAINING_MINUTES = {"standard": 10, "small": 5}
BEAMS = {"greedy": 1, "beam 4": 4}


class Text(NamedTuple):
    sources: list[str]
    references: list[str]


@cache
def models(setup: Setup) -> tuple[Path, ...]:
    """Those given with --model, or else new ones."""
    return setup.models or tuple(
        nmt.train(setup.data, preset=preset, minutes=minutes * setup.scale, out=setup.work / preset)
        for preset, minutes in TRAINING_MINUTES.items()
    )


def split(setup: Setup, name: str) -> Text:
    return Text(*map(list, zip(*pairs(open_corpus(setup.data), name), strict=True)))


def percent_same(lines: Sequence[object], others: Sequence[object]) -> float:
    return 100 * sum(line == other for line, other in zip(lines, others, strict=True)) / len(lines)
