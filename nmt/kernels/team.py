"""One kernel on all cores, run by torch's own OpenMP threads. Threads of ours would compete with those as they spin."""

import ctypes
from collections.abc import Iterator
from functools import cache
from typing import Any

import torch

from nmt.kernels.compiler import Kernel, Parameter, compiled
from nmt.kernels.language import INDEX, Matrix, Value, Variable, builder, repeat
from nmt.kernels.processor import Processor


@cache
def _parallel() -> Any:
    function = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    function.argtypes, function.restype = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint], None
    return function


def run(kernel: Kernel, processor: Processor, *arguments: torch.Tensor | int) -> None:
    """Call kernel(counter, *arguments, processor) on every thread. Tensors must be contiguous."""
    counter = ctypes.c_int64(0)
    kinds, values = [Parameter("int64", 1)], [ctypes.addressof(counter)]
    for argument in arguments:
        if isinstance(argument, torch.Tensor):
            kinds.append(Parameter(str(argument.dtype).removeprefix("torch."), argument.size(-1)))
            values.append(argument.data_ptr())
        else:
            kinds.append(Parameter())
            values.append(argument)
    cells = (ctypes.c_int64 * len(values))(*values)
    places = (ctypes.c_int64 * len(values))(*(ctypes.addressof(cells) + 8 * slot for slot in range(len(values))))
    _parallel()(compiled(kernel, (*kinds, processor), processor), places, torch.get_num_threads(), 0)


def shared(counter: Matrix, stop: Value | int, step: int) -> Iterator[Value]:
    """Like range(0, stop, step), with each number going to whichever thread is free."""

    def take() -> Value:
        return Value(builder.get().atomic_rmw("add", counter.address, INDEX(step), "monotonic"))

    number = Variable(take())
    for _ in repeat(lambda: number < stop):
        yield Value(number.code)
        number.set(take())
