"""Dropout that costs one multiplication on a CPU, where drawing a fresh mask costs more than the layer before it."""

from functools import lru_cache

import torch
from torch import Tensor, nn

OFFSETS = 1 << 20  # distinct masks of each size


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        # A window at a random offset into one long random mask is itself a random mask.
        long_mask = _long_mask(self.p, x.dtype, OFFSETS + (1 << x.numel().bit_length()))
        offset = int(torch.randint(OFFSETS, ()))
        return x * long_mask[offset : offset + x.numel()].view(x.shape)


@lru_cache(maxsize=16)
def _long_mask(p: float, dtype: torch.dtype, size: int) -> Tensor:
    # Its own generator: when a mask is first needed must not change what a resumed run draws.
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= p
    return (kept / (1 - p)).to(dtype)
