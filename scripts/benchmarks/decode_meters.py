"""What the decode suite measures besides time: a process tree's memory, and how busy the products keep a core."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TypeVar, cast
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.timing import in_turn
from nmt.kernels.processor import this_processor
from nmt.kernels.product import product
from nmt.kernels.program import Buffer
from nmt.kernels.sparse import sparse_product
from nmt.layers.int8 import Int8Linear, Recording, Rows

SECONDS_A_LOOK = 0.25
CACHED_ROWS, CACHED_WIDTH = 96, 512  # of a product that stays in the processor's cache

Result = TypeVar("Result")


@contextmanager
def watching_memory() -> Iterator[list[float]]:
    """The GB of all processes that are started inside the block, together, from time to time."""
    this, sums, over = psutil.Process(), [0.0], threading.Event()
    earlier = set(this.children(recursive=True))

    def watch() -> None:
        while not over.wait(SECONDS_A_LOOK):
            with suppress(OSError, KeyError, ValueError):  # one has just ended, or this is not Linux
                sums.append(_together(set(this.children(recursive=True)) - earlier))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sums
    finally:
        over.set()
        watcher.join()


def _together(processes: set[psutil.Process]) -> float:
    """Their summed PSS. Mapped files count once and in full, since PSS would put a share of them on this process."""
    own, files = [], []
    for process in processes:
        report = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
        kib = {name: int(size) for name, size in re.findall(r"(\w+): +(\d+) kB", report)}
        own.append(kib["Pss_Anon"])
        files.append(kib["Rss"] - kib["Anonymous"])
    return (sum(own) + max(files)) * 1024 / 1e9


def counting_operations(work: Callable[[], Result]) -> Callable[[], tuple[Result, int]]:
    """With its result come the int8 operations of this process's products. Zeros that are skipped count too."""
    run_on = Recording.run_on

    def counted() -> tuple[Result, int]:
        operations = []

        def run(recording: Recording, rows: int, threads: int = 1) -> None:
            operations.append(rows * _operations_a_row(recording))
            run_on(recording, rows, threads)

        with patch.object(Recording, "run_on", run):
            return work(), sum(operations)

    return counted


@lru_cache(maxsize=2)  # an encoder and a decoder; more would keep earlier models in memory
def _operations_a_row(recording: Recording) -> int:
    panels_at = {product: 4, sparse_product: 5}  # among its arguments
    calls = (call for call in recording._calls if call[0] in panels_at)
    return sum(2 * cast(Buffer, arguments[panels_at[kernel]]).array.size for kernel, arguments, _ in calls)


@cache
def core_rate() -> float:
    """Operations a second, of our product with all its operands in the cache."""
    processor, shape = this_processor(), (CACHED_WIDTH, CACHED_WIDTH)
    assert processor is not None  # or no operations would have been counted
    layer = Int8Linear.of(np.ones(shape, np.float32), np.zeros(CACHED_WIDTH, np.float32), processor)
    recording, inputs = (
        Recording(processor),
        (Buffer("int8", CACHED_WIDTH, CACHED_ROWS), Buffer("float32", 2, CACHED_ROWS)),
    )
    Rows(recording, CACHED_WIDTH, product, *inputs, layer.panels, layer.terms, None, processor)
    recording.run_on(CACHED_ROWS)
    [(seconds, _)] = in_turn([partial(recording.run_on, CACHED_ROWS)], rounds=200)
    return CACHED_ROWS * _operations_a_row(recording) / seconds
