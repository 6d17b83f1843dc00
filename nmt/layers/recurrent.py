"""Recurrent layers over padded batches."""

import warnings
from typing import Literal

import torch
from torch import Tensor, nn

from nmt.kernels.processor import Processor
from nmt.layers.products import WIDTH_STEP, packed

# cuDNN cannot keep bf16 or copied weights in one block, and would say so at every validation.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")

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


class Int8Recurrent(nn.Module):
    """Stands in for a trained LSTM layer on a CPU. It takes no padding: the sentences lie end to end, longest first."""

    def __init__(self, layer: Recurrent, processor: Processor) -> None:
        super().__init__()
        sides = [side.state_dict() for side in layer.children()]
        matrices = [torch.cat([side["weight_ih_l0"], side["weight_hh_l0"]], dim=1) for side in sides]
        biases = [side["bias_ih_l0"] + side["bias_hh_l0"] for side in sides]
        each = [packed(matrix, bias, processor) for matrix, bias in zip(matrices, biases, strict=True)]
        self.weights = [torch.cat(parts) for parts in zip(*each, strict=True)]
        self.processor, self.hidden, self.directions = processor, layer.onward.hidden_size, len(sides)

    @staticmethod
    def suits(layer: Recurrent) -> bool:
        lstm = layer.onward
        return isinstance(lstm, nn.LSTM) and not (lstm.input_size % WIDTH_STEP or lstm.hidden_size % WIDTH_STEP)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """[1, words, inputs] to [1, words, width]."""
        from nmt.kernels import lstm, team

        (_, words, inputs), hidden, sentences = x.shape, self.hidden, len(lengths)
        assert (lengths[:-1] >= lengths[1:]).all() and lengths.sum() == words  # the kernel takes them for addresses
        spans = (lengths.cumsum(0) - lengths)[:, None], lengths[:, None]
        out, rows = x.new_empty(1, words, self.directions * hidden), self.directions * sentences
        joined, cells, ranges, gates = (torch.zeros(rows, n) for n in (inputs + hidden, hidden, 2, 4 * hidden))
        scratch = joined, cells, torch.empty_like(joined, dtype=torch.int8), ranges, gates
        team.run(lstm.lstm, self.processor, sentences, out, x.contiguous(), *spans, *self.weights, *scratch)
        return out
