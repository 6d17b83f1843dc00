"""Forked copies of this process, for work that is partly Python and so cannot share cores through threads."""

import gc
import os
import signal
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

from nmt.errors import UserError

Result = TypeVar("Result")


class Workers:
    """Each is forked when first needed and then kept, so it shares the memory of whatever was loaded by then.

    They must not compute with torch, whose thread pool does not survive a fork.
    """

    def __init__(self) -> None:
        self._children: list[Child] = []
        self._owner, self._busy = os.getpid(), threading.Lock()

    def run(self, function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> list[Result]:
        """`function(*job)` for all jobs at once, the first in this process. Every call must give the same function."""
        if len(jobs) == 1:
            return [function(*jobs[0])]
        if self._owner != os.getpid():  # the program has forked, and those children are its parent's
            self._children, self._owner, self._busy = [], os.getpid(), threading.Lock()
        with self._busy:
            children, self._children = self._children, []  # after any failure they may still owe an answer
            children += [Child(function) for _ in range(len(jobs) - 1 - len(children))]
            pipes = [child.pipe for child in children[: len(jobs) - 1]]
            try:
                for pipe, job in zip(pipes, jobs[1:], strict=True):
                    pipe.send(job)
                results = [function(*jobs[0]), *(pipe.recv() for pipe in pipes)]
            except (EOFError, ConnectionError):
                raise UserError(
                    "A worker process was killed, perhaps for lack of memory. Try fewer --threads."
                ) from None
            self._children = children
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results


class Child:
    """It answers each job that is sent down its `pipe`, with `function(*job)` or an exception, until it is let go."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.pipe, other_end = Pipe()
        with other_end, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)  # torch's idle threads hold no lock
            if not (pid := os.fork()):
                _serve(function, other_end)
        self.pid = pid
        weakref.finalize(self, _stop, pid, os.getpid())


def _serve(function: Callable[..., object], pipe: Connection) -> NoReturn:
    """Until the parent closes the pipe or dies."""
    try:
        gc.freeze()  # sweeping the parent's objects would copy their pages, and close files in its name
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # The parent's pipes, sockets and locks must close when it closes them.
        for descriptor in {int(name) for name in os.listdir("/proc/self/fd")} - {2, pipe.fileno()}:  # noqa: PTH208
            os.closerange(descriptor, descriptor + 1)
        while True:
            job = pipe.recv()
            try:
                pipe.send(function(*job))
            except Exception as error:
                pipe.send(error)
    finally:
        os._exit(0)


def _stop(pid: int, parent: int) -> None:
    if os.getpid() == parent:
        with suppress(ChildProcessError):  # the program may have collected it already
            if not os.waitpid(pid, os.WNOHANG)[0]:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
