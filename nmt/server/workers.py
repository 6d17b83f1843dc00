"""Where tasks are done, away from the event loop: in a forked process or in a thread."""

import asyncio
import os
import pickle
import socket
import struct
import traceback
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

from nmt import workers
from nmt.errors import UserError
from nmt.server.models import Models
from nmt.workers import Child

Task = Callable[[Models, list[Any]], list[Any]]  # a result for each item; items of equal tasks may share a call

_LENGTH = struct.Struct("!i")  # before each message, as multiprocessing's pipes have it


class Failure(Exception):
    """A task went wrong, and not by the user's mistake."""


class Killed(Failure):
    pass


class Worker(Protocol):
    async def run(self, task: Task, items: list[Any]) -> list[Any]:
        """One call at a time. It raises nothing but a UserError or a Failure."""

    def interrupt(self) -> None:
        """Give up the present call, if that can be done."""


def without_text(error: BaseException) -> str:
    """Its kind and its traceback. Its message might quote a user."""
    return f"{type(error).__name__} in\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}"


def _perform(models: Models, task: Task, items: list[Any]) -> list[Any]:
    try:
        return task(models, items)
    except UserError:
        raise
    except Exception as error:
        raise Failure(without_text(error)) from None


class Forked:
    """It shares the models' memory with this process. If it is killed, its next call forks another."""

    def __init__(self, models: Models, niceness: int = 0) -> None:
        self._perform, self._niceness = partial(_perform, models), niceness
        self._child: Child | None = self._fork()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def run(self, task: Task, items: list[Any]) -> list[Any]:
        message = pickle.dumps((task, items))
        try:
            reader, writer = self._streams or await self._connect()
            writer.writelines([_LENGTH.pack(len(message)), message])
            (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
            result = pickle.loads(await reader.readexactly(length))
        except (EOFError, OSError, RuntimeError):  # the last is uvloop's, for a pipe that it has seen close
            self._forget()
            raise Killed("A worker was killed, perhaps for lack of memory.") from None
        if isinstance(result, Exception):
            raise result
        return result

    def interrupt(self) -> None:
        if self._streams:
            self._streams[1].transport.abort()  # so that `run` fails, and ends the child

    def _fork(self) -> Child:
        child = Child(self._perform)
        os.setpriority(os.PRIO_PROCESS, child.pid, os.getpriority(os.PRIO_PROCESS, 0) + self._niceness)
        return child

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        self._child = self._child or self._fork()
        self._streams = await asyncio.open_unix_connection(sock=socket.socket(fileno=os.dup(self._child.pipe.fileno())))
        return self._streams

    def _forget(self) -> None:
        self.interrupt()
        self._child = self._streams = None  # a Child that is let go is killed and collected


class Threaded:
    def __init__(self, models: Models, thread: Executor) -> None:
        self._models, self._thread = models, thread

    async def run(self, task: Task, items: list[Any]) -> list[Any]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, _perform, self._models, task, items)

    def interrupt(self) -> None:
        """A thread cannot be stopped."""


def on_a_core(models: Models, niceness: int = 0) -> Worker:
    """One that works beside others. Only a process can have a lower priority."""
    return Forked(models, niceness) if workers.CAN_FORK else Threaded(models, ThreadPoolExecutor(1))
