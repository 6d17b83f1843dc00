"""How a model gets its spans across. One that we trained reads a placeholder for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from nmt.translation.inference.guards.checks import Verdict, judge_placeholders
from nmt.translation.inference.guards.known import KnownWords, learnt_alphabet
from nmt.translation.inference.guards.names import Names
from nmt.translation.inference.guards.quantities import Notation
from nmt.translation.inference.guards.spans import LONGEST_WORD, PLACEHOLDERS, WORD_CHARACTER, Span, Spans
from nmt.translation.inference.guards.style import Style
from nmt.translation.model.conventions import SYMBOLS, Conventions

if TYPE_CHECKING:
    from nmt.decoding.phrases import Phrase
    from nmt.translation.inference.glossary.wanted import Wanted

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
    marks: dict[str, Span] = field(default_factory=dict)  # the spans that are masked, by what stands for each
    terms: Sequence["Wanted"] = ()  # of the glossary
    swaps: Sequence[tuple[str, str]] = ()  # target terms that were put into the text, and the source terms they replace
    phrases: Sequence["Phrase"] = ()  # that the search is steered towards


class Masking(Protocol):
    spans: Spans
    longest: int  # characters that the model can read at once

    def mask(self, passage: Passage) -> Passage | None:
        """The passage with `masked` and `marks` filled in, or None if it has too many spans."""

    def judge(self, passage: Passage, translation: str) -> Verdict:
        """Whether the spans came across."""

    def unmask(self, passage: Passage, translation: str) -> str:
        """The translation with the spans as they are to be written."""


class Placeholders:
    def __init__(self, conventions: Conventions, notation: Notation, source: KnownWords, target: KnownWords) -> None:
        self.spans = Spans(learnt_alphabet(conventions, source.language), notation, source.is_known)
        self._conventions, self._names = conventions, Names(source, target)
        self._style = Style(conventions, source.is_known)
        self.longest = max(conventions.longest, LONGEST_WORD)

    def mask(self, passage: Passage) -> Passage | None:
        if len(passage.spans) > len(SYMBOLS):
            return None
        masked = passage.text
        if passage.spans:
            passage.marks = dict(zip(SYMBOLS, passage.spans, strict=False))
            masked = hidden(masked, passage.marks)
        passage.masked = self._style.apply(masked, passage.is_term)
        return passage

    def judge(self, passage: Passage, translation: str) -> Verdict:
        return judge_placeholders(passage.masked, translation, self._conventions)

    def unmask(self, passage: Passage, translation: str) -> str:
        if passage.is_term and passage.text[0].isupper() and self._conventions.cased:
            translation = translation[:1].upper() + translation[1:]
        translation = self._names.put_right(passage.masked, translation)
        return restored(translation, _PLACED, passage) if passage.marks else translation


def hidden(text: str, marks: dict[str, Span]) -> str:
    """The text with a mark for each span. A symbol's stands apart, so that the words around it stay words."""
    for mark, span in reversed(marks.items()):
        if span.kind == "symbol":
            text = f"{text[: span.start].rstrip()} {mark} {text[span.end :].lstrip()}".strip()
        else:
            text = text[: span.start] + mark + text[span.end :]
    return text


def restored(translation: str, placed: re.Pattern[str], passage: Passage) -> str:
    """Put the spans where the translation has their marks. `placed` finds one, and a space either side."""
    source = passage.text

    def put(match: re.Match[str]) -> str:
        before, mark, after = match.groups()
        if mark not in passage.marks:  # a placeholder in a translation that was not checked, or else real text
            return before if mark in SYMBOLS else match[0]
        start, end, kind, written = passage.marks[mark]
        following = translation[match.end(2) : match.end(2) + 2]
        if kind == "symbol":  # and/or: as close to its neighbours as it was
            before = before if source[start - 1 : start] == " " else ""
            after = after if source[end : end + 1] == " " else ""
        elif _IN_WORD(translation[: match.start(2)][-1:]) and not _IN_WORD(source[:start][-1:]):
            before = " "
        is_compound = kind == "code" and following[:1] == "-"  # G20-Gipfel
        if kind == "number" and written[-1].isalpha() and _IN_WORD(following):
            after = " "  # an ending would become part of the unit
        elif kind in ("placeholder", "count"):
            after = " " if _IN_WORD(following) else after
        elif kind not in ("number", "word", "symbol") and not is_compound and _IN_WORD(following.lstrip("-./")):
            after = " "  # or of the address
        return before + written + after

    return placed.sub(put, translation)


def outside(text: str, spans: list[Span]) -> str:
    """What is left for the model to translate."""
    starts, ends = [0, *(span.end for span in spans)], [*(span.start for span in spans), len(text)]
    return " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))
