"""The cross-attention of an int8 search, kept on request, so that alignments need no second pass."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # LLVM is installed only where there are kernels
    from nmt.layers.int8 import KeptWeights


class Watcher:
    """Keeps some `heads`, numbered through all layers, for every row of every step of one batch's search."""

    def __init__(self, layers: Sequence["KeptWeights"], heads: Sequence[int]) -> None:
        each = layers[0].heads
        self._watched = [(layers[head // each], head % each) for head in heads]

    def start(self, lengths: np.ndarray, beam: int) -> None:
        self._lengths, self._last_encoded = lengths, lengths.cumsum() - 1
        for layer, _ in self._watched:
            layer.keep(len(lengths) * beam, int(lengths.max()))
        self._weights: list[np.ndarray] = []  # for each entry of the caches: [heads, keys], the last key first
        # Entries that have read the same pieces are alike, and the first stands for all.
        self._first: list[int] = []
        self._following: dict[tuple[int, int], int] = {}  # by an entry and the piece after it

    def note(self, tokens: np.ndarray, last_decoded: np.ndarray, last_encoded: np.ndarray) -> None:
        """After a step. A sentence's first piece follows a negative entry of that sentence's own."""
        first, following = self._first, self._following
        before = [first[entry] for entry in last_decoded.tolist()] if first else (~last_encoded).tolist()
        steps = enumerate(zip(before, tokens.tolist(), strict=True), len(first))
        first += [following.setdefault(step, entry) for entry, step in steps]
        self._weights += list(np.stack([layer.of(head, len(tokens)) for layer, head in self._watched], axis=1))

    def stop(self) -> None:
        for layer, _ in self._watched:
            layer.keep(0, 0)

    def attention(self, sentence: int, read: Sequence[int]) -> np.ndarray:
        """[heads, pieces that the decoder `read`, source pieces]."""
        entry, steps = ~int(self._last_encoded[sentence]), []
        for piece in read:
            entry = self._following[entry, piece]
            steps.append(self._weights[entry])
        return np.array(steps).swapaxes(0, 1)[:, :, self._lengths[sentence] - 1 :: -1]
