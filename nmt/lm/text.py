"""Text as a language model reads it: normalised, split into sets, and numbered."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.errors import UserError
from nmt.text.download import Download, cache_folder
from nmt.text.lines import read_text

SHAKESPEARE = "https://www.gutenberg.org/files/100/100-0.txt"

HELD_OUT = 100_000  # characters for the test set, and as many for validation
FEWEST_CHARACTERS = 100
OTHER = 0  # the number of any character that training never saw


class Sets(NamedTuple):
    train: str
    valid: str
    test: str


def shakespeare() -> Path:
    download = Download(SHAKESPEARE, None, _not_shakespeare)  # the publisher revises the file, so it has no checksum
    return download.fetch(cache_folder() / "shakespeare")


def _not_shakespeare(path: Path) -> str | None:
    text = path.read_bytes()
    if re.search(rb"<!doctype|<html", text[:1000], re.IGNORECASE):
        return "is a web page and not the text"
    if b"shakespeare" not in text.lower() or not re.search(rb"\*\*\* ?END OF TH(E|IS) PROJECT GUTENBERG", text):
        return "is cut short or is another text"
    return None


def normalised(text: str, letters_only: bool) -> str:
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
    return re.sub("[^A-Za-z]+", " ", text).lower() if letters_only else text


def read_sets(path: Path, encoding: str, letters_only: bool, test_size: int | None) -> Sets:
    """The end of the file is for testing, and the middle of the rest for validation."""
    text = normalised(read_text(path, encoding), letters_only)
    test_size = test_size or min(HELD_OUT, len(text) // 10)
    if (rest := len(text) - test_size) < FEWEST_CHARACTERS:
        kind = "letters from A to Z and spaces" if letters_only else "characters"
        fault = f"it has {len(text):,} {kind}, and a test_size of {test_size:,} leaves too few to train on"
        raise UserError(f"{path}: {fault}. At least {FEWEST_CHARACTERS} are needed.")
    valid_size = min(HELD_OUT, rest // 20)
    start = (rest - valid_size) // 2
    return Sets(text[:start] + text[start + valid_size : rest], text[start : start + valid_size], text[rest:])


@dataclass(frozen=True)
class Alphabet:
    characters: str  # in order of code point; numbered from 1

    @classmethod
    def of(cls, text: str) -> "Alphabet":
        return cls("".join(sorted(set(text))))

    def __len__(self) -> int:
        return len(self.characters) + 1

    @property
    def start(self) -> str:
        """What a text is taken to follow, so that its first character is predicted too."""
        return next(character for character in f"\n {self.characters}" if character in self.characters)

    def lacks(self, text: str) -> str:
        """Those of the text's characters, named for a message; empty if there are none."""
        missing = sorted(set(text) - set(self.characters))
        return ", ".join(
            [f"{character!r} (U+{ord(character):04X})" for character in missing[:10]] + ["..."] * (len(missing) > 10)
        )

    def encode(self, text: str) -> np.ndarray:
        numbers = np.full(0x110000, OTHER, np.int32)  # by code point
        numbers[_code_points(self.characters)] = np.arange(1, len(self))
        return numbers[_code_points(text)]

    def decode(self, numbers: Iterable[int]) -> str:
        return "".join(self.characters[number - 1] for number in numbers)


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
