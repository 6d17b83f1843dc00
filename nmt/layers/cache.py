"""The keys and values of the positions decoded so far."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from nmt.layers.attention import KeysValues


class Cache(Protocol):
    def extended(self, new: KeysValues) -> KeysValues:
        """Keep this step's keys and values, and give those of all steps."""


class GrowingCache:
    """The plain way: a row a beam, copied at every step."""

    def __init__(self) -> None:
        self.past: KeysValues | None = None

    def extended(self, new: KeysValues) -> KeysValues:
        if self.past is not None:
            new = KeysValues(*(torch.cat(pair, dim=2) for pair in zip(self.past, new, strict=True)))
        self.past = new
        return new

    def select(self, rows: Tensor) -> None:
        if self.past is not None:
            self.past = KeysValues(self.past.keys[rows], self.past.values[rows])


class StaticCache(NamedTuple):
    """A row a sentence, with an entry for each beam at each step. Nothing moves: `Lineage` says who may see what."""

    room: KeysValues  # [sentences, heads, steps * beam, d_k]
    entries: Tensor  # [beam]: this step's

    def extended(self, new: KeysValues) -> KeysValues:
        for room, part in zip(self.room, new, strict=True):
            room.index_copy_(2, self.entries, part)
        return self.room


class Lineage(NamedTuple):
    mask: Tensor  # [sentences, beam, steps * beam]: 0 on the entries that a beam descends from, and -inf elsewhere

    def extended(self, parents: Tensor, entries: Tensor) -> Tensor:
        """Each beam sees what its parent [sentences, beam] saw, and its own new entry. Returns the attention mask."""
        self.mask.copy_(self.mask.gather(1, parents[..., None].expand_as(self.mask)))
        self.mask.scatter_(2, entries[:, None].expand(*parents.shape, 1), 0.0)
        return self.mask[:, None]
