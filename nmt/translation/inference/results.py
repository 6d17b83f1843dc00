"""What translating gives: a text, the runs of the model behind it, and flags for what went wrong."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from nmt.text.marked import Marked
from nmt.translation.inference.guards.checks import Verdict
from nmt.translation.inference.guards.spans import WORD_CHARACTER

if TYPE_CHECKING:
    import numpy as np

WORDS_TOUCH = re.compile(WORD_CHARACTER * 2).match
UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]").match  # Chinese and Japanese, and their marks
_UNSPACED_STOP = re.compile(r"""(?<! )[。！？][”’"'」』）]*$""").search  # tokenised text keeps its spaces


class Flag(StrEnum):
    """Why a line needs a second look."""

    COPIED = "copied"  # some or all of its words were not translated
    CUT = "cut"  # a sentence was translated in parts
    SHORT = "short"  # the translation is much too short for its source
    TARGET_LANGUAGE = "target-language"  # a sentence was in the target language already, and stays as it was


Flags = frozenset[Flag]
NO_FLAGS: Flags = frozenset()


class Segment(NamedTuple):
    """One run of the model."""

    source_ids: list[int]
    target_ids: list[int]
    score: float = 0.0  # the search's: a log-probability, normalised for length


@dataclass(slots=True)
class Step:
    """A segment, with what it takes to align its words."""

    segment: Segment
    marks: dict[str, str]  # what the model read in place of some text, and that text
    links: "np.ndarray | None"  # [target pieces, source pieces], once they are known
    swaps: Sequence[tuple[str, str]] = ()  # target terms that the model read, and the source's own


@dataclass(slots=True)
class Translation:
    text: str
    segments: list[Segment]  # none where the text was copied
    flags: Flags = NO_FLAGS
    alignment: list[tuple[int, int]] = field(default_factory=list)  # (source word, target word), split at whitespace
    marked: Marked | None = field(default=None, repr=False)  # the text, with a document's tags
    trail: list[Step | str] = field(default_factory=list, repr=False)  # on the way: its steps, and the copies between
    terms: Sequence[str] = field(default=(), repr=False)  # on the way: what the glossary asked for

    @property
    def score(self) -> float:
        """Minus infinity if words were left untranslated, and 0 if there were none to translate."""
        if self.flags & {Flag.COPIED, Flag.TARGET_LANGUAGE}:
            return -math.inf
        return fmean(segment.score for segment in self.segments) if self.segments else 0.0


Choices = list[Translation]  # for one text, best first; never empty


class Attempt(NamedTuple):
    """At one passage."""

    verdict: Verdict
    choices: list[Translation]  # none if the verdict is WRONG


def join(parts: list[Choices], separator: str) -> Choices:
    """The parts one after another. The whole's second best is made of the parts' second best, and so on."""
    if len(parts) == 1:
        return parts[0]
    joined: dict[str, Translation] = {}
    for rank in range(max(map(len, parts))):
        chosen = [choices[min(rank, len(choices) - 1)] for choices in parts]
        text = _joined([part.text for part in chosen], separator)
        segments = [segment for part in chosen for segment in part.segments]
        whole = Translation(text, segments, NO_FLAGS.union(*(part.flags for part in chosen)))
        if any(part.trail for part in chosen):
            whole.trail = [step for part in chosen for step in part.trail or [part.text]]
        joined.setdefault(text, whole)
    return list(joined.values())


def _joined(texts: list[str], separator: str) -> str:
    """Words never run together, and scripts without spaces get none."""
    pieces = texts[:1]
    for before, text, after in zip(texts, texts[1:], [*texts[2:], ""], strict=False):
        if UNSPACED(before[-1:]) and UNSPACED(after):
            text = {" ": "", ", ": "，"}.get(text, text)  # what stood where a sentence was cut
        if WORDS_TOUCH(before[-1:] + text[:1]):
            pieces.append(" ")
        elif not _UNSPACED_STOP(before[-4:]):
            pieces.append(separator)
        pieces.append(text)
    return "".join(pieces)
