"""How a Transformer learns where its pieces stand: from added vectors, rotated queries and keys, or biases."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

MAX_POSITIONS = 2304

Rotation = Callable[[Tensor], Tensor]  # of queries or keys [batch, length, heads, d_k]


def sinusoids(length: int, d_model: int) -> Tensor:
    """[length, d_model]: sin(position / 10000^(2i / d_model)) in column 2i, and the cosine in column 2i + 1."""
    positions, columns = torch.arange(length, device="cpu"), torch.arange(0, d_model, 2, device="cpu")
    angles = positions[:, None] / 10000 ** (columns / d_model)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :d_model]


def sinusoids_in_halves(length: int, d_model: int) -> Tensor:
    """Marian's: the same, with all sines before all cosines."""
    table = sinusoids(length, d_model)
    return torch.cat([table[:, 0::2], table[:, 1::2]], dim=1)


def fairseq_sinusoids(length: int, d_model: int, first: int) -> Tensor:
    """In halves, with a slowest wave of exactly 1 / 10000, and counted from `first`."""
    half = d_model // 2
    frequencies = torch.exp(torch.arange(half, device="cpu") * -(math.log(10000) / (half - 1)))
    angles = torch.arange(first, first + length, device="cpu")[:, None] * frequencies
    return nn.functional.pad(torch.cat([angles.sin(), angles.cos()], dim=1), (0, d_model % 2))


class Rotary(nn.Module):
    """Su et al. (2021): queries and keys are turned by their positions, so that a score depends on their distance.

    Column i of a head and column i + d_k / 2 are one plane.
    """

    sinusoids: Tensor  # [positions, d_k], sines first

    def __init__(self, d_k: int) -> None:
        super().__init__()
        self.register_buffer("sinusoids", sinusoids_in_halves(MAX_POSITIONS, d_k), persistent=False)

    def forward(self, positions: Tensor) -> Rotation:
        sine, cosine = self.sinusoids.index_select(0, positions)[:, None].chunk(2, dim=-1)
        sines, cosines = torch.cat([-sine, sine], dim=-1), torch.cat([cosine, cosine], dim=-1)  # [length, 1, d_k]

        def rotate(x: Tensor) -> Tensor:
            return torch.addcmul(x * cosines.to(x.dtype), x.roll(x.size(-1) // 2, -1), sines.to(x.dtype))

        return rotate


class RelativeBias(nn.Module):
    """T5's: each head adds a learnt number to a score, by how far the key is from the query."""

    buckets: Tensor  # [2 * farthest + 1], for each distance from -farthest to farthest

    def __init__(self, heads: int, buckets: int, farthest: int, causal: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(buckets, heads))
        self.farthest = farthest
        distances = torch.arange(-farthest, farthest + 1, device="cpu")
        if causal:
            table = _bucket((-distances).clamp_min(0), buckets, farthest)
        else:  # half of the buckets are for keys that come after the query
            table = _bucket(distances.abs(), buckets // 2, farthest) + (distances > 0) * (buckets // 2)
        self.register_buffer("buckets", table, persistent=False)

    def of(self, distances: Tensor) -> Tensor:
        """[...] of a key's position minus its query's, to [..., heads]."""
        return self.weight[self.buckets[distances.clamp(-self.farthest, self.farthest) + self.farthest]]

    def forward(self, mask: Tensor | None, queries: Tensor, keys: Tensor) -> Tensor:
        """The mask plus the biases [1, heads, queries, keys] between those positions."""
        biases = self.of(keys - queries[:, None]).permute(2, 0, 1)[None]
        return biases if mask is None else mask + biases.to(mask.dtype)


def _bucket(distances: Tensor, buckets: int, farthest: int) -> Tensor:
    """The first half of the buckets hold one distance each, and the rest ever more."""
    exact = buckets // 2
    logarithmic = torch.log(distances.clamp_min(1) / exact) / math.log(farthest / exact) * (buckets - exact)
    return torch.where(distances < exact, distances, (exact + logarithmic.long()).clamp_max(buckets - 1))
