"""How a pretrained model gets its spans across. It has learnt no placeholders, but it copies well.

So it reads the real text, and the result is checked. Only what it cannot spell, or has failed on once, is replaced by a
stand-in that any model copies: a number for a number, and a code for the rest.
"""

import re
from collections import Counter

from nmt.text.languages import bare_language
from nmt.translation.inference.guards.checks import Verdict, has_debris
from nmt.translation.inference.guards.known import KnownWords, spelt_alphabet
from nmt.translation.inference.guards.masking import Passage, hidden, restored
from nmt.translation.inference.guards.numerals import MONTH, in_western_digits
from nmt.translation.inference.guards.quantities import (
    DIGIT,
    NUMBER,
    Notation,
    Quantity,
    figures,
    is_labelled,
    rewritten,
)
from nmt.translation.inference.guards.spans import Span, Spans

_NUMBERS = [str(number) for number in range(731, 1000, 13)]
_CODES = [f"{letter}{digit}" for letter in "XZ" for digit in range(1, 10)]
_PLACED = re.compile(rf"( ?)(?<![0-9])({'|'.join(_NUMBERS + _CODES)})(?![0-9])( ?)")
_NUMBER = re.compile(NUMBER)
_NARROW = re.compile(r"(?<=[\u3040-\u30ff\u3400-\u9fff])([,!?:;]) ?")  # tokenizers make Chinese and Japanese marks so
_WIDE = dict(zip(",!?:;", "，！？：；", strict=True))
_MOST = 8  # stand-ins in a passage


class StandIns:
    longest = 800  # characters; pretrained models too have learnt from single sentences

    def __init__(self, notation: Notation, source: KnownWords, target: KnownWords) -> None:
        self._has_wide_marks = bare_language(target.language) in ("zh", "yue", "ja")
        self._alphabet, self._notation = spelt_alphabet(source), notation
        self.spans = Spans(self._alphabet, notation, is_known=lambda _: False, merges_all=False)

    def mask(self, passage: Passage) -> Passage | None:
        masked = [span for span in passage.spans if passage.strict or not self._is_readable(span, passage.text)]
        if not masked:
            return passage
        numbers, codes = ([mark for mark in marks if mark not in passage.text] for marks in (_NUMBERS, _CODES))
        if len(masked) > min(_MOST, len(numbers), len(codes)):
            return None
        passage.marks = {(numbers if span.kind in ("number", "count") else codes).pop(0): span for span in masked}
        passage.masked = hidden(passage.text, passage.marks)
        return passage

    def judge(self, passage: Passage, translation: str) -> Verdict:
        if has_debris(translation):
            return Verdict.WRONG
        if passage.marks:
            placed = Counter(mark for _, mark, _ in _PLACED.findall(in_western_digits(translation)))
            if any(placed[mark] != 1 for mark in passage.marks):
                return Verdict.WRONG
        shown = _shown(passage)
        if not all(_is_copied(span, passage.masked, translation) for span in shown if span.kind != "number"):
            return Verdict.WRONG
        return Verdict.SOUND if self._keeps_numbers(passage, translation) else Verdict.WRONG

    def unmask(self, passage: Passage, translation: str) -> str:
        if self._has_wide_marks:
            translation = _NARROW.sub(lambda mark: _WIDE[mark[1]], translation)
        if passage.spans:
            translation = _with_right_separators(passage, translation)
        return restored(in_western_digits(translation), _PLACED, passage) if passage.marks else translation

    def _keeps_numbers(self, passage: Passage, translation: str) -> bool:
        if not DIGIT(passage.masked):
            return True
        wanted = next(self._notation.readings(_as_wanted(passage)))
        return any(
            _has_figures(passage.masked, wanted, reading)
            or _has_figures(*(MONTH.sub("", text) for text in (passage.masked, wanted, reading)))
            for reading in self._notation.readings(translation)
        )

    def _is_readable(self, span: Span, text: str) -> bool:
        return span.kind not in ("blob", "placeholder", "count") and self._alphabet.issuperset(
            text[span.start : span.end]
        )


def _shown(passage: Passage) -> list[Span]:
    return [span for span in passage.spans if span not in passage.marks.values()]


def _is_copied(span: Span, source: str, translation: str) -> bool:
    """As often as the source has it, and not as a part of something longer."""
    whole = re.compile(rf"(?<![0-9A-Za-z]){re.escape(span.written)}(?![0-9A-Za-z_/]|\.[0-9a-z])")
    return len(whole.findall(translation)) == len(whole.findall(source))


def _has_figures(source: str, wanted: str, translation: str) -> bool:
    """Each as often as it is wanted. So the source's 12 of 12:30 a.m. must be gone."""
    counts, found = Counter(figures(wanted)), Counter(figures(translation))
    return all(found[figure] == counts[figure] for figure in (*counts, *figures(source)))


def _as_wanted(passage: Passage) -> str:
    """The source with its stand-ins, and its other numbers as they are to be written: an hour on the 24-hour clock."""
    marks = {span: f" {mark} " if span.kind == "symbol" else mark for mark, span in passage.marks.items()}
    parts = [Quantity(span.start, span.end, marks.get(span, span.written)) for span in passage.spans]
    return rewritten(passage.text, parts, 0, len(passage.text))


def _with_right_separators(passage: Passage, translation: str) -> str:
    """The model may leave an amount in the source's notation, or take a version for an amount."""
    right: dict[tuple[str, ...], str] = {}
    accepted = set(_NUMBER.findall(" ; ".join(passage.marks)))
    for span in _shown(passage):
        given = _NUMBER.finditer(passage.text, span.start, span.end)
        for number, written in zip(given, _NUMBER.findall(span.written), strict=False):
            accepted.add(written)
            if ":" not in written and (number[0] != written or is_labelled(passage.text, number.start())):
                right[figures(written)] = written

    def put(number: re.Match[str]) -> str:
        return number[0] if number[0] in accepted else right.get(figures(number[0]), number[0])

    return _NUMBER.sub(put, translation) if right else translation
