"""A linear layer that can train with int8 products, which a CPU computes twice as fast as any other.

The output and the input's gradient use them, with a scale for each row of either factor. The weights' gradient sums
over thousands of tokens of very different sizes, so it stays in floating point.
"""

from typing import Any

import torch
from torch import Tensor, nn

from nmt.kernels.processor import Processor, measured_processor

WIDTH_STEP = 64  # the kernels work in whole tiles
MIN_WIDTH = 128  # below it, quantising costs what the product saves

Packed = tuple[Tensor, Tensor]  # panels and terms, as nmt.kernels.product describes them


class Linear(nn.Linear):
    processor: Processor | None = None  # see `train_with_int8`
    _kept: tuple[Packed, Packed] | None = None  # frozen weights are packed only once

    def forward(self, x: Tensor) -> Tensor:
        if self.processor and self.training:
            return _Int8Product.apply(x, self.weight, self.bias, self._packed(self.processor), self.processor)
        return super().forward(x)

    def _packed(self, processor: Processor) -> tuple[Packed, Packed]:
        """For the output, and for the input's gradient."""
        from nmt.kernels import team, training  # LLVM is installed only where there are kernels

        if self._kept:
            return self._kept
        weight = self.weight.detach()
        onward = packed(weight, None if self.bias is None else self.bias.detach(), processor)
        back = _room(self.in_features, self.out_features, processor)
        team.run(training.pack_columns, processor, *back, weight)  # now, while the weights are in the cache
        if not self.weight.requires_grad:
            self._kept = onward, back
        return onward, back


def train_with_int8(model: nn.Module) -> None:
    """For the layers that gain by it, where there are kernels for the processor."""
    for layer in model.modules():
        if isinstance(layer, Linear) and not any(n < MIN_WIDTH or n % WIDTH_STEP for n in layer.weight.shape):
            layer.processor = measured_processor()


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, both: tuple[Packed, Packed], processor: Processor
    ) -> Tensor:
        onward, ctx.back = both
        ctx.processor = processor
        ctx.save_for_backward(x)
        return _multiply(x, onward, processor)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, x = gradient.flatten(0, -2), ctx.saved_tensors[0].flatten(0, -2)
        of_weight = rows.T @ x if ctx.needs_input_grad[1] else None
        of_bias = rows.sum(0) if ctx.needs_input_grad[2] else None
        return _multiply(gradient, ctx.back, ctx.processor), of_weight, of_bias, None, None


def packed(weight: Tensor, bias: Tensor | None, processor: Processor) -> Packed:
    """For x @ weight.T + bias."""
    from nmt.kernels import team, training

    if bias is None:
        bias = torch.zeros(len(weight))
    room = _room(len(weight), weight.size(1), processor)
    scratch = torch.empty_like(weight, dtype=torch.int8), torch.empty(len(weight), 3)
    team.run(training.pack_rows, processor, *room, weight, bias, *scratch)
    return room


def _room(outputs: int, inputs: int, processor: Processor) -> Packed:
    panels = torch.empty(outputs // processor.tile_width, inputs * processor.tile_width, dtype=torch.int8)
    return panels, torch.empty(3, outputs)


def _multiply(x: Tensor, packed: Packed, processor: Processor) -> Tensor:
    from nmt.kernels import team, training

    x, rows = x.contiguous(), x.numel() // x.size(-1)
    out = x.new_empty(*x.shape[:-1], packed[1].size(1))
    scratch = torch.empty_like(x, dtype=torch.int8), torch.empty(rows, 2)
    team.run(training.multiply, processor, rows, out, x, *scratch, *packed)
    return out
