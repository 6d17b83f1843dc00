"""Sentence pairs as batches."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt.text.batching import batches_by_tokens, coarse, rows_that_fit
from nmt.text.sequences import Sequences
from nmt.text.subwords import Specials
from nmt.training.task import Batch


class PairBatches:
    """With `few_shapes`, both sides are padded to one of a few widths, each with a fixed number of rows.

    The sides may hold the corpus several times over, in so many `spellings`. An epoch takes one of each pair.
    """

    def __init__(
        self,
        source: Sequences,
        target: Sequences,
        specials: Specials,
        tokens: int,
        few_shapes: bool,
        prefixes: tuple[Sequence[int], Sequence[int]] = ((), ()),
        spellings: int = 1,
    ) -> None:
        self.source, self.target = source.prefixed(prefixes[0]), target.prefixed(prefixes[1])
        self.specials, self.forced = specials, len(prefixes[1])
        self.tokens, self.few_shapes = tokens, few_shapes
        widths = np.maximum(self.source.lengths, self.target.lengths) + 1
        self.widths = coarse(widths) if few_shapes else widths
        self.spellings, self.pairs = spellings, len(widths) // spellings
        self.batches = len(batches_by_tokens(self.widths[: self.pairs], tokens))  # other spellings differ by a few

    def plan(self, random: np.random.Generator) -> list[np.ndarray]:
        order = random.permutation(self.pairs)
        if self.spellings > 1:
            order += self.pairs * random.integers(self.spellings, size=self.pairs)
        # Within one width, pairs of one shape go together, so that the shorter side is tight too.
        if not self.few_shapes:
            order = order[np.argsort((self.source.lengths - self.target.lengths)[order], kind="stable")]
        batches = batches_by_tokens(self.widths, self.tokens, order)
        return [batches[index] for index in np.resize(random.permutation(len(batches)), self.batches)]

    def batch(self, examples: np.ndarray, parts: int) -> Batch:
        rows, width = examples, None
        if self.few_shapes and parts == 1:
            width = int(self.widths[examples].max())
            rows = np.resize(examples, rows_that_fit(width, self.tokens))
        pad, eos = self.specials.pad, self.specials.eos
        source, target = self.source.padded(rows, eos, width, pad), self.target.padded(rows, eos, width, pad)
        target[len(examples) :] = pad  # rows that only fill the shape count for nothing
        tensors = torch.from_numpy(source), torch.from_numpy(target)
        return Batch(tensors, int(self.counted(tensors[1]).sum()))

    def counted(self, target: Tensor) -> Tensor:
        """The tokens to learn. A search is given the prefix, and never writes UNK, which stands for unknown text."""
        counted = (target != self.specials.pad) & (target != self.specials.unk)
        counted[:, : self.forced] = False
        return counted
