"""Matrix products in int8 for factors that are new at every step. Each row or column of a factor has its own scale."""

import torch
from torch import Tensor

from nmt.kernels.processor import Processor

WIDTH_STEP = 64  # the kernels work in whole tiles
MIN_WIDTH = 128  # below it, quantising costs what the product saves
MAX_TERMS = 1 << 16  # of one sum, which 32 bits must hold

Packed = tuple[Tensor, Tensor]  # panels and terms, as nmt.kernels.product describes them


def is_worthwhile(width: int) -> bool:
    return width >= MIN_WIDTH and width % WIDTH_STEP == 0


def packed(weight: Tensor, bias: Tensor | None, processor: Processor) -> Packed:
    """For x @ weight.T + bias."""
    from nmt.kernels import team, training  # LLVM is installed only where there are kernels

    if bias is None:
        bias = torch.zeros(len(weight))
    room = _room(len(weight), weight.size(1), processor)
    scratch = torch.empty_like(weight, dtype=torch.int8), torch.empty(len(weight), 3)
    team.run(training.pack_rows, processor, *room, weight, bias, *scratch)
    return room


def packed_columns(weight: Tensor, processor: Processor) -> Packed:
    """For x @ weight."""
    from nmt.kernels import team, training

    panels, terms = _room(weight.size(1), training.depth(len(weight)), processor)
    team.run(training.pack_columns, processor, len(weight), panels.view(-1, 1), terms, weight.contiguous())
    return panels, terms


def multiply(x: Tensor, packed: Packed, processor: Processor, dithered: bool = False) -> Tensor:
    from nmt.kernels import team, training

    x, rows = x.contiguous(), x.numel() // x.size(-1)
    out = x.new_empty(*x.shape[:-1], packed[1].size(1))
    scratch = torch.empty_like(x, dtype=torch.int8), torch.empty(rows, 2)
    team.run(training.multiply_dithered if dithered else training.multiply, processor, rows, out, x, *scratch, *packed)
    return out


def weight_gradients(gradient: Tensor, x: Tensor, processor: Processor) -> tuple[Tensor, Tensor]:
    """gradient.T @ x and gradient.sum(0), in float32."""
    from nmt.kernels import team, training

    rows, outputs = gradient.shape
    if rows > MAX_TERMS:
        one, other = (weight_gradients(*half, processor) for half in zip(gradient.chunk(2), x.chunk(2), strict=True))
        return one[0] + other[0], one[1] + other[1]
    panels, terms = packed_columns(x, processor)
    out = torch.empty(outputs, x.size(1)), torch.empty(outputs)
    scratch = torch.empty(outputs * training.depth(rows), 1, dtype=torch.int8), torch.empty(outputs, 2)
    arrays = *out, gradient.contiguous(), *scratch, panels.view(-1, 1), terms
    team.run(training.multiply_transposed, processor, rows, *arrays)
    return out


def _room(outputs: int, inputs: int, processor: Processor) -> Packed:
    panels = torch.empty(outputs // processor.tile_width, inputs * processor.tile_width, dtype=torch.int8)
    return panels, torch.empty(3, outputs)
