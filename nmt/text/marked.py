"""Text with inline tags: what a document hands to a translator, and what it gets back."""

from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple


class Role(Enum):
    OPEN = auto()  # a pair holds some words, and goes where their translation goes
    CLOSE = auto()
    WORD = auto()  # takes a word's place in the sentence: a code span, an image, a variable
    POINT = auto()  # stands between words: a line break, an anchor, a subtitle's next cue. Points keep their order.


class Tag(NamedTuple):
    """Only its document knows what it stands for."""

    role: Role
    number: int  # its own, but a pair shares one


Marked = list[str | Tag]  # the strings are as a reader sees them, with nothing escaped; pairs are properly nested


def joined(parts: Marked) -> Marked:
    """With no empty string, and no two strings in a row."""
    result: Marked = []
    for is_text, group in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        run = list(group)
        result += [plain_text(run)] if is_text else run
    return result


def plain_text(marked: Marked) -> str:
    return "".join(part for part in marked if isinstance(part, str))
