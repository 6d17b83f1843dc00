"""The keys and values of the positions decoded so far."""

import torch
from torch import Tensor

from nmt.layers.attention import KeysValues


class Cache:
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
