"""Sentences as the network takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.tagging.matrices import length_mask
from nmt.tagging.vocabulary import Spellings
from nmt.text.sequences import Sequences


class Inputs(NamedTuple):
    """A batch. Each of its distinct terms is spelt once, however often it occurs."""

    terms: Tensor  # [batch, length]: places among the distinct terms
    lengths: Tensor  # [batch]
    words: Tensor  # [distinct]
    characters: Tensor  # [distinct, longest spelling]
    character_counts: Tensor  # [distinct]
    ngrams: Tensor  # [all]: one term's after another's
    ngram_starts: Tensor  # [distinct]
    pretrained: Tensor  # [batch, length, width], where the width may be 0


@dataclass(frozen=True)
class Encoded:
    sentences: Sequences  # of rows of `spellings`
    spellings: Spellings
    pretrained: Tensor  # [words of all sentences, width]

    def places(self, rows: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[batch, length] twice: each word's place among all words, and whether it is a word or padding."""
        inside = length_mask(self.sentences.lengths[rows]).astype(bool)
        return self.sentences.starts[rows, None] + inside * np.arange(inside.shape[1]), inside

    def inputs(self, rows: np.ndarray, padded: bool = True) -> Inputs:
        """Unless they are `padded`, the sentences lie end to end, as a batch of one."""
        places, inside = self.places(rows)
        if not padded:
            places = places[inside][None]
        distinct, terms = np.unique(self.sentences.ids[places], return_inverse=True)
        words, characters, ngrams = self.spellings
        ngrams = ngrams.take(distinct)
        return Inputs(
            terms=_long(terms.reshape(places.shape)),
            lengths=_long(self.sentences.lengths[rows]),
            words=_long(words[distinct]),
            characters=_long(characters.padded(distinct, end=0)),
            character_counts=_long(characters.lengths[distinct]),
            ngrams=_long(ngrams.ids),
            ngram_starts=_long(ngrams.starts),
            pretrained=self.pretrained[places],
        )


def _long(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).long()
