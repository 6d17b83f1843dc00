"""Kernel calls, recorded once and then replayed in one call that does not hold the GIL: a CUDA graph for a CPU."""

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from nmt.kernels.compiler import CALL, Kernel, Parameter, compiled
from nmt.kernels.language import ADDRESS, Matrix, Value, builder, loop
from nmt.kernels.processor import Processor

CACHE_LINE = 64

Number = ctypes.c_int64  # an argument whose `value` may change from one run to the next


class Buffer:
    """An argument that is an array [rows, width], or without a width [rows]. It may grow between runs."""

    def __init__(self, dtype: str, width: int | None = None, rows: int = 0) -> None:
        self.address = Number()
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
            aligned = memory[-memory.ctypes.data % CACHE_LINE :][:size]
            self._hold(aligned.view(self.array.dtype).reshape(rows, *self.array.shape[1:]))

    def fill(self, values: np.ndarray) -> None:
        self.reserve(len(values))
        self.array[: len(values)] = values

    def _hold(self, array: np.ndarray) -> None:
        self.array, self.address.value = array, array.ctypes.data


class Program:
    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self._calls: list[tuple[int, Buffer]] = []  # a kernel's address, and those of its arguments
        self._arguments: list[object] = []  # kept alive for as long as their addresses are in use

    def record(self, kernel: Kernel, *arguments: object) -> None:
        """Any argument but a Buffer or a Number is a constant, and is compiled into the kernel."""
        self._calls.append(self._prepared(kernel, *arguments))

    @cached_property
    def run(self) -> Callable[[], None]:
        """Call it to run all that was recorded before its first use."""
        tape = np.array([(code, places.address.value) for code, places in self._calls])
        code, places = self._prepared(_replay, Buffer.of(tape), Number(len(tape)))
        function, argument = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(code), places.address.value
        return lambda: function(argument)

    def _prepared(self, kernel: Kernel, *arguments: object) -> tuple[int, Buffer]:
        cells = [x.address if isinstance(x, Buffer) else x for x in arguments if isinstance(x, Buffer | Number)]
        places = Buffer.of(np.array([ctypes.addressof(cell) for cell in cells]))
        self._arguments += [*arguments, places]
        return compiled(kernel, tuple(map(_kind, arguments)), self.processor), places


def _kind(argument: object) -> object:
    if isinstance(argument, Buffer):
        return Parameter(argument.array.dtype.name, argument.width)
    return Parameter() if isinstance(argument, Number) else argument


def _replay(tape: Matrix, calls: Value) -> None:
    emit = builder.get()
    for call in loop(calls):
        emit.call(emit.inttoptr(tape[call, 0].code, CALL.as_pointer()), [emit.inttoptr(tape[call, 1].code, ADDRESS)])
