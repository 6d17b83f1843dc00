"""Work on several cores: in forked copies of this process, which share no GIL, or in threads where those are unsafe."""

import ctypes
import gc
import os
import signal
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from nmt.errors import UserError

Result = TypeVar("Result")

OPEN_FILES = Path("/proc/self/fd")
CAN_FORK = sys.platform == "linux" and OPEN_FILES.is_dir()  # macOS's own libraries may crash in a forked child


class Workers:
    """Each is forked when first needed and then kept, so it shares the memory of whatever was loaded by then.

    They must not compute with torch, whose thread pool does not survive a fork. Without CAN_FORK they are threads,
    which gain only while `function` has let go of the GIL. New processes would each need their own torch and model.
    """

    def __init__(self) -> None:
        self._children: list[Child] = []
        self._owner, self._busy = os.getpid(), threading.Lock()

    def run(self, function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> list[Result]:
        """`function(*job)` for all jobs at once, the first in this process. Every call must give the same function."""
        if len(jobs) == 1:
            return [function(*jobs[0])]
        if not CAN_FORK:
            return _in_threads(function, jobs)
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


def _in_threads(function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> list[Result]:
    working: set[int] = set()

    def work(job: tuple[Any, ...]) -> Result:
        working.add(threading.get_ident())
        try:
            return function(*job)
        finally:
            working.discard(threading.get_ident())

    with ThreadPoolExecutor(len(jobs) - 1) as pool:
        try:
            others = [pool.submit(copy_context().run, work, job) for job in jobs[1:]]
            return [function(*jobs[0]), *(other.result() for other in others)]
        finally:
            for thread in working.copy():  # Ctrl-C reaches only the main thread, which would then wait for these
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))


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
        gc.enable()  # another thread may have paused it
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # The parent's pipes, sockets and locks must close when it closes them.
        for descriptor in {int(file.name) for file in OPEN_FILES.iterdir()} - {2, pipe.fileno()}:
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
