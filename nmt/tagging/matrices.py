"""Tagged sentences as padded matrices of numbers. docs/tagging.md shows them in use."""

from collections.abc import Sequence

import numpy as np

from nmt.errors import UserError
from nmt.tagging.corpus import Index, Tagged


def build_matrices(
    sentences: Sequence[Tagged], term_index: Index, tag_index: Index, max_length: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Terms [N, T], tags [N, T] and lengths [N], as int64 and padded with 0. T is `max_length`, or the longest's."""
    lengths = np.array([len(sentence[:max_length]) for sentence in sentences], np.int64)
    inside = length_mask(lengths, max_length).astype(bool)
    terms, tags = np.zeros((2, *inside.shape), np.int64)
    for side, (matrix, index) in enumerate([(terms, term_index), (tags, tag_index)]):
        try:
            matrix[inside] = [index[pair[side]] for sentence in sentences for pair in sentence[:max_length]]
        except KeyError as error:
            raise UserError(f"{error} is not in its index. Give both indexes to read_tagged first.") from None
    return terms, tags, lengths


def length_mask(lengths: Sequence[int] | np.ndarray, width: int | None = None) -> np.ndarray:
    """[N, width] int64: 1 on each row's first `lengths` places, then 0. By default as wide as the longest."""
    lengths = np.asarray(lengths, np.int64)
    return (np.arange(lengths.max(initial=0) if width is None else width) < lengths[:, None]).astype(np.int64)
