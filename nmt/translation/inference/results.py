"""What translating gives: a text, the runs of the model behind it, and flags for what went wrong."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from nmt.translation.inference.guards.spans import WORD_CHARACTER

_WORDS_TOUCH = re.compile(WORD_CHARACTER * 2).match
_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]").match  # Chinese and Japanese, and their marks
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
class Translation:
    text: str
    segments: list[Segment]  # none where the text was copied
    flags: Flags = NO_FLAGS

    @property
    def score(self) -> float:
        """Minus infinity if words were left untranslated, and 0 if there were none to translate."""
        if self.flags & {Flag.COPIED, Flag.TARGET_LANGUAGE}:
            return -math.inf
        return fmean(segment.score for segment in self.segments) if self.segments else 0.0


Choices = list[Translation]  # for one text, best first; never empty


def join(parts: list[Choices], separator: str) -> Choices:
    """The parts one after another. The whole's second best is made of the parts' second best, and so on."""
    if len(parts) == 1:
        return parts[0]
    joined: dict[str, Translation] = {}
    for rank in range(max(map(len, parts))):
        chosen = [choices[min(rank, len(choices) - 1)] for choices in parts]
        text = _joined([part.text for part in chosen], separator)
        segments = [segment for part in chosen for segment in part.segments]
        joined.setdefault(text, Translation(text, segments, NO_FLAGS.union(*(part.flags for part in chosen))))
    return list(joined.values())


def _joined(texts: list[str], separator: str) -> str:
    """Words never run together, and scripts without spaces get none."""
    pieces = texts[:1]
    for before, text, after in zip(texts, texts[1:], [*texts[2:], ""], strict=False):
        if _UNSPACED(before[-1:]) and _UNSPACED(after):
            text = {" ": "", ", ": "，"}.get(text, text)  # what stood where a sentence was cut
        if _WORDS_TOUCH(before[-1:] + text[:1]):
            pieces.append(" ")
        elif not _UNSPACED_STOP(before[-4:]):
            pieces.append(separator)
        pieces.append(text)
    return "".join(pieces)
