"""Sentence pairs as batches."""

import numpy as np
import torch
from torch import Tensor

from nmt.text.batching import batches_by_tokens, coarse, rows_that_fit
from nmt.text.sequences import Sequences
from nmt.text.subwords import BOS, EOS, PAD
from nmt.training.task import Batch


def decoder_input(target: Tensor) -> Tensor:
    """a b c EOS to BOS a b c: what the decoder has read when it must predict each token of `target`."""
    return torch.nn.functional.pad(target[:, :-1], (1, 0), value=BOS)


class PairBatches:
    """With `few_shapes`, both sides are padded to one of a few widths, each with a fixed number of rows."""

    def __init__(self, source: Sequences, target: Sequences, tokens: int, few_shapes: bool) -> None:
        self.source, self.target, self.tokens, self.few_shapes = source, target, tokens, few_shapes
        widths = np.maximum(source.lengths, target.lengths) + 1
        self.widths = coarse(widths) if few_shapes else widths

    def plan(self, random: np.random.Generator) -> list[np.ndarray]:
        order = random.permutation(len(self.widths))
        if (
            not self.few_shapes
        ):  # within one width, pairs of one shape go together, so that the shorter side is tight too
            order = order[np.argsort((self.source.lengths - self.target.lengths)[order], kind="stable")]
        batches = batches_by_tokens(self.widths, self.tokens, order)
        return [batches[index] for index in random.permutation(len(batches))]

    def batch(self, examples: np.ndarray, parts: int) -> Batch:
        rows, width = examples, None
        if self.few_shapes and parts == 1:
            width = int(self.widths[examples].max())
            rows = np.resize(examples, rows_that_fit(width, self.tokens))
        source, target = self.source.padded(rows, EOS, width), self.target.padded(rows, EOS, width)
        target[len(examples) :] = PAD  # rows that only fill the shape count for nothing
        return Batch((torch.from_numpy(source), torch.from_numpy(target)), int(np.count_nonzero(target)))
