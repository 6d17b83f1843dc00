"""Multi-head attention: one module for self- and cross-attention, with or without a cache."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.layers.linear import Linear
from nmt.layers.positions import Rotation

Record = dict[str, list[Tensor]]  # for each kind of attention, each layer's weights [batch, heads, queries, keys]


class KeysValues(NamedTuple):
    keys: Tensor  # [batch, heads, length, d_k]
    values: Tensor


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scaled: bool = True
) -> tuple[Tensor, Tensor]:
    """softmax(Q Kᵀ / √d_k + mask) V, and the weights. `mask` is 0 where a query may look and -inf elsewhere."""
    scores = queries @ keys.contiguous().mT  # [batch, heads, queries, keys]
    if scaled:
        scores = scores / math.sqrt(queries.size(-1))
    if mask is not None:
        scores = scores + mask
    # Sentences are shorter than a CPU's vectors, so a softmax over the outermost dimension is ten times as fast.
    weights = scores.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous()
    return weights @ values, weights


def padding_mask(is_padding: Tensor, dtype: torch.dtype) -> Tensor:
    """[batch, keys] booleans to [batch, 1, 1, keys]."""
    return torch.zeros_like(is_padding, dtype=dtype).masked_fill_(is_padding, -math.inf)[:, None, None]


def causal_mask(length: int, like: Tensor) -> Tensor:
    """[length, length]: each position sees itself and those before it."""
    return like.new_full((length, length), -math.inf).triu(1)


class Attention(nn.Module):
    """`kind` (encoder, decoder or cross) is the name under which the weights are recorded on request."""

    def __init__(
        self,
        kind: str,
        d_model: int,
        heads: int,
        d_k: int,
        tie_kv: bool = False,
        bias: bool = True,
        scaled: bool = True,
    ) -> None:
        super().__init__()
        self.kind, self.heads, self.d_k = kind, heads, d_k
        self.tie_kv, self.scaled = tie_kv, scaled
        self.query = Linear(d_model, heads * d_k, bias)
        self.key_value = Linear(d_model, heads * d_k * (1 if tie_kv else 2), bias)  # keys first, then values
        self.output = Linear(heads * d_k, d_model, bias)

    def keys_values(self, x: Tensor, rotate: Rotation | None = None) -> KeysValues:
        """What `x` [batch, length, d_model] offers to queries. Decoding computes it once and keeps it."""
        projected = self.key_value(x)
        if self.tie_kv:
            both = self._split_heads(projected)
            return KeysValues(both, both)
        keys, values = projected.chunk(2, dim=-1)
        return KeysValues(self._split_heads(keys, rotate), self._split_heads(values))

    def forward(
        self,
        x: Tensor,
        seen: KeysValues,
        mask: Tensor | None = None,
        record: Record | None = None,
        rotate: Rotation | None = None,
    ) -> Tensor:
        # In a search, `seen` has a row for each sentence and `x` one for each beam: the beams become its queries.
        queries = self._split_heads(self.query(x).view(len(seen.keys), -1, self.heads * self.d_k), rotate)
        # The fused kernel is faster, except for its backward pass on a CPU, which is several times slower.
        if record is None and not (x.is_cpu and queries.requires_grad):
            context = functional.scaled_dot_product_attention(queries, *seen, mask, scale=None if self.scaled else 1)
        else:
            context, weights = attend(queries, *seen, mask, self.scaled)
        if record is not None:
            record.setdefault(self.kind, []).append(weights)
        return self.output(context.transpose(1, 2).reshape(*x.shape[:2], -1))

    @contextmanager
    def without_head(self, head: int) -> Iterator[None]:
        """Switch one head off: inside the block, the weights that read its context are zero."""
        whole = self.output.weight
        columns = torch.arange(head * self.d_k, (head + 1) * self.d_k, device=whole.device)
        self.output.weight = nn.Parameter(whole.detach().index_fill(1, columns, 0))
        try:
            yield
        finally:
            self.output.weight = whole

    def _split_heads(self, x: Tensor, rotate: Rotation | None = None) -> Tensor:
        x = x.unflatten(-1, (-1, self.d_k))
        return (rotate(x) if rotate else x).transpose(1, 2)  # [batch, heads, length, d_k]
