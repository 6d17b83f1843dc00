"""The Transformer encoder-decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from nmt.layers.attention import Attention, KeysValues, Record, causal_mask, padding_mask
from nmt.layers.blocks import Block
from nmt.layers.cache import Cache, GrowingCache
from nmt.layers.embedding import sinusoids
from nmt.text.subwords import PAD
from nmt.translation.model.network import TranslationModel
from nmt.translation.training.settings import ModelSettings

MAX_POSITIONS = 2304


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


class Transformer(TranslationModel):
    positions: Tensor

    def __init__(self, settings: ModelSettings, source_size: int | None, target_size: int) -> None:
        super().__init__(settings, source_size, target_size)

        def attention(kind: str, heads: int) -> Attention:
            return Attention(kind, settings.d_model, heads, settings.d_k, settings.tie_kv)

        def block(self_attention: Attention, cross_attention: Attention | None = None) -> Block:
            return Block(self_attention, cross_attention, settings.d_ff, settings.dropout or 0.0, settings.pre_norm)

        def final_norm() -> nn.Module:
            return nn.LayerNorm(settings.d_model) if settings.pre_norm else nn.Identity()

        self.encoder = nn.ModuleList(
            block(attention("encoder", settings.encoder_heads)) for _ in range(settings.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            block(attention("decoder", settings.decoder_heads), attention("cross", settings.cross_heads))
            for _ in range(settings.decoder_layers)
        )
        self.encoder_norm, self.decoder_norm = final_norm(), final_norm()
        self.register_buffer("positions", sinusoids(MAX_POSITIONS, settings.d_model), persistent=False)

    def forward(self, source: Tensor, target_in: Tensor, record: Record | None = None) -> Tensor:
        memories, memory_mask = self.encode(source, record)
        x = self._positioned(self.target_embedding(target_in))
        mask = causal_mask(x.size(1), x)  # padding comes last, so this hides it too
        return self.write(x, mask, memories, memory_mask, record=record)

    def encode(self, source: Tensor, record: Record | None = None) -> tuple[list[KeysValues], Tensor]:
        """The source as each decoder block reads it, and the mask of its padding."""
        x = self._positioned(self.embed_source(source))
        mask = padding_mask(source == PAD, x.dtype)
        return self.read(x, mask, record), mask

    def read(self, x: Tensor, mask: Tensor, record: Record | None = None) -> list[KeysValues]:
        """The encoder's blocks. Every path, exact or fast, runs through this and `write`."""
        for block in self.encoder:
            x = block(x, mask, record=record)
        x = self.encoder_norm(x)
        return [block.cross_attention.keys_values(x) for block in self.decoder]  # type: ignore[union-attr,operator]

    def write(
        self,
        x: Tensor,
        mask: Tensor | None,
        memories: Sequence[KeysValues],
        memory_mask: Tensor,
        caches: Sequence[Cache] | None = None,
        record: Record | None = None,
    ) -> Tensor:
        """The decoder's blocks."""
        for layer, block in enumerate(self.decoder):
            x = block(x, mask, memories[layer], memory_mask, caches and caches[layer], record)
        return self.decoder_norm(x)

    def start(self, source: Tensor, beam: int) -> TransformerState:
        return TransformerState(beam, *self.encode(source), [GrowingCache() for _ in self.decoder])

    def step(self, tokens: Tensor, state: TransformerState) -> Tensor:
        x = self._positioned(self.target_embedding(tokens[:, None]), state.position)  # [rows, 1, d_model]
        state.position += 1
        return self.log_probabilities(self.write(x, None, state.memories, state.memory_mask, state.caches)[:, 0])

    def _positioned(self, x: Tensor, first: int = 0) -> Tensor:
        return self.dropout(x + self.positions[first : first + x.size(1)].to(x.dtype))
