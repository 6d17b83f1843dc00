"""Sharing workers among requests. No timer gathers a batch: it is whatever came while the workers were busy."""

import asyncio
import logging
from bisect import bisect_right
from collections import deque
from collections.abc import Coroutine, Sequence, Sized
from itertools import accumulate
from typing import Any, NamedTuple

from nmt.errors import UserError
from nmt.server.workers import Failure, Killed, Task, Worker

log = logging.getLogger(__name__)

BATCH_SIZE = 4000  # characters; more are hardly quicker on a CPU, and keep others waiting
TURNS_A_REQUEST = 3  # of the event loop, from its bytes to its job
MOST_TURNS = 12
ITEM_SIZE = 10  # what even an empty item counts as


class _Job:
    """One request's items."""

    def __init__(self, task: Task, items: Sequence[Sized]) -> None:
        self.task, self.items = task, items
        self.starts = [0, *accumulate(len(item) + ITEM_SIZE for item in items)]
        self.taken, self.unanswered = 0, len(items)
        self.results: list[Any] = [None] * len(items)
        self.outcome: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()

    @property
    def waiting(self) -> int:
        """The size of what no worker has taken. Nothing, once it has failed or its client has gone."""
        return 0 if self.outcome.done() else self.starts[-1] - self.starts[self.taken]

    def take(self, room: int) -> "_Part":
        """At least one item."""
        first = self.taken
        self.taken = max(bisect_right(self.starts, self.starts[first] + room) - 1, first + 1)
        return _Part(self, slice(first, self.taken), self.starts[self.taken] - self.starts[first])

    def answer(self, rows: slice, results: list[Any]) -> None:
        self.results[rows] = results
        self.unanswered -= len(results)
        if not self.unanswered and not self.outcome.done():
            self.outcome.set_result(self.results)

    def fail(self, error: Exception) -> None:
        if not self.outcome.done():
            self.outcome.set_exception(error)


class _Part(NamedTuple):
    job: _Job
    rows: slice
    size: int


class Lane:
    """A queue and its workers. Requests take turns, a batch at a time."""

    def __init__(self, workers: Sequence[Worker], batch_size: int = BATCH_SIZE) -> None:
        self._idle, self._batch_size = list(workers), batch_size
        self._jobs: deque[_Job] = deque()
        self._running: set[asyncio.Task[None]] = set()  # the loop would not keep them alive
        self._is_gathering, self._arrivals = False, 0
        self.batches = self.items = self.kills = 0

    async def map(self, task: Task, items: Sequence[Sized]) -> list[Any]:
        """The task's result for each item. If this is cancelled, what is left of the work is dropped."""
        if not items:
            return []
        job = _Job(task, items)
        self._jobs.append(job)
        self._arrivals += 1
        self._wake()
        try:
            return await job.outcome
        finally:
            if job.taken < len(items):
                self._jobs.remove(job)
            job.items = ()  # now, for an error's traceback may hold the job until the garbage is collected

    def _wake(self) -> None:
        if self._idle and not self._is_gathering:
            self._is_gathering = True
            self._start(self._dispatch())

    async def _dispatch(self) -> None:
        """First the loop sends its answers and reads what has come. That takes a core too, and makes fuller batches."""
        for _ in range(MOST_TURNS // TURNS_A_REQUEST):
            before = self._arrivals
            for _ in range(TURNS_A_REQUEST):
                await asyncio.sleep(0)
            if self._arrivals == before:
                break
        self._is_gathering = False
        while self._idle and (parts := self._next_batch()):
            self._start(self._work(self._idle.pop(), parts))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        running = asyncio.create_task(work)
        self._running.add(running)
        running.add_done_callback(self._running.discard)

    def _next_batch(self) -> list[_Part]:
        """From the job whose turn it is, then from small ones with the same task. Idle workers get equal shares."""
        jobs = [job for job in self._jobs if job.waiting]
        room = min(self._batch_size, sum(job.waiting for job in jobs) // len(self._idle))
        parts: list[_Part] = []
        for job in jobs:
            if parts and room <= 0:
                break
            if not parts or (job.task == jobs[0].task and job.waiting <= self._batch_size):
                parts.append(job.take(room))
                room -= parts[-1].size
                self._jobs.remove(job)
                if job.waiting:
                    self._jobs.append(job)
        return parts

    async def _work(self, worker: Worker, parts: list[_Part]) -> None:
        """After a failure each part is tried once more, alone. So a request can only fail by its own fault."""
        try:
            await self._attempt(worker, parts)
        except (UserError, Failure) as error:
            if len(parts) == 1 and not isinstance(error, Killed):
                parts[0].job.fail(error)
            for part in parts:
                try:
                    await self._attempt(worker, [part])
                except (UserError, Failure) as own_error:
                    part.job.fail(own_error)
        finally:
            self._idle.append(worker)
            self._wake()

    async def _attempt(self, worker: Worker, parts: list[_Part]) -> None:
        parts = [part for part in parts if not part.job.outcome.done()]
        if not parts:
            return
        items = [item for job, rows, _ in parts for item in job.items[rows]]
        self.batches, self.items = self.batches + 1, self.items + len(items)
        first = parts[0].job

        def interrupt(_: object) -> None:
            if is_running:
                worker.interrupt()

        is_running, is_huge = True, len(parts) == 1 and parts[0].size > 2 * self._batch_size
        if is_huge:  # one long item: a new worker costs less than finishing it for nobody
            first.outcome.add_done_callback(interrupt)
        try:
            results = await worker.run(first.task, items)
        except Killed as error:
            if not (is_huge and first.outcome.done()):
                self.kills += 1
                log.warning(f"{error} Another takes its place.")
            raise
        finally:
            is_running = False
        start = 0
        for job, rows, _ in parts:
            end = start + rows.stop - rows.start
            job.answer(rows, results[start:end])
            start = end
