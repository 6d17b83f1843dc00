"""Spans: text that must come through unchanged, but for the notation of its quantities."""

import re
from collections.abc import Callable
from typing import NamedTuple

from nmt.translation.inference.guards.numerals import MONTH, in_western_digits
from nmt.translation.inference.guards.quantities import DIGIT, Notation, Quantity, blanked, rewritten, within
from nmt.translation.inference.markup.patterns import HELD, NUMERIC
from nmt.translation.model.conventions import SYMBOLS

PLACEHOLDERS = "".join(SYMBOLS)
LONGEST_WORD = 60  # characters; a longer run without a space is data, not language
_LONGEST_QUANTITY = 20  # characters either side of a space in it

# The scripts that put spaces between words, from Latin to Sinhala. In the others, a span is not widened to a word.
_SPACED = "!-\u0dff\u1e00-\u1fff"
# The gaps are Armenian's, Arabic's and Hindi's punctuation.
WORD_CHARACTER = _W = (
    "[0-9A-Z_a-zÀ-ÖØ-öø-\u0588\u058b-\u060b\u060e-\u061a\u0620-\u06d3\u06d5-\u0963\u0966-\u0dff\u1e00-\u1fff]"
)
_PATH = r"""(?:\([^\s()]*\)|[^\s<>"()。，、])+(?<![.,;:!?'])"""
# `blob` takes every long run, so the patterns after it only ever backtrack over a few characters.
_SPANS = rf"""
    (?P<plain>(?<![^ ])(?:LETTER{{1,{LONGEST_WORD - 2}}}+[ ])++)    # most of any text, passed over in one step
  | (?P<url>(?:[A-Za-z]{{2,10}}://|[Ww]{{3}}\.){_PATH})
  | (?P<blob>[{_SPACED}]{{{LONGEST_WORD},}})
  | (?P<entity>&\#?\w{{2,6}};)
  | (?<!{_W})(?:
        (?P<count>[{NUMERIC}])(?!{_W})
      | (?P<placeholder>[{HELD}])(?!{_W})                                                     # else it is a symbol
      | (?P<address>
            (?:{_W}+(?:[.+%'-]{_W}+)*)?@{_W}+(?:[.-]{_W}+)*                     # ann@example.org, @ann
          | {_W}+(?:[.-]{_W}+)*\.(?:[a-z]{{2,}}|COM|ORG|NET)(?!{_W})(?:/{_PATH})?  # example.org/a, notes.txt
        )
      | (?P<code>
            [Vv]?\d+\.(?:\d+\.(?:{_W}+|\*)|x\b|\d+-(?:alpha|beta|rc|dev)\d*)(?:[.+-]{_W}+)*   # 0.85.x, 2.1.0-rc1
          | (?:[A-Z]+-|[A-Za-z]+|\d[\d.]*(?:[A-Z]|[a-z]+(?=\d)))(?:(?<=\d[A-Z])|\d){_W}*      # A380, COVID-19, 3D
            (?:[.+-]\d{_W}*|\.x\b)*
        )
      | (?P<number>
            (?:(?<![^\s(])[+−-])?[$€£¥]?(?:(?<![^\s(+−$€£¥-])\.)?                             # -5, $5, .5
            (?:\d{{1,3}}(?:[ ]\d{{3}}(?!\d))+|\d+)(?:[.,:/–-]\d+)*[¹²³⁰⁴-⁹¼-¾]*%?             # 1 000, 1.5, 2½
        )
      | (?P<word>{_W}*?(?=UNSEEN){_W}+)
    )
  | (?P<symbol>UNSEEN)
"""


class Span(NamedTuple):
    start: int
    end: int
    kind: str  # a group's name in _SPANS
    written: str  # what the translation is to have


class Spans:
    """Finds addresses, version strings, quantities, and whatever is written with characters outside `alphabet`."""

    def __init__(
        self, alphabet: set[str], notation: Notation, is_known: Callable[[str], bool], merges_all: bool = True
    ) -> None:
        """Spans with only a space between them are merged: all, which saves placeholders, or just foreign words."""
        self._merges_all = merges_all
        self._alphabet = {c for c in alphabet | {" "} if not re.match(f"[{PLACEHOLDERS}{HELD}]", c)}
        self._notation, self._is_known = notation, is_known
        plain = re.escape("".join(sorted(c for c in self._alphabet if not c.isdigit() and c not in "@/")))
        self._may_have_span = re.compile(rf"[^{plain}]|\.\w").search
        letters = re.escape("".join(sorted(c for c in self._alphabet if c.isalpha() or c == ",")))
        unseen = re.escape("".join(sorted(self._alphabet)))
        self._pattern = _SPANS.replace("LETTER", f"[{letters}]" if letters else "(?!)").replace(
            "UNSEEN", f"[^{unseen}]"
        )

    def find(self, text: str, lone_digits: bool) -> list[Span]:
        """In order, neighbours merged. Grammar depends on a lone digit (1 dog, 2 dogs), so they count on request."""
        if not self._may_have_span(text) and (len(text) < LONGEST_WORD or _longest_word(text) < LONGEST_WORD):
            return []
        places, quantities = self._search(text, lone_digits)
        spans = []
        for start, end, kind in places:
            written = rewritten(text, quantities, start, end)
            spans.append(Span(start, end, kind, in_western_digits(written) if kind == "number" else written))
        return spans

    def copy(self, text: str) -> str:
        """The text as it stands in a translation that copies it."""
        if not DIGIT(text):
            return text
        _, quantities = self._search(text, lone_digits=False)
        return rewritten(text, quantities, 0, len(text))

    def outside_quantities(self, text: str, cut: int) -> int:
        """The cut, moved to the start or end of a quantity that it would part."""
        first = max(cut - _LONGEST_QUANTITY, 0)
        for start, end, _ in self._notation.find(text[first : cut + _LONGEST_QUANTITY]):
            if first + start < cut < first + end:
                return first + start or first + end
        return cut

    def _search(self, text: str, lone_digits: bool) -> tuple[list[tuple[int, int, str]], list[Quantity]]:
        """Each span's start, end and kind, and the quantities that are no part of an address."""
        candidates = self._notation.find(text)
        searched = blanked(text, candidates, "0") if candidates else text  # each is now one plain number
        places: list[tuple[int, int, str]] = []
        quantities: list[Quantity] = []
        for match in re.finditer(self._pattern, searched, re.VERBOSE):
            kind, (start, end) = str(match.lastgroup), match.span()
            if kind in ("plain", "entity") or (kind == "word" and self._is_known(match[0])):
                continue
            if kind in ("number", "code") and (inside := within(candidates, start, end)):
                quantities += inside
            elif kind == "number" and self._is_read(text, start, end, lone_digits):
                continue
            if places and self._belong_together(places[-1][2], text[places[-1][1] : start], kind):
                start, _, last_kind = places.pop()
                kind = kind if last_kind == "symbol" else last_kind
            places.append((start, end, "word" if kind == "symbol" and match[0].isalpha() else kind))
        return places, quantities

    def _is_read(self, text: str, start: int, end: int, lone_digits: bool) -> bool:
        """Whether the model gets the number itself. It must know which month it is, to name it."""
        if not lone_digits and text[start:end] in self._alphabet:
            return True
        return end - start <= 2 and bool(MONTH.match(text, start))

    def _belong_together(self, kind: str, gap: str, next_kind: str) -> bool:
        """São Tomé is one span. Two numbers in a row are not."""
        if gap == "\u200d":  # it makes one emoji of two, and a tokenizer would drop it
            return kind == next_kind == "symbol"
        if gap != " ":
            return not gap
        return not kind == next_kind == "number" if self._merges_all else {kind, next_kind} <= {"word", "symbol"}


def _longest_word(text: str) -> int:
    return max(map(len, text.split()))
