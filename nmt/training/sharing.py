"""Training on a machine that other programs use too.

A step is thousands of operations, each of which ends when its last thread does. One thread that shares its core
therefore stalls them all, and the team is several times slower than it would be without that thread.

The number of threads changes how sums are rounded. So it is never varied on trial, only when cores are taken.
"""

import hashlib
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import perf_counter, process_time, thread_time

import torch

from nmt import threads as cores

log = logging.getLogger(__name__)

PROBE_SECONDS = 0.05  # many of a scheduler's time slices
LOOK_SECONDS, REST_SECONDS = 0.3, 5.0  # between two looks at the CPU time, and after a probe
OWN_CORE = 0.75  # the share of the time that a thread runs on a core of its own, at the least


def free_cores(most: int) -> int:
    """Of so many busy threads, those that get a core of their own. At least one."""
    block, end = bytes(1 << 21), perf_counter() + PROBE_SECONDS

    def has_own_core(_: int) -> bool:
        began, used = perf_counter(), thread_time()
        while perf_counter() < end:
            hashlib.sha256(block)  # work that needs no GIL
        return thread_time() - used > OWN_CORE * (perf_counter() - began)

    with ThreadPoolExecutor(most) as pool:
        others = pool.map(has_own_core, range(1, most))
        return max(1, has_own_core(0) + sum(others))


class Share:
    """The threads that a run has for now, out of the `most` that it wants."""

    def __init__(self, most: int) -> None:
        self.most = self.threads = most
        self._next_look, self._warned = 0.0, False
        self._clocks = perf_counter(), process_time()

    def start(self) -> None:
        self._probe()
        self._look_again_in(LOOK_SECONDS)

    def adapt(self) -> None:
        """Call it between steps. A team that gets all its CPU time costs no probe."""
        if perf_counter() < self._next_look:
            return
        wall, cpu = self._clocks
        gets_all = process_time() - cpu > (self.most - 1 + OWN_CORE) * (perf_counter() - wall)
        self._look_again_in(LOOK_SECONDS)
        if not gets_all:
            self._probe()

    def _probe(self) -> None:
        free = free_cores(self.most)
        if free != self.threads:  # other programs often run for a moment only, so the larger team is tried again
            _, free, _ = sorted([self.threads, free, free_cores(max(free, self.threads))])
        self._look_again_in(LOOK_SECONDS if free > self.threads else REST_SECONDS)
        if free == self.threads:
            return
        if not self._warned:
            self._warned = True
            log.info(f"Other programs use some of the {self.most} cores. Training leaves them those while they do.")
        self.threads = free
        cores.free.set(free)
        torch.set_num_threads(free)

    def _look_again_in(self, seconds: float) -> None:
        self._clocks = perf_counter(), process_time()
        self._next_look = perf_counter() + seconds


@contextmanager
def giving_way(most: int) -> Iterator[Share]:
    share, token = Share(most), cores.free.set(most)
    try:
        share.start()
        yield share
    finally:
        cores.free.reset(token)
        if share.threads != most:
            torch.set_num_threads(most)
