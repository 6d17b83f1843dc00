"""The recurrent baseline: a bidirectional-LSTM encoder and an LSTM decoder that attends to it.

It has the Transformer's residual connections, normalisation and multi-head attention, so that comparing the two sets
recurrence against self-attention. The context is not fed back into the first layer, which lets each layer run over a
whole sentence in one call.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nmt.layers.attention import Attention, KeysValues, Record, padding_mask
from nmt.layers.dropout import Dropout
from nmt.layers.embedding import InputLayer
from nmt.layers.linear import Linear
from nmt.layers.recurrent import mirrored
from nmt.translation.model.network import Network
from nmt.translation.model.spec import Spec

Cells = tuple[Tensor, Tensor]  # an LSTM's hidden and cell state, each [1, rows, d_model]


@dataclass
class BiLSTMState:
    beam: int
    memory: KeysValues  # a row a sentence, which its beams share
    memory_mask: Tensor
    cells: list[Cells | None]  # for each decoder layer

    def select(self, rows: Tensor) -> None:
        self.cells = [cells and (cells[0][:, rows], cells[1][:, rows]) for cells in self.cells]
        sentences = rows[:: self.beam] // self.beam
        self.memory = KeysValues(self.memory.keys[sentences], self.memory.values[sentences])
        self.memory_mask = self.memory_mask[sentences]


class EncoderLayer(nn.Module):
    def __init__(self, d_model: int, dropout: float) -> None:
        super().__init__()
        self.rightward = nn.LSTM(d_model, d_model, batch_first=True)
        self.leftward = nn.LSTM(d_model, d_model, batch_first=True)
        self.output = Linear(2 * d_model, d_model)
        self.dropout, self.norm = Dropout(dropout), nn.LayerNorm(d_model)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        leftward = mirrored(self.leftward(mirrored(x, lengths))[0], lengths)  # so that it does not start in padding
        return self.norm(x + self.dropout(self.output(torch.cat([self.rightward(x)[0], leftward], dim=-1))))


class BiLSTM(Network):
    def __init__(self, spec: Spec, dropout: float = 0.0) -> None:
        super().__init__(spec)
        self.input_layer, self.dropout = InputLayer(None, dropout), Dropout(dropout)
        d_model = spec.d_model
        self.encoder = nn.ModuleList(EncoderLayer(d_model, dropout) for _ in range(spec.encoder_layers))
        self.decoder = nn.ModuleList(nn.LSTM(d_model, d_model, batch_first=True) for _ in range(spec.decoder_layers))
        self.decoder_norms = nn.ModuleList(nn.LayerNorm(d_model) for _ in self.decoder)
        self.attention = Attention("cross", d_model, spec.cross_heads, spec.d_k, spec.tie_kv)
        self.attention_norm = nn.LayerNorm(d_model)

    def forward(self, source: Tensor, target_in: Tensor, record: Record | None = None) -> Tensor:
        return self._decode(target_in, self.start(source, beam=1), record)

    def start(self, source: Tensor, beam: int) -> BiLSTMState:
        x = self.input_layer(self.source_table, source)
        is_padding = source == self.spec.pad_id
        lengths = (~is_padding).sum(1)
        for layer in self.encoder:
            x = layer(x, lengths)
        mask = padding_mask(is_padding, x.dtype)
        return BiLSTMState(beam, self.attention.keys_values(x), mask, [None] * len(self.decoder))

    def step(self, tokens: Tensor, state: BiLSTMState) -> Tensor:
        return self.output_layer.log_probabilities(self._decode(tokens[:, None], state)[:, 0])

    def _decode(self, target_in: Tensor, state: BiLSTMState, record: Record | None = None) -> Tensor:
        x = self.input_layer(self.target_embedding, target_in)
        for layer, (lstm, norm) in enumerate(zip(self.decoder, self.decoder_norms, strict=True)):
            output, state.cells[layer] = lstm(x, state.cells[layer])
            x = norm(x + self.dropout(output))
            if layer == 0:
                x = self.attention_norm(x + self.dropout(self.attention(x, state.memory, state.memory_mask, record)))
        return x
