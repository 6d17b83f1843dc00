"""Spans: text that must come through unchanged. The model sees a placeholder in its stead."""

import re
from collections.abc import Callable
from typing import NamedTuple

from nmt.translation.model.conventions import SYMBOLS, Conventions, swap_separators

PLACEHOLDERS = "".join(SYMBOLS)
LONGEST_WORD = 60  # characters; a longer run without a space is data, not language

# The scripts that put spaces between words, from Latin to Sinhala. In the others, a span is not widened to a word.
_SPACED = "!-\u0dff\u1e00-\u1fff"
WORD_CHARACTER = _W = "[0-9A-Z_a-zÀ-ÖØ-öø-\u0dff\u1e00-\u1fff]"
_PATH = r"""(?:\([^\s()]*\)|[^\s<>"()。，、])+(?<![.,;:!?'])"""
# `blob` takes every long run, so the patterns after it only ever backtrack over a few characters.
_SPANS = rf"""
    (?P<plain>(?<![^ ])(?:LETTER{{1,{LONGEST_WORD - 2}}}+[ ])++)    # most of any text, passed over in one step
  | (?P<url>(?:[A-Za-z]{{2,10}}://|[Ww]{{3}}\.){_PATH})
  | (?P<blob>[{_SPACED}]{{{LONGEST_WORD},}})
  | (?P<entity>&\#?\w{{2,6}};)
  | (?<!{_W})(?:
        (?P<address>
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
# Left alone, 1,500 would read as one and a half. Other decimals stay as written: 3.11 may be a version or a time.
_QUANTITY = re.compile(
    r"[+−-]?[$€£¥]?(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,3}\.\d{3}(?:,\d+)?|(?<=[$€£¥])\d+[.,]\d\d?|\d+[.,]\d+%)%?"
)
_PLACED = re.compile(f"( ?)([{PLACEHOLDERS}])( ?)")
_IN_WORD = re.compile(_W).match


class Span(NamedTuple):
    start: int
    end: int
    kind: str  # a group's name in _SPANS


class Spans:
    """Finds addresses, version strings, numbers, and whatever is written with characters new to the model."""

    def __init__(self, conventions: Conventions, is_known: Callable[[str], bool]) -> None:
        alphabet = {*conventions.alphabet, *conventions.alphabet.swapcase(), " "}
        alphabet |= set("'\"&;") if conventions.escaped else set()
        self._alphabet = alphabet - set(SYMBOLS)
        self._swaps_separators = conventions.swaps_separators
        self._is_known = is_known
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
        spans: list[Span] = []
        for match in re.finditer(self._pattern, text, re.VERBOSE):
            kind, (start, end) = str(match.lastgroup), match.span()
            if kind in ("plain", "entity") or (kind == "word" and self._is_known(match[0])):
                continue
            if kind == "number" and not lone_digits and match[0] in self._alphabet:
                continue
            if spans and _belong_together(spans[-1].kind, text[spans[-1].end : start], kind):
                last = spans.pop()
                start, kind = last.start, kind if last.kind == "symbol" else last.kind
            spans.append(Span(start, end, "word" if kind == "symbol" and match[0].isalpha() else kind))
        return spans

    def restore(self, translation: str, source: str, spans: list[Span]) -> str:
        """Put the spans of `source` where the translation has their placeholders."""

        def put(match: re.Match[str]) -> str:
            before, placeholder, after = match.groups()
            if SYMBOLS.index(placeholder) >= len(spans):  # only in a translation that was not checked
                return before
            start, end, kind = spans[SYMBOLS.index(placeholder)]
            text, following = source[start:end], translation[match.end(2) : match.end(2) + 2]
            if kind == "symbol":  # and/or: as close to its neighbours as it was
                before = before if source[start - 1 : start] == " " else ""
                after = after if source[end : end + 1] == " " else ""
            elif _IN_WORD(translation[: match.start(2)][-1:]) and not _IN_WORD(source[:start][-1:]):
                before = " "
            if kind not in ("number", "word", "symbol") and _IN_WORD(following.lstrip("-./")):
                after = " "  # an ending would become part of the address
            if self._swaps_separators and _QUANTITY.fullmatch(text):
                text = swap_separators(text)
            return before + text + after

        return _PLACED.sub(put, translation)


def mask(text: str, spans: list[Span]) -> str:
    """The text with a placeholder for each span. A symbol's stands apart, so that the words around it stay words."""
    for (start, end, kind), placeholder in reversed(list(zip(spans, SYMBOLS, strict=False))):
        if kind == "symbol":
            text = f"{text[:start].rstrip()} {placeholder} {text[end:].lstrip()}".strip()
        else:
            text = text[:start] + placeholder + text[end:]
    return text


def _longest_word(text: str) -> int:
    return max(map(len, text.split()))


def _belong_together(kind: str, gap: str, next_kind: str) -> bool:
    """São Tomé is one span, and so is 10 €. Two numbers in a row are not."""
    return not gap or (gap == " " and not kind == next_kind == "number")
