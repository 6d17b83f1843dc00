"""The networks. Each maps characters [batch, length] to logits [batch, length, alphabet] for those that follow."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.layers.attention import Attention, causal_mask
from nmt.layers.blocks import Block, FeedForward, Residual
from nmt.layers.dropout import Dropout
from nmt.layers.embedding import compute_dtype
from nmt.layers.positions import sinusoids
from nmt.layers.recurrent import recurrent
from nmt.lm.settings import LMSettings

GATES = {"rnn": 1, "gru": 3, "lstm": 4}
FEED_FORWARD = 2  # times the Transformer's width
SPAN = 1024  # characters scored at a time by a network that has no window of its own


class Network(nn.Module, ABC):
    """A state is all that a network keeps of the text so far, with a row for each row of the batch in dimension 0."""

    # To score a long text, windows of `span` characters overlap by `overlap`, which only gives them their context.
    span: int
    overlap: int
    operations: int  # multiply-adds of matrix products, to predict one character
    output: nn.Linear

    @abstractmethod
    def forward(self, characters: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]: ...


class RecurrentNetwork(Network):
    span = SPAN
    overlap = 128

    def __init__(self, settings: LMSettings, alphabet: int) -> None:
        super().__init__()
        cell, hidden = settings.architecture, settings.hidden
        widths = [settings.embedding] + [hidden] * (settings.layers - 1)  # of each layer's input
        self.embedding = nn.Embedding(alphabet, settings.embedding)
        self.layers = nn.ModuleList(recurrent(cell, width, hidden) for width in widths)  # type: ignore[arg-type]
        self.dropout = Dropout(settings.dropout or 0.0)
        self.output = nn.Linear(hidden, alphabet)
        self.state_shape = (settings.layers, 2 if cell == "lstm" else 1, hidden)  # an LSTM has its cell too
        self.operations = sum(GATES[cell] * hidden * (width + hidden) for width in widths) + hidden * alphabet

    def forward(self, characters: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        x = self.embedding(characters)
        if state is None:
            state = x.new_zeros(len(x), *self.state_shape)
        by_layer = state.permute(1, 2, 0, 3).contiguous()  # [layers, 1 or 2, batch, hidden]
        states = []
        for layer, own in zip(self.layers, by_layer, strict=True):
            is_lstm = len(own) == 2
            x, last = layer(x, own.chunk(2) if is_lstm else own)
            states.append(torch.cat(last) if is_lstm else last)
            x = self.dropout(x)
        return self.output(x), torch.stack(states).permute(2, 0, 1, 3)


class NgramNetwork(Network):
    """One hidden layer over the last few characters, one-hot: side by side, or summed, which loses their order."""

    def __init__(self, settings: LMSettings, alphabet: int) -> None:
        super().__init__()
        self.alphabet = alphabet
        self.ngram = settings.ngram
        self.ordered = settings.architecture == "ngram-sequence"
        self.hidden = nn.Linear(alphabet * (self.ngram if self.ordered else 1), settings.hidden)
        self.dropout = Dropout(settings.dropout or 0.0)
        self.output = nn.Linear(settings.hidden, alphabet)
        self.span = SPAN
        self.overlap = self.ngram - 1
        self.operations = (self.hidden.in_features + alphabet) * settings.hidden

    def forward(self, characters: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        seen = characters if state is None else torch.cat([state, characters], dim=1)
        one_hot = functional.one_hot(seen, self.alphabet).to(compute_dtype(self.hidden.weight))
        one_hot = functional.pad(one_hot, (0, 0, self.ngram - 1, 0))  # zeros stand before the text
        last = one_hot.unfold(1, self.ngram, 1)[:, -characters.size(1) :]  # [batch, length, alphabet, ngram]
        x = last.flatten(2) if self.ordered else last.sum(-1)
        return self.output(self.dropout(self.hidden(x).relu())), seen[:, -self.ngram :]


class TransformerNetwork(Network):
    """The translator's pre-norm blocks, without cross-attention."""

    positions: Tensor

    def __init__(self, settings: LMSettings, alphabet: int) -> None:
        super().__init__()
        width, heads = settings.hidden, settings.heads
        d_k = max(1, width // heads)
        d_ff = FEED_FORWARD * width
        self.embedding = nn.Embedding(alphabet, width)
        self.register_buffer("positions", sinusoids(settings.window, width), persistent=False)

        def new_residual() -> Residual:
            return Residual(nn.LayerNorm(width), settings.dropout or 0.0, pre_norm=True)

        self.blocks = nn.ModuleList(
            Block(Attention("decoder", width, heads, d_k), None, FeedForward(width, d_ff), new_residual)
            for _ in range(settings.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, alphabet)
        self.span = settings.window
        self.overlap = settings.window // 2
        a_block = 4 * width * heads * d_k + 2 * settings.window * heads * d_k + 2 * width * d_ff
        self.operations = settings.layers * a_block + width * alphabet

    def forward(self, characters: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        seen = characters if state is None else torch.cat([state, characters], dim=1)
        seen = seen[:, -self.span :]
        x = (self.embedding(seen) + self.positions[: seen.size(1)]).to(compute_dtype(self.positions))
        mask = causal_mask(x.size(1), x)
        for block in self.blocks:
            x = block(x, mask)
        return self.output(self.norm(x[:, -characters.size(1) :])), seen


def new_network(settings: LMSettings, alphabet: int) -> Network:
    if settings.architecture in GATES:
        return RecurrentNetwork(settings, alphabet)
    if settings.architecture == "transformer":
        return TransformerNetwork(settings, alphabet)
    return NgramNetwork(settings, alphabet)
