"""CUDA graphs: a step of hundreds of small kernels is launched as one."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from nmt import collector


class Graphed:
    """`function`, recorded once for each shape of its arguments and then replayed.

    It must not read a tensor's value on the host. Its result is valid only until the next call.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}
        self.pool = torch.cuda.graph_pool_handle()  # shared: the graphs never run at the same time
        self.stream = torch.cuda.Stream()

    def __call__(self, *arguments: Tensor) -> Any:
        shapes = tuple(argument.shape for argument in arguments)
        if shapes not in self.graphs:
            return self._run_and_record(shapes, [argument.to("cuda", copy=True) for argument in arguments])
        graph, inputs, result = self.graphs[shapes]
        for slot, argument in zip(inputs, arguments, strict=True):
            slot.copy_(argument, non_blocking=True)
        graph.replay()
        return result

    def _run_and_record(self, shapes: tuple[torch.Size, ...], inputs: list[Tensor]) -> Any:
        """Recording runs nothing and may set up nothing, so a plain call comes first and gives this call's result."""
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream), collector.paused():  # to free an old graph would spoil the recording
            result = self.function(*inputs)
            graph.capture_begin(self.pool)
            try:
                recorded = self.function(*inputs)
            finally:
                graph.capture_end()
        torch.cuda.synchronize()
        self.graphs[shapes] = graph, inputs, recorded
        return result
