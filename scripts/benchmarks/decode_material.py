"""What the parts of the decode suite share: the models, the texts, and a way to time two sides in turn."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import nmt
from benchmarks.job import open_corpus, pairs
from benchmarks.suite import Setup

TRAINING_MINUTES = {"standard": 10, "small": 5}
BEAMS = {"greedy": 1, "beam 4": 4}

Result = TypeVar("Result")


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


def in_turn(sides: Sequence[Callable[[], Result]], rounds: int, seconds: float = 0) -> list[tuple[float, Result]]:
    """For each side, its shortest time and its result. More rounds follow for as long as they fit into `seconds`."""
    timed: list[list[tuple[float, Result]]] = []
    started = time.perf_counter()
    while len(timed) < rounds or (time.perf_counter() - started) * (1 + 1 / len(timed)) < seconds:
        timed.append([_timed(side) for side in sides])
    return [min(runs, key=lambda run: run[0]) for runs in zip(*timed, strict=True)]


def percent_same(lines: Sequence[object], others: Sequence[object]) -> float:
    return 100 * sum(line == other for line, other in zip(lines, others, strict=True)) / len(lines)


def _timed(side: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = side()
    return time.perf_counter() - started, result
