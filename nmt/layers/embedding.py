"""From ids to vectors, and back."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt.layers.dropout import Dropout


def compute_dtype(weight: Tensor) -> torch.dtype:
    """The precision in which products with `weight` are being computed."""
    device = weight.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype


def look_up(table: Tensor, ids: Tensor) -> Tensor:
    """Rows of `table`. On a CPU their gradient is sparse, as a dense one would be tens of megabytes of zeros."""
    return nn.functional.embedding(ids, table, sparse=table.is_cpu and not torch.distributed.is_initialized())


class Embedding(nn.Module):
    """A table whose rows suit an output layer, scaled by √d_model on the way in. Its values are set by the model."""

    def __init__(self, size: int, d_model: int, scaled: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(size, d_model))
        self.scale = math.sqrt(d_model) if scaled else 1.0

    def forward(self, ids: Tensor) -> Tensor:
        return (look_up(self.weight, ids) * self.scale).to(compute_dtype(self.weight))


class InputLayer(nn.Module):
    """What a stack's first layer reads: each piece's embedding, plus its position's vector if positions have any."""

    encodings: Tensor | None

    def __init__(self, encodings: Tensor | None, dropout: float) -> None:
        super().__init__()
        self.register_buffer("encodings", encodings, persistent=False)  # [positions, d_model]
        self.dropout = Dropout(dropout)

    def forward(self, embedding: Embedding, ids: Tensor, positions: Tensor | None = None) -> Tensor:
        """`ids` [batch, length] at `positions` [length] to [batch, length, d_model]."""
        x = embedding(ids)
        if self.encodings is not None and positions is not None:
            x = x + self.encodings.index_select(0, positions).to(x.dtype)
        return self.dropout(x)


class OutputLayer(NamedTuple):
    """From the last hidden states to the vocabulary: scale * hidden @ table.T + bias."""

    table: Tensor  # [vocabulary, d_model]; usually an embedding's
    bias: Tensor | None = None  # [vocabulary]
    scale: float = 1.0

    def scaled(self, hidden: Tensor) -> Tensor:
        return hidden if self.scale == 1 else hidden * self.scale

    def logits(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(self.scaled(hidden), self.table, self.bias).float()

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        return self.logits(hidden).log_softmax(-1)
