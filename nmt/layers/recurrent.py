"""Recurrent layers over padded batches."""

from typing import Literal

import torch
from torch import Tensor, nn

Cell = Literal["rnn", "gru", "lstm"]
CELLS: dict[str, type[nn.RNNBase]] = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}


def recurrent(cell: Cell, inputs: int, hidden: int) -> nn.RNNBase:
    """One layer, on [batch, length, inputs]."""
    return CELLS[cell](inputs, hidden, batch_first=True)  # type: ignore[arg-type,call-arg]


def mirrored(x: Tensor, lengths: Tensor) -> Tensor:
    """[batch, length, width] with each row's first `lengths` positions in reverse order, and its padding still last."""
    batch, length, _ = x.shape
    places = (lengths[:, None] - 1 - torch.arange(length, device=x.device)) % length
    rows = places + length * torch.arange(batch, device=x.device)[:, None]
    return x.flatten(0, 1).index_select(0, rows.flatten()).view(x.shape)


class Recurrent(nn.Module):
    """One layer in one or both directions. Padding changes nothing, without packing, which a CPU cannot fuse."""

    def __init__(self, cell: Cell, inputs: int, hidden: int, bidirectional: bool) -> None:
        super().__init__()
        self.onward = recurrent(cell, inputs, hidden)
        self.backward = recurrent(cell, inputs, hidden) if bidirectional else None
        self.width = hidden * (1 + bidirectional)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """[batch, length, inputs] to [batch, length, width]: the onward states, then the backward ones."""
        states = self.onward(x)[0]
        if self.backward is None:
            return states
        return torch.cat([states, mirrored(self.backward(mirrored(x, lengths))[0], lengths)], dim=-1)
