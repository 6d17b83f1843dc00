"""How a model gets its spans across. One that we trained reads a placeholder for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from nmt.translation.inference.guards.checks import Verdict, judge_placeholders
from nmt.translation.inference.guards.known import KnownWords
from nmt.translation.inference.guards.names import Names
from nmt.translation.inference.guards.spans import LONGEST_WORD, PLACEHOLDERS, WORD_CHARACTER, Span
from nmt.translation.inference.guards.style import Style
from nmt.translation.model.conventions import SYMBOLS, Conventions

_PLACED = re.compile(f"( ?)([{PLACEHOLDERS}])( ?)")
_IN_WORD = re.compile(WORD_CHARACTER).match


@dataclass(slots=True)
class Passage:
    text: str
    spans: list[Span]
    masked: str  # what the model reads
    starts: bool  # it is the start of its sentence
    ends: bool  # nothing follows it in its sentence
    is_term: bool
    strict: bool = False  # the model has failed on it once, and is trusted with no span


class Masking(Protocol):
    longest: int  # characters that the model can read at once

    def mask(self, passage: Passage) -> Passage | None:
        """The passage with `masked` filled in, or None if it has too many spans."""

    def judge(self, passage: Passage, translation: str) -> Verdict:
        """Whether the spans came across."""

    def unmask(self, passage: Passage, translation: str) -> str:
        """The translation with the spans as they are to be written."""


class Placeholders:
    def __init__(self, conventions: Conventions, source: KnownWords, target: KnownWords) -> None:
        self._conventions, self._names = conventions, Names(source, target)
        self._style = Style(conventions, source.is_known)
        self.longest = max(conventions.longest, LONGEST_WORD)

    def mask(self, passage: Passage) -> Passage | None:
        if len(passage.spans) > len(SYMBOLS):
            return None
        masked = hidden(passage.text, passage.spans, SYMBOLS) if passage.spans else passage.text
        passage.masked = self._style.apply(masked, passage.is_term)
        return passage

    def judge(self, passage: Passage, translation: str) -> Verdict:
        return judge_placeholders(passage.masked, translation, self._conventions)

    def unmask(self, passage: Passage, translation: str) -> str:
        if passage.is_term and passage.text[0].isupper() and self._conventions.cased:
            translation = translation[:1].upper() + translation[1:]
        translation = self._names.put_right(passage.masked, translation)
        if not passage.spans:
            return translation
        return restored(translation, _PLACED, dict(zip(SYMBOLS, passage.spans, strict=False)), passage.text)


def hidden(text: str, spans: list[Span], marks: Sequence[str]) -> str:
    """The text with a mark for each span. A symbol's stands apart, so that the words around it stay words."""
    for span, mark in reversed(list(zip(spans, marks, strict=False))):
        if span.kind == "symbol":
            text = f"{text[: span.start].rstrip()} {mark} {text[span.end :].lstrip()}".strip()
        else:
            text = text[: span.start] + mark + text[span.end :]
    return text


def restored(translation: str, placed: re.Pattern[str], spans: dict[str, Span], source: str) -> str:
    """Put the spans of `source` where the translation has their marks. `placed` finds one, and a space either side."""

    def put(match: re.Match[str]) -> str:
        before, mark, after = match.groups()
        if mark not in spans:  # only in a translation that was not checked
            return before
        start, end, kind, written = spans[mark]
        following = translation[match.end(2) : match.end(2) + 2]
        if kind == "symbol":  # and/or: as close to its neighbours as it was
            before = before if source[start - 1 : start] == " " else ""
            after = after if source[end : end + 1] == " " else ""
        elif _IN_WORD(translation[: match.start(2)][-1:]) and not _IN_WORD(source[:start][-1:]):
            before = " "
        if kind == "number" and written[-1].isalpha() and _IN_WORD(following):
            after = " "  # an ending would become part of the unit
        elif kind not in ("number", "word", "symbol") and _IN_WORD(following.lstrip("-./")):
            after = " "  # or of the address
        return before + written + after

    return placed.sub(put, translation)


def outside(text: str, spans: list[Span]) -> str:
    """What is left for the model to translate."""
    starts, ends = [0, *(span.end for span in spans)], [*(span.start for span in spans), len(text)]
    return " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))
