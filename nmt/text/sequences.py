"""Many sequences of piece ids in two flat arrays, so that millions of them can stay on disk."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

ID = np.dtype("<i4")
NARROW_ID = np.dtype("<u2")  # halves a corpus on disk, and holds the ids of all but the largest vocabularies


@dataclass(frozen=True, eq=False)
class Sequences:
    ids: np.ndarray  # [total pieces], one sequence after another
    lengths: np.ndarray  # [sequences]

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[int]]) -> "Sequences":
        return cls(np.fromiter(chain.from_iterable(lists), ID), np.fromiter(map(len, lists), ID))

    @classmethod
    def joined(cls, parts: Sequence["Sequences"]) -> "Sequences":
        return cls(np.concatenate([part.ids for part in parts]), np.concatenate([part.lengths for part in parts]))

    @classmethod
    @contextmanager
    def writer(cls, stem: Path, vocabulary_size: int) -> Iterator[Callable[[Sequence[Sequence[int]]], None]]:
        """A function that appends sequences to the two files that `open` reads."""
        stored = NARROW_ID if vocabulary_size <= 2**16 else ID
        with Path(f"{stem}.ids").open("wb") as ids, Path(f"{stem}.lengths").open("wb") as lengths:

            def append(lists: Sequence[Sequence[int]]) -> None:
                chunk = cls.from_lists(lists)
                ids.write(chunk.ids.astype(stored).tobytes())
                lengths.write(chunk.lengths.tobytes())

            yield append

    @classmethod
    def open(cls, stem: Path) -> "Sequences":
        ids, lengths = Path(f"{stem}.ids"), np.fromfile(f"{stem}.lengths", ID)
        is_narrow = ids.stat().st_size == NARROW_ID.itemsize * lengths.sum(dtype=np.int64)
        return cls(np.memmap(ids, NARROW_ID if is_narrow else ID, mode="r"), lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> list[int]:
        return self.ids[self.starts[row] : self.starts[row] + self.lengths[row]].tolist()

    def owners(self) -> np.ndarray:
        """For each piece, the number of its sequence."""
        return np.arange(len(self)).repeat(self.lengths)

    def counts(self, size: int) -> np.ndarray:
        """[size]: how often each id occurs."""
        parts = np.array_split(self.ids, 1 + len(self.ids) // 1_000_000)  # bincount widens what it is given
        return np.sum([np.bincount(part, minlength=size) for part in parts], axis=0)

    def take(self, rows: np.ndarray) -> "Sequences":
        lengths = self.lengths[rows]
        shifts = (self.starts[rows] - (lengths.cumsum() - lengths)).repeat(lengths)  # from each piece's new place
        return Sequences(self.ids[shifts + np.arange(len(shifts))], lengths)

    def prefixed(self, prefix: Sequence[int]) -> "Sequences":
        if not prefix:
            return self
        ids = np.insert(self.ids.astype(ID), self.starts.repeat(len(prefix)), np.tile(prefix, len(self)))
        return Sequences(ids, self.lengths + len(prefix))

    def padded(self, rows: np.ndarray, end: int, width: int | None = None, pad: int = 0) -> np.ndarray:
        """[rows, width] int64: each sequence, then `end`, then `pad`. By default as narrow as it can be."""
        lengths = self.lengths[rows]
        columns = np.arange(width or lengths.max() + 1)
        inside = columns < lengths[:, None]
        matrix = np.where(columns == lengths[:, None], end, pad).astype(np.int64)
        matrix[inside] = self.ids[(self.starts[rows, None] + columns)[inside]]
        return matrix
