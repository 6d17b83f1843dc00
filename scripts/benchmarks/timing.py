"""Timing several sides in turn, on chosen cores."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import torch

from benchmarks.suite import THREADS

Result = TypeVar("Result")


def in_turn(sides: Sequence[Callable[[], Result]], rounds: int, seconds: float = 0) -> list[tuple[float, Result]]:
    """For each side, its shortest time and its result. More rounds follow for as long as they fit into `seconds`."""
    timed: list[list[tuple[float, Result]]] = []
    started = time.perf_counter()
    while len(timed) < rounds or (time.perf_counter() - started) * (1 + 1 / len(timed)) < seconds:
        timed.append([_timed(side) for side in sides])
    return [min(runs, key=lambda run: run[0]) for runs in zip(*timed, strict=True)]


def _timed(side: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = side()
    return time.perf_counter() - started, result


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Threads that start inside the block are held to these cores too. macOS lets us set only their number."""
    with ExitStack() as undo:
        if sys.platform == "linux":
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, sorted(allowed)[:cores])
            undo.callback(os.sched_setaffinity, 0, allowed)
        torch.set_num_threads(cores)
        undo.callback(torch.set_num_threads, THREADS)
        yield
