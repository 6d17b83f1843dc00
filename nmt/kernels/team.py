"""One kernel on all cores, run by torch's own OpenMP threads. Threads of ours would compete with those as they spin."""

import ctypes
from array import array
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from nmt.kernels.bounds import Fault
from nmt.kernels.compiler import Kernel, Parameter, compiled
from nmt.kernels.language import INDEX, Value, Variable, builder, repeat
from nmt.kernels.matrix import Matrix
from nmt.kernels.processor import Processor

if TYPE_CHECKING:
    import torch  # which the self-test does without

CELL_BYTES = 16  # two words, of which an integer needs only the first
INTEGER = Parameter()
COUNTER = Parameter("int64", 1)


def run(kernel: Kernel, processor: Processor, *arguments: "torch.Tensor | int") -> None:
    """Call kernel(counter, *arguments, processor) on every thread."""
    import torch

    counter = array("q", [0])
    signature = [COUNTER]
    cells = array("q", [_start(counter), _start(counter) + counter.itemsize])
    for argument in arguments:
        if not isinstance(argument, torch.Tensor):
            signature.append(INTEGER)
            cells.extend((argument, 0))
        elif argument.is_cpu and argument.is_contiguous():
            signature.append(_matrix(argument.dtype, argument.shape[-1]))
            start = argument.data_ptr()
            cells.extend((start, start + argument.nbytes))
        else:
            raise ValueError(f"The kernel `{kernel.__name__}` takes only contiguous tensors on the CPU.")
    fault = Fault()
    first_cell = _start(cells)
    addresses = array("q", [ctypes.addressof(fault)])
    addresses.extend(range(first_cell, first_cell + len(signature) * CELL_BYTES, CELL_BYTES))
    code = compiled(kernel, (*signature, processor), processor)
    parallel()(code, _start(addresses), torch.get_num_threads(), 0)
    fault.raise_if_set()


def shared(counter: Matrix, stop: Value | int, step: int) -> Iterator[Value]:
    """Like range(0, stop, step), with each number going to whichever thread is free."""

    def take() -> Value:
        address, _ = counter.place(0)
        return Value(builder.get().atomic_rmw("add", address, INDEX(step), "monotonic"))

    number = Variable(take())
    for _ in repeat(lambda: number < stop):
        yield Value(number.code)
        number.set(take())


@cache
def parallel() -> Any:
    """GOMP_parallel(function, its argument, threads, flags), which LLVM's OpenMP on macOS has too."""
    import torch

    function = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
    function.restype = None
    return function


@cache
def _matrix(dtype: "torch.dtype", width: int) -> Parameter:
    return Parameter(str(dtype).removeprefix("torch."), width)


def _start(words: array) -> int:
    address, _ = words.buffer_info()
    return address
