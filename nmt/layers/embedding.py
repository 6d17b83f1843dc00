"""From ids and positions to vectors."""

import math

import torch
from torch import Tensor, nn


def compute_dtype(weight: Tensor) -> torch.dtype:
    """The precision in which products with `weight` are being computed."""
    device = weight.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype


def look_up(table: Tensor, ids: Tensor) -> Tensor:
    """Rows of `table`. On a CPU their gradient is sparse, as a dense one would be tens of megabytes of zeros."""
    return nn.functional.embedding(ids, table, sparse=table.is_cpu and not torch.distributed.is_initialized())


class Embedding(nn.Module):
    """A table whose rows suit an output layer, scaled by √d_model on the way in. Its values are set by the model."""

    def __init__(self, size: int, d_model: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(size, d_model))
        self.scale = math.sqrt(d_model)

    def forward(self, ids: Tensor) -> Tensor:
        return (look_up(self.weight, ids) * self.scale).to(compute_dtype(self.weight))


def sinusoids(length: int, d_model: int) -> Tensor:
    """[length, d_model]: sin(position / 10000^(2i / d_model)) in column 2i, and the cosine in column 2i + 1."""
    angles = torch.arange(length, device="cpu")[:, None] / 10000 ** (
        torch.arange(0, d_model, 2, device="cpu") / d_model
    )
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :d_model]
