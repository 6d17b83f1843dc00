"""A linear layer that can train with int8 products, which a CPU computes twice as fast as any other."""

from typing import Any

import torch
from torch import Tensor, nn

from nmt.kernels.processor import Processor, measured_processor
from nmt.layers.products import Packed, is_worthwhile, multiply, packed, packed_columns, weight_gradients


class Linear(nn.Linear):
    processor: Processor | None = None  # see `train_with_int8`
    _kept: tuple[Packed, Packed] | None = None  # frozen weights are packed only once

    def forward(self, x: Tensor) -> Tensor:
        if self.processor and self.training:
            return _Int8Product.apply(x, self.weight, self.bias, self._packed(self.processor), self.processor)
        return super().forward(x)

    def _packed(self, processor: Processor) -> tuple[Packed, Packed]:
        """For the output, and for the input's gradient."""
        if self._kept:
            return self._kept
        weight = self.weight.detach()
        onward = packed(weight, None if self.bias is None else self.bias.detach(), processor)
        back = packed_columns(weight, processor)  # now, while the weights are in the cache
        if not self.weight.requires_grad:
            self._kept = onward, back
        return onward, back


def train_with_int8(model: nn.Module) -> None:
    """For the layers that gain by it, where there are kernels for the processor."""
    for layer in model.modules():
        if isinstance(layer, Linear) and all(map(is_worthwhile, layer.weight.shape)):
            layer.processor = measured_processor()


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, both: tuple[Packed, Packed], processor: Processor
    ) -> Tensor:
        onward, ctx.back = both
        ctx.processor = processor
        ctx.save_for_backward(x)
        return multiply(x, onward, processor)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, x = gradient.flatten(0, -2), ctx.saved_tensors[0].flatten(0, -2)
        _, needs_weight, needs_bias, *_ = ctx.needs_input_grad
        of_weight, of_bias = weight_gradients(rows, x, ctx.processor) if needs_weight or needs_bias else (None, None)
        return multiply(gradient, ctx.back, ctx.processor), of_weight, of_bias if needs_bias else None, None, None
