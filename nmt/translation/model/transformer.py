"""The Transformer encoder-decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nmt.layers.attention import Attention, KeysValues, Record, causal_mask, padding_mask
from nmt.layers.blocks import Block, FeedForward, Residual
from nmt.layers.cache import Cache, GrowingCache
from nmt.layers.embedding import InputLayer, compute_dtype
from nmt.layers.positions import sinusoids
from nmt.translation.model.network import Network
from nmt.translation.model.spec import MAX_POSITIONS, Spec


@dataclass
class TransformerState:
    beam: int
    memories: list[KeysValues]  # for each decoder block; a row a sentence, which its beams share
    memory_mask: Tensor
    caches: list[GrowingCache]  # for each decoder block; a row a beam
    position: int = 0

    def select(self, rows: Tensor) -> None:
        for cache in self.caches:
            cache.select(rows)
        if len(rows) < self.beam * len(self.memory_mask):
            sentences = rows[:: self.beam] // self.beam
            self.memories = [KeysValues(keys[sentences], values[sentences]) for keys, values in self.memories]
            self.memory_mask = self.memory_mask[sentences]


class Transformer(Network):
    """Every backend runs `encode` and `decode`. They differ only in their masks and caches, and in their layers."""

    def __init__(self, spec: Spec, dropout: float = 0.0) -> None:
        super().__init__(spec)

        def norm() -> nn.Module:
            return nn.LayerNorm(spec.d_model)

        def attention(kind: str, heads: int) -> Attention:
            return Attention(kind, spec.d_model, heads, spec.d_k, spec.tie_kv)

        def block(self_attention: Attention, cross_attention: Attention | None = None) -> Block:
            feed_forward = FeedForward(spec.d_model, spec.d_ff, spec.activation)
            return Block(
                self_attention, cross_attention, feed_forward, lambda: Residual(norm(), dropout, spec.pre_norm)
            )

        self.input_layer = InputLayer(sinusoids(MAX_POSITIONS, spec.d_model), dropout)
        self.encoder = nn.ModuleList(
            block(attention("encoder", spec.encoder_heads)) for _ in range(spec.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            block(attention("decoder", spec.decoder_heads), attention("cross", spec.cross_heads))
            for _ in range(spec.decoder_layers)
        )
        self.encoder_norm = norm() if spec.pre_norm else nn.Identity()
        self.decoder_norm = norm() if spec.pre_norm else nn.Identity()

    def encode(self, ids: Tensor, positions: Tensor, mask: Tensor, record: Record | None = None) -> list[KeysValues]:
        """The memories: the source as each decoder block attends to it."""
        x = self.input_layer(self.source_table, ids, positions)
        for block in self.encoder:
            x = block(x, mask, record=record)
        x = self.encoder_norm(x)
        return [block.cross_attention.keys_values(x) for block in self.decoder]  # type: ignore[union-attr,operator]

    def decode(
        self,
        ids: Tensor,  # [batch, length]
        positions: Tensor,  # [length]
        mask: Tensor | None,
        memories: Sequence[KeysValues],
        memory_mask: Tensor,
        caches: Sequence[Cache] | None = None,
        record: Record | None = None,
    ) -> Tensor:
        x = self.input_layer(self.target_embedding, ids, positions)
        for layer, block in enumerate(self.decoder):
            x = block(x, mask, memories[layer], memory_mask, caches[layer] if caches else None, record)
        return self.decoder_norm(x)

    def encode_padded(self, source: Tensor, record: Record | None = None) -> tuple[list[KeysValues], Tensor]:
        """The memories of `source` [batch, length], and the mask of its padding."""
        mask = padding_mask(source == self.spec.pad_id, compute_dtype(self.source_table.weight))
        return self.encode(source, _positions(source), mask, record), mask

    def forward(self, source: Tensor, target_in: Tensor, record: Record | None = None) -> Tensor:
        memories, memory_mask = self.encode_padded(source, record)
        mask = causal_mask(target_in.size(1), like=memory_mask)  # padding comes last, so this hides it too
        return self.decode(target_in, _positions(target_in), mask, memories, memory_mask, record=record)

    def start(self, source: Tensor, beam: int) -> TransformerState:
        return TransformerState(beam, *self.encode_padded(source), [GrowingCache() for _ in self.decoder])

    def step(self, tokens: Tensor, state: TransformerState) -> Tensor:
        position = tokens.new_full((1,), state.position)
        state.position += 1
        hidden = self.decode(tokens[:, None], position, None, state.memories, state.memory_mask, state.caches)
        return self.output_layer.log_probabilities(hidden[:, 0])


def _positions(ids: Tensor) -> Tensor:
    return torch.arange(ids.size(1), device=ids.device)
