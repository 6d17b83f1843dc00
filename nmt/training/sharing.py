"""Training on a machine that other programs use too.

A step is thousands of operations, each of which ends when its last thread does. One thread that shares its core
therefore stalls them all, and the team is several times slower than it would be without that thread.

The number of threads changes how sums are rounded. So it is never varied on trial, only when cores are taken.
"""

import hashlib
import logging
import math
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import perf_counter, process_time, thread_time

import torch

from nmt import threads as cores

log = logging.getLogger(__name__)

PROBE_SECONDS = 0.05  # many of a scheduler's time slices
LOOK_SECONDS, REST_SECONDS = 0.3, 5.0  # between two looks at the CPU time, and after a probe that changes nothing
OWN_CORE = 0.75  # the share of the time that a thread runs on a core of its own, at the least
PROBES_TO_CHANGE = 3  # in a row, since other programs often run for a moment only


def free_cores(most: int) -> int:
    """The largest team, of at most so many busy threads, in which each has a core of its own. At least one."""
    team = most
    while team > 1 and (crowded := _crowded(team)):
        team -= math.ceil(crowded / 2)  # one thread too many may crowd another of ours as well
    return team


def _crowded(team: int) -> int:
    block, end = bytes(1 << 21), perf_counter() + PROBE_SECONDS

    def shares_its_core(_: int) -> bool:
        began, used = perf_counter(), thread_time()
        while perf_counter() < end:
            hashlib.sha256(block)  # work that needs no GIL
        return thread_time() - used < OWN_CORE * (perf_counter() - began)

    with ThreadPoolExecutor(team) as pool:
        others = pool.map(shares_its_core, range(1, team))
        return shares_its_core(0) + sum(others)


class Share:
    """The threads that a run has for now, out of the `most` that it wants."""

    def __init__(self, most: int) -> None:
        self.most = self.threads = most
        self._findings: list[int] = []  # of the latest probes, as long as they differ from `threads`
        self._has_said = False
        self._look_again_in(0)

    def adapt(self) -> None:
        """Call it between steps. A team that gets all its CPU time costs no probe."""
        if perf_counter() < self._next_look:
            return
        wall, cpu = self._clocks
        gets_all = process_time() - cpu > (self.most - 1 + OWN_CORE) * (perf_counter() - wall)
        free = self.threads if gets_all else free_cores(self.most)
        self._findings = [] if free == self.threads else [*self._findings, free]
        self._look_again_in(LOOK_SECONDS if gets_all or self._findings else REST_SECONDS)
        if len(self._findings) == PROBES_TO_CHANGE:
            self._use(statistics.median_low(self._findings))

    def _use(self, threads: int) -> None:
        if not self._has_said:
            log.info(f"Other programs use some of the {self.most} cores. Training leaves them those while they do.")
        self.threads, self._findings, self._has_said = threads, [], True
        cores.free.set(threads)
        torch.set_num_threads(threads)

    def _look_again_in(self, seconds: float) -> None:
        self._clocks = perf_counter(), process_time()
        self._next_look = perf_counter() + seconds


@contextmanager
def giving_way(most: int) -> Iterator[Share]:
    share, token = Share(most), cores.free.set(most)
    try:
        yield share
    finally:
        cores.free.reset(token)
        if share.threads != most:
            torch.set_num_threads(most)
