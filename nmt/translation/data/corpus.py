"""What a corpus is: for each split, the files that hold its pairs."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from pathlib import Path
from typing import Any, Protocol

from nmt.text.lines import check_aligned, read_lines

HELD_OUT = ("valid", "public_test", "private_test")
SPLITS = ("train", *HELD_OUT)

Row = tuple[int, str, str]  # line number, source, target


class Part(Protocol):
    """Pairs that are stored together: two files, or one with both languages."""

    @property
    def files(self) -> list[Path]: ...

    @property
    def has_targets(self) -> bool: ...

    def check(self, encoding: str) -> None:
        """Refuse quickly what is wrong with the part as a whole."""

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]: ...


@dataclass(frozen=True)
class ParallelFiles:
    source: Path
    target: Path | None  # a private test set may come without references

    @property
    def files(self) -> list[Path]:
        return [self.source, self.target] if self.target else [self.source]

    @property
    def has_targets(self) -> bool:
        return self.target is not None

    def check(self, encoding: str) -> None:
        check_aligned({str(path): read_lines(path, encoding, strict=False) for path in self.files})

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]:
        targets = read_lines(self.target, encoding, strict=strict) if self.target else repeat("")
        return zip(count(1), read_lines(self.source, encoding, strict=strict), targets, strict=False)


@dataclass(frozen=True)
class OneFile(ABC):
    """A part with both languages in one file. Each format is a subclass."""

    path: Path
    source: str
    target: str
    has_targets = True

    @property
    def files(self) -> list[Path]:
        return [self.path]

    @staticmethod
    @abstractmethod
    def direction(path: Path, source: str | None, target: str | None) -> tuple[str, str]:
        """The languages that the file names, where they were not given. English to German if it does not say."""

    def check(self, encoding: str) -> None:
        next(self.rows(encoding, strict=False), None)

    @abstractmethod
    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]: ...


@dataclass(frozen=True)
class Synthetic:
    """Training pairs of which a model wrote one side."""

    parts: Sequence[Part]  # in UTF-8
    stages: Sequence[Mapping[str, Any]]  # how they were made, as JSON
    beside_real: bool  # or else they take the real training pairs' place


@dataclass(frozen=True)
class Corpus:
    name: str
    origin: str  # where it was found, for people to read
    source: str
    target: str
    splits: Mapping[str, Sequence[Part]]  # only the splits that exist
    credit: str | None = None
    demonstration: bool = False
    synthetic: Synthetic | None = None  # apart from the splits and the fingerprint, which are of real pairs

    def fingerprint(self) -> str:
        """Changes with the files' bytes, their roles or the direction, but not with their place or date."""
        digest = hashlib.sha256(f"{self.source} {self.target}".encode())
        for split in SPLITS:
            for path in self.files(split):
                with path.open("rb") as file:
                    digest.update(split.encode() + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def training_pairs(self, encoding: str) -> Iterator[tuple[str, str]]:
        """Real and synthetic, before any is dropped or held out."""
        made = self.synthetic
        real = self.splits.get("train", ()) if made is None or made.beside_real else ()
        parts = [(part, encoding) for part in real] + [(part, "utf-8") for part in (made.parts if made else ())]
        return ((source, target) for part, code in parts for _, source, target in part.rows(code, strict=False))

    def has_targets(self, split: str) -> bool:
        return all(part.has_targets for part in self.splits.get(split, ()))

    def files(self, split: str) -> list[Path]:
        return [path for part in self.splits.get(split, ()) for path in part.files]
