"""Kernel calls, recorded once and then replayed in one call that does not hold the GIL: a CUDA graph for a CPU."""

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from nmt.kernels.bounds import Fault
from nmt.kernels.compiler import CALL, Kernel, Parameter, compiled
from nmt.kernels.language import ADDRESS, Matrix, Value, builder, loop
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
        self._calls: list[tuple[int, int]] = []  # the address of a kernel, and that of the list it is called with
        self._arguments: list[object] = []  # kept alive for as long as their addresses are in use

    def record(self, kernel: Kernel, *arguments: object) -> None:
        """Any argument but a Buffer or a Number is a constant, and is compiled into the kernel."""
        self._calls.append(self._prepared(kernel, *arguments))

    @cached_property
    def run(self) -> Callable[[], None]:
        """Call it to run all that was recorded before its first use."""
        tape = np.array(self._calls)
        code, addresses = self._prepared(_replay, Buffer.of(tape), Number(len(tape)))
        replay = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(code)
        fault = self._fault  # not through `self`, or a cycle would keep the buffers until the next collection

        def run() -> None:
            replay(addresses)
            fault.raise_if_set()

        return run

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


def _replay(tape: Matrix, calls: Value) -> None:
    emit = builder.get()
    for call in loop(calls):
        kernel = emit.inttoptr(tape[call, 0].code, CALL.as_pointer())
        addresses = emit.inttoptr(tape[call, 1].code, ADDRESS)
        emit.call(kernel, [addresses])
