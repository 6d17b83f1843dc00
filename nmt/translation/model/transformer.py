"""The Transformer encoder-decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nmt.layers.attention import Attention, KeysValues, Record, causal_mask, padding_mask
from nmt.layers.blocks import Block, FeedForward, Residual, RMSNorm
from nmt.layers.cache import Cache, GrowingCache
from nmt.layers.embedding import InputLayer, compute_dtype
from nmt.layers.positions import MAX_POSITIONS, RelativeBias, Rotary, fairseq_sinusoids, sinusoids, sinusoids_in_halves
from nmt.translation.model.network import Network
from nmt.translation.model.spec import Spec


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
            return (RMSNorm if spec.norm == "rms" else nn.LayerNorm)(spec.d_model, spec.norm_epsilon)

        def attention(kind: str, heads: int) -> Attention:
            return Attention(kind, spec.d_model, heads, spec.d_k, spec.tie_kv, spec.bias, spec.scale_scores)

        def block(self_attention: Attention, cross_attention: Attention | None = None) -> Block:
            feed_forward = FeedForward(spec.d_model, spec.d_ff, spec.activation, spec.gated, spec.bias)
            return Block(
                self_attention, cross_attention, feed_forward, lambda: Residual(norm(), dropout, spec.pre_norm)
            )

        def relative_bias(heads: int, causal: bool) -> RelativeBias | None:
            if spec.positions != "relative":
                return None
            return RelativeBias(heads, spec.relative_buckets, spec.relative_distance, causal)

        self.encoder_bias = relative_bias(spec.encoder_heads, causal=False)
        self.decoder_bias = relative_bias(spec.decoder_heads, causal=True)
        self.rotary = Rotary(spec.d_k) if spec.positions == "rotary" else None
        self.input_layer = InputLayer(_encodings(spec), dropout)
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
        if self.encoder_bias:
            mask = self.encoder_bias(mask, positions, positions)
        rotate = self.rotary(positions) if self.rotary else None
        for block in self.encoder:
            x = block(x, mask, record=record, rotate=rotate)
        x = self.encoder_norm(x)
        return [block.cross_attention.keys_values(x) for block in self.decoder]  # type: ignore[union-attr,operator]

    def decode(
        self,
        ids: Tensor,  # [batch, length]
        positions: Tensor,  # [length]
        key_positions: Tensor,  # of all that self-attention sees, what is cached included
        mask: Tensor | None,
        memories: Sequence[KeysValues],
        memory_mask: Tensor,
        caches: Sequence[Cache] | None = None,
        record: Record | None = None,
    ) -> Tensor:
        x = self.input_layer(self.target_embedding, ids, positions)
        if self.decoder_bias:
            mask = self.decoder_bias(mask, positions, key_positions)
        rotate = self.rotary(positions) if self.rotary else None
        for layer, block in enumerate(self.decoder):
            x = block(x, mask, memories[layer], memory_mask, caches[layer] if caches else None, record, rotate)
        return self.decoder_norm(x)

    def encode_padded(self, source: Tensor, record: Record | None = None) -> tuple[list[KeysValues], Tensor]:
        """The memories of `source` [batch, length], and the mask of its padding."""
        mask = padding_mask(source == self.spec.pad_id, compute_dtype(self.source_table.weight))
        return self.encode(source, _positions(source), mask, record), mask

    def forward(self, source: Tensor, target_in: Tensor, record: Record | None = None) -> Tensor:
        memories, memory_mask = self.encode_padded(source, record)
        mask = causal_mask(target_in.size(1), like=memory_mask)  # padding comes last, so this hides it too
        positions = _positions(target_in)
        return self.decode(target_in, positions, positions, mask, memories, memory_mask, record=record)

    def start(self, source: Tensor, beam: int) -> TransformerState:
        return TransformerState(beam, *self.encode_padded(source), [GrowingCache() for _ in self.decoder])

    def step(self, tokens: Tensor, state: TransformerState) -> Tensor:
        state.position += 1
        seen = torch.arange(state.position, device=tokens.device)
        hidden = self.decode(tokens[:, None], seen[-1:], seen, None, state.memories, state.memory_mask, state.caches)
        return self.output_layer.log_probabilities(hidden[:, 0])


def _encodings(spec: Spec) -> Tensor | None:
    match spec.positions:
        case "interleaved":
            return sinusoids(MAX_POSITIONS, spec.d_model)
        case "halves":
            return sinusoids_in_halves(MAX_POSITIONS, spec.d_model)
        case "fairseq":
            return fairseq_sinusoids(MAX_POSITIONS, spec.d_model, first=spec.pad_id + 1)
    return None


def _positions(ids: Tensor) -> Tensor:
    return torch.arange(ids.size(1), device=ids.device)
