"""A plan for a sentence: the passages that the model is to translate, and the text to be copied between them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from nmt.text.subwords import Subwords
from nmt.translation.inference.guards.checks import has_letters
from nmt.translation.inference.guards.spans import LONGEST_WORD, Span, Spans, mask
from nmt.translation.inference.guards.splitting import clause_boundary, word_boundary
from nmt.translation.inference.guards.style import Style
from nmt.translation.model.conventions import SYMBOLS, Conventions

_ROOM_FOR_SPANS = 1000  # characters by which a passage may pass the longest sentence, if they are all in spans
_ENDING = re.compile(r"'s\b|[a-z]*")  # 20th, Zoë's
_OPEN_ENTITY = re.compile(r"&#?\w+$")


@dataclass(slots=True)
class Passage:
    text: str
    spans: list[Span]
    masked: str  # what the model reads
    starts: bool  # it is the start of its sentence
    ends: bool  # nothing follows it in its sentence


Plan = list[str | Passage]


class Planner:
    def __init__(self, conventions: Conventions, source: Subwords, target: Subwords, max_pieces: int) -> None:
        @lru_cache(maxsize=50_000)
        def is_known(word: str, subwords: Subwords = source) -> bool:
            return len(subwords.encode([word])[0]) == 1

        self._is_known, self._source, self._target, self._max_pieces = is_known, source, target, max_pieces
        self._spans = Spans(conventions, is_known)
        self._style = Style(conventions, is_known)
        self._longest = max(conventions.longest, LONGEST_WORD)

    def plan(self, text: str, starts: bool = True, ends: bool = True) -> Plan:
        """One passage, unless the text is longer or has more spans than the model has seen."""
        if not has_letters(text):
            return [text]
        if not (starts and ends) and (inner := _trim(text, starts, ends)) != (0, len(text)):
            return self._around(text, *inner, starts, ends)
        if len(text) > self._longest + _ROOM_FOR_SPANS:
            return self._halve(text, starts, ends)
        spans = self._spans.find(text, lone_digits=False)
        if spans and spans[0].kind == "symbol" and spans[0].start == 0:  # a bullet, say, needs no model to place it
            return self._around(text, spans[0].end, len(text), starts, ends)
        if spans and spans[-1].kind == "symbol" and spans[-1].end == len(text):
            return self._around(text, 0, spans[-1].start, starts, ends)
        if len(spans) > len(SYMBOLS):
            return self._halve(text, starts, ends)
        masked = mask(text, spans) if spans else text
        if spans and not has_letters(masked):
            return [text]
        if len(masked) > self._longest or self._has_too_many_pieces(masked := self._style.apply(masked)):
            return self._halve(text, starts, ends)
        return [Passage(text, spans, masked, starts, ends)]

    def stricter(self, passage: Passage) -> Passage:
        """The passage with placeholders for lone digits too, if there are enough."""
        spans = self._spans.find(passage.text, lone_digits=True)
        if len(spans) > len(SYMBOLS):
            return passage
        return Passage(passage.text, spans, self._style.apply(mask(passage.text, spans)), passage.starts, passage.ends)

    def simpler(self, passage: Passage, after_cut: bool) -> Plan:
        """For a passage that the model gets wrong: its halves, or the words around its spans, which stay in place."""
        text, starts, ends = passage.text, passage.starts, passage.ends
        spans = self._spans.find(text, lone_digits=True)
        if after_cut and not spans:  # the model has failed twice on plain words: the source is better than nothing
            return [text]
        if not spans or clause_boundary(text):
            return self._halve(text, starts, ends)
        plan: Plan = []
        done = 0
        for start, end, kind in spans:
            if kind in ("number", "word") and (ending := _ENDING.match(text, end)):
                end = ending.end()
            start = max(start, done)
            plan += [*self.plan(text[done:start], starts and not done, False), text[start:end]]
            done = max(end, done)
        return plan + self.plan(text[done:], False, ends)

    def finish(self, passage: Passage, translation: str) -> str:
        """Undo the masking. The model makes a whole sentence of a part of one, so undo that too."""
        if not passage.ends:
            translation = translation[: _trim(translation.rstrip(" .!?。"), True, False)[1]]
            translation += passage.text[len(passage.text.rstrip(" .!?")) :]
        if not passage.starts and passage.text[0].islower():
            first = translation.split(" ", 1)[0]
            if first == first.capitalize() and self._is_known(first.lower(), self._target):
                translation = first.lower() + translation[len(first) :]
        return self._spans.restore(translation, passage.text, passage.spans) if passage.spans else translation

    def _halve(self, text: str, starts: bool, ends: bool) -> Plan:
        cut = clause_boundary(text) or word_boundary(text)
        if not cut:
            return [text]
        return self.plan(text[:cut], starts, False) + self.plan(text[cut:], False, ends)

    def _has_too_many_pieces(self, masked: str) -> bool:
        # A piece is at least a byte, so most texts need not be encoded to tell.
        return len(masked.encode()) >= self._max_pieces and len(self._source.encode([masked])[0]) > self._max_pieces

    def _around(self, text: str, start: int, end: int, starts: bool, ends: bool) -> Plan:
        """Copy what is outside text[start:end], spaces included, and plan what is inside."""
        inside = text[start:end]
        start, end = end - len(inside.lstrip()), start + len(inside.rstrip())
        return [text[:start], *self.plan(text[start:end], starts, ends and end == len(text)), text[end:]]


def _trim(text: str, starts: bool, ends: bool) -> tuple[int, int]:
    """The range of a text without the spaces and joining punctuation at the ends where it was cut."""
    start = 0 if starts else len(text) - len(text.lstrip(" ,;:)"))
    if not starts and text[start : start + 1] == "-" and text[start + 1 : start + 2].isalpha():
        start += 1
    end = len(text) if ends else len(text.rstrip(" ,;:(-"))
    if text[end : end + 1] == ";" and _OPEN_ENTITY.search(text[max(end - 8, 0) : end]):
        end += 1
    return start, end
