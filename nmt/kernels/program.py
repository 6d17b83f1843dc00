"""Kernel calls, recorded once and then replayed in one call that does not hold the GIL: a CUDA graph for a CPU."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from nmt.kernels import replay, team
from nmt.kernels.bounds import Fault
from nmt.kernels.compiler import Kernel, Parameter, compiled
from nmt.kernels.processor import Processor

CACHE_LINE = 64

Number = ctypes.c_int64  # an argument whose `value` may change from one run to the next


class Buffer:
    """An argument that is an array [rows, width], or without a width [rows]. It may grow between runs."""

    def __init__(self, dtype: str, width: int | None = None, rows: int = 0) -> None:
        self.extent = (ctypes.c_int64 * 2)()  # its cell: the addresses of the array's start and of its end
        self.array = np.zeros((0, width) if width else 0, dtype)
        self.reserve(rows)

    @classmethod
    def of(cls, array: np.ndarray) -> Self:
        buffer = cls(array.dtype.name)
        buffer._hold(np.ascontiguousarray(array))
        return buffer

    @property
    def width(self) -> int:
        return self.array.shape[1] if self.array.ndim > 1 else 1

    def reserve(self, rows: int) -> None:
        """If it has to grow, it forgets what it held."""
        if rows > len(self.array):
            size = rows * self.width * self.array.itemsize
            memory = np.zeros(size + CACHE_LINE, np.uint8)
            to_next_line = -memory.ctypes.data % CACHE_LINE
            aligned = memory[to_next_line : to_next_line + size]
            self._hold(aligned.view(self.array.dtype).reshape(rows, *self.array.shape[1:]))

    def fill(self, values: np.ndarray) -> None:
        self.reserve(len(values))
        self.array[: len(values)] = values

    def _hold(self, array: np.ndarray) -> None:
        self.array = array
        start = array.ctypes.data
        self.extent[:] = [start, start + array.nbytes]


class Program:
    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self._fault = Fault()
        self._calls: list[tuple[Kernel, tuple[object, ...], bool]] = []
        self._runs: dict[int, Callable[[], None]] = {}  # by the number of threads
        self._arguments: list[object] = []  # kept alive for as long as their addresses are in use

    def record(self, kernel: Kernel, *arguments: object, shared: bool = False) -> None:
        """Any argument but a Buffer or a Number is a constant, and is compiled into the kernel.

        A `shared` kernel is called once for each thread, with two more arguments: which share is its, and of how many.
        """
        self._calls.append((kernel, arguments, shared))

    def run(self, threads: int = 1) -> None:
        self.compile(threads)()
        self._fault.raise_if_set()

    def compile(self, threads: int = 1) -> Callable[[], None]:
        """What is recorded after this is left out."""
        if threads not in self._runs:
            tape = self._tape(threads)
            arguments = Buffer.of(tape), Number(len(tape))
            if threads == 1:
                code, addresses = self._prepared(replay.alone, *arguments)
                self._runs[threads] = partial(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(code), addresses)
            else:
                progress = Buffer("int64", rows=2)
                code, addresses = self._prepared(replay.together, *arguments, progress, self.processor)
                self._runs[threads] = partial(_run_together, code, addresses, progress, threads)
        return self._runs[threads]

    def _tape(self, threads: int) -> np.ndarray:
        tape: list[tuple[int, int, int]] = []
        for kernel, arguments, shared in self._calls:
            shares = [(Number(share), Number(threads)) for share in range(threads)] if shared else [()]
            tape += [(*self._prepared(kernel, *arguments, *share), len(tape)) for share in shares]
        return np.array(tape)

    def _prepared(self, kernel: Kernel, *arguments: object) -> tuple[int, int]:
        signature: list[object] = []
        cells = [ctypes.addressof(self._fault)]
        for argument in arguments:
            if isinstance(argument, Buffer):
                signature.append(Parameter(argument.array.dtype.name, argument.width))
                cells.append(ctypes.addressof(argument.extent))
            elif isinstance(argument, Number):
                signature.append(Parameter())
                cells.append(ctypes.addressof(argument))
            else:
                signature.append(argument)
        addresses = np.array(cells)
        self._arguments += [*arguments, addresses]
        return compiled(kernel, tuple(signature), self.processor), addresses.ctypes.data


def _run_together(code: int, addresses: int, progress: Buffer, threads: int) -> None:
    progress.array[:] = 0
    team.parallel()(code, addresses, threads, 0)
