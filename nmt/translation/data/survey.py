"""One pass over the training text that keeps a few numbers for each pair, and what follows from those numbers."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate, chain, compress
from typing import Any

import numpy as np

from nmt.errors import UserError
from nmt.progress import bar
from nmt.text.cleaning import clean_source, clean_target
from nmt.text.lines import UNDECODABLE, undecodable
from nmt.translation.data.corpus import Part
from nmt.translation.data.settings import DataSettings

UNDECODABLE_SHARE = 0.001  # more than this is the wrong encoding, not a few damaged lines
UNEQUAL_FACTOR = 3
LONGEST_PIECE = 16  # characters, SentencePiece's limit
_SEED = 0  # not the training seed: every run on a corpus must get the same split and subwords


class Status(IntEnum):
    """What becomes of a pair. From EMPTY on, it is dropped."""

    TRAIN = 0
    VALID = 1
    UNUSED = 2  # synthetic pairs take its place
    EMPTY = 3
    UNDECODABLE = 4
    TOO_LONG = 5
    DUPLICATE = 6
    UNEQUAL = 7

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


def sentence_key(cleaned_source: str) -> int:
    return hash(cleaned_source.lower())


@dataclass
class Survey:
    """Each array has one entry for each pair of `parts`, in order. The text itself stays on disk."""

    parts: Sequence[Part]
    encoding: str
    sizes: list[int]  # pairs in each part
    lines: np.ndarray
    statuses: np.ndarray
    characters: np.ndarray  # [pairs, 2]
    sources: np.ndarray  # sentence keys
    duplicates: int
    unequal: int

    @classmethod
    def take(cls, parts: Sequence[Part], settings: DataSettings) -> "Survey":
        sizes, numbers, damage = [], array("q"), None
        for part in parts:
            before = len(numbers)
            for line, source, target in bar(part.rows(settings.encoding, strict=False), "Reading", unit=" pairs"):
                status = Status.TRAIN
                if UNDECODABLE in source or UNDECODABLE in target:
                    damage = damage or f"{part.files[0 if UNDECODABLE in source else -1]}:{line}"
                    status, source, target = Status.UNDECODABLE, "", ""
                source, target = clean_source(source), clean_target(target)
                numbers.extend((line, status, len(source), len(target), sentence_key(source), hash((source, target))))
            sizes.append((len(numbers) - before) // 6)
        table = np.frombuffer(numbers, np.int64).reshape(-1, 6)
        lines, statuses, characters = table[:, 0].astype(np.int32), table[:, 1].astype(np.int8), table[:, 2:4].copy()

        if (damaged := np.count_nonzero(statuses)) > UNDECODABLE_SHARE * len(statuses):
            raise UserError(f"{damage} ({damaged:,} of {len(statuses):,} pairs): {undecodable(settings.encoding)}")
        statuses[(statuses == Status.TRAIN) & (characters.min(axis=1) == 0)] = Status.EMPTY
        statuses[characters.max(axis=1) > LONGEST_PIECE * settings.max_pieces] = Status.TOO_LONG  # no need to encode it
        usable = np.flatnonzero(statuses == Status.TRAIN)
        duplicates = np.delete(usable, np.unique(table[usable, 5], return_index=True)[1])
        unequal = usable[_wildly_unequal(characters[usable])]
        if settings.drop_unequal:
            statuses[unequal] = Status.UNEQUAL
        if settings.drop_duplicates:
            statuses[duplicates] = Status.DUPLICATE
        sources = table[:, 4].copy()
        return cls(parts, settings.encoding, sizes, lines, statuses, characters, sources, len(duplicates), len(unequal))

    def rows(self, status: Status) -> np.ndarray:
        return np.flatnonzero(self.statuses == status)

    def read(self, rows: np.ndarray) -> Iterator[tuple[str, str]]:
        """The text of some pairs as it was written, in the corpus's order."""
        wanted = np.zeros(len(self.statuses), np.uint8)
        wanted[rows] = 1
        everything = chain.from_iterable(part.rows(self.encoding, strict=False) for part in self.parts)
        return ((source, target) for _, source, target in compress(everything, wanted.tobytes()))

    def hold_out(self, size: int | None) -> None:
        """Draw pairs for validation. Those with the same source go together, so that none is on both sides."""
        rows = self.rows(Status.TRAIN)
        size = size or (5000 if len(rows) >= 25_000 else max(len(rows) // 10, 1))
        if size >= len(rows):
            raise UserError(
                f"{self.parts[0].files[0]}: {len(rows):,} usable pairs are too few to hold out {size:,} for "
                "validation and train on the rest. Bring more, or lower --valid-size."
            )
        _, first, group, members = np.unique(
            self.sources[rows], return_index=True, return_inverse=True, return_counts=True
        )
        lots = np.random.RandomState(_SEED).permutation(len(rows))[first]
        # A sentence that is repeated very often would crowd out the others, so such groups come last.
        chosen, room = [], size
        for candidate in np.lexsort((lots, members > 10)):
            if members[candidate] <= room:
                chosen.append(candidate)
                room -= members[candidate]
            if not room:
                break
        if not chosen:
            raise UserError(
                f"{self.parts[0].files[0]}: every source sentence occurs more than {size:,} times, so no validation "
                "set can be drawn. Use --set drop_duplicates=true, or add valid.* files."
            )
        self.statuses[rows[np.isin(group, chosen)]] = Status.VALID

    def sample(self, characters: int) -> np.ndarray:
        """Training rows drawn at random, with at most this many characters in all."""
        rows = np.random.RandomState(_SEED).permutation(self.rows(Status.TRAIN))
        return rows[np.cumsum(self.characters[rows].sum(axis=1)) <= characters]

    def overlap(self, sources: Iterable[str]) -> int:
        """How many of these sentences are also sources in training."""
        keys = np.fromiter((sentence_key(clean_source(source)) for source in sources), np.int64)
        training = self.sources[self.statuses == Status.TRAIN]
        return int(np.isin(keys, training[np.isin(training, keys)]).sum())

    def counts(self) -> dict[str, Any]:
        counts = np.bincount(self.statuses, minlength=len(Status)).tolist()
        dropped = {status.label: counts[status] for status in Status if status >= Status.EMPTY and counts[status]}
        return {
            "pairs": counts[Status.TRAIN],
            "dropped": dropped,
            "duplicates": self.duplicates,
            "unequal": self.unequal,
        }

    def dropped(self) -> Iterator[tuple[str, int, str]]:
        """File, line and reason for each pair that was dropped."""
        rows = np.flatnonzero(self.statuses >= Status.EMPTY)
        for row, (part, line) in zip(rows, self.places(rows), strict=True):
            yield str(part.files[0].absolute()), line, Status(self.statuses[row]).label

    def places(self, rows: np.ndarray) -> Iterator[tuple[Part, int]]:
        """The part and the line number of each of these rows, which are in order."""
        for part, own in self.ranges():
            for row in rows[(own.start <= rows) & (rows < own.stop)]:
                yield part, int(self.lines[row])

    def ranges(self) -> Iterator[tuple[Part, slice]]:
        """Each part with its rows."""
        for part, size, end in zip(self.parts, self.sizes, accumulate(self.sizes), strict=True):
            yield part, slice(end - size, end)


def _wildly_unequal(characters: np.ndarray) -> np.ndarray:
    """Judged against the corpus's usual ratio, which is far from 1 for some languages. Short pairs get some slack."""
    ratios = np.log((characters[:, 1] + 5) / (characters[:, 0] + 5))
    return np.abs(ratios - (np.median(ratios) if len(ratios) else 0)) > np.log(UNEQUAL_FACTOR)
