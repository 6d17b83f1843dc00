"""What can be wrong with a translation, seen beside its source."""

import re
from collections import Counter
from enum import IntEnum
from itertools import pairwise

from nmt.text.languages import length_in_letters
from nmt.translation.inference.guards.numerals import MONTH, in_western_digits
from nmt.translation.inference.guards.spans import PLACEHOLDERS
from nmt.translation.inference.markup.patterns import HELD
from nmt.translation.model.conventions import Conventions

LONGEST_LOOP = 40  # words in the phrase; without a bound, looking for loops is not linear

_ENTITY = re.compile(r"&#?\w{2,6};")
_LETTER = re.compile(r"[^\W\d_]")
_IN, _OUT = rf"[\w{PLACEHOLDERS}{HELD}]", rf"[^\w{PLACEHOLDERS}{HELD}]"  # a placeholder counts as a word
_WORD = re.compile(f"{_IN}+")
_NOTABLE = re.compile(rf"[\d{PLACEHOLDERS}⁇\ufffd<]")
_PLACEHOLDER = re.compile(f"[{PLACEHOLDERS}]")
_DIGITS = re.compile(r"\d+")
_FUSED_NUMBERS = re.compile(rf"[{PLACEHOLDERS}][.,]?[\d{PLACEHOLDERS}]|\d[.,]?[{PLACEHOLDERS}]")
_DEBRIS = ("<unk>", "⁇", "\ufffd")  # the last is what stray byte pieces decode to
# Grammar can put one word three times running, but not with the same case and punctuation: Die, die die Regeln ...
_LOOP = re.compile(
    rf"""(?<!{_IN})(?:
        (?P<word>{_IN}++)(?P<gap>{_OUT}++)(?P=word)(?:(?P=gap)(?P=word)(?!{_IN}))+
      | (?i:(?P<phrase>{_IN}++(?:{_OUT}++{_IN}++){{1,{LONGEST_LOOP}}}?)(?:{_OUT}++(?P=phrase)(?!{_IN})){{2,}})
    )""",
    re.VERBOSE,
)
_TERM = re.compile(r"[A-Za-zÀ-ɏͰ-֏'-]+(?: [A-Za-zÀ-ɏͰ-֏'-]+){0,2}").fullmatch  # in scripts that space their words
STOPS = " .!。"


class Verdict(IntEnum):
    SOUND = 0
    DOUBTFUL = 1  # it has a number that the source has not, at least in digits, or makes a sentence of a term
    SHORT = 2
    TERMLESS = 3  # it lacks a term of the glossary
    WRONG = 4


def has_letters(text: str) -> bool:
    return bool(_LETTER.search(_without_entities(text)))


def is_term(text: str) -> bool:
    """Up to three words with no punctuation, as on a button or in a glossary."""
    return text[-1].isalpha() and bool(_TERM(text))


def judge_term(term: str, translation: str) -> Verdict:
    given, written = len(term.split()), len(translation.rstrip(STOPS).split())
    is_sentence = written > given and translation[-1] in STOPS
    if written > 2 * given + (0 if is_sentence else 2):
        return Verdict.WRONG
    return Verdict.DOUBTFUL if is_sentence or written > 2 * given + 1 else Verdict.SOUND


def is_short(source: str, translation: str, source_pieces: int, target_pieces: int) -> bool:
    """By both measures, since scripts differ in their characters for a word, and tokenizers in their pieces."""
    if target_pieces >= 0.6 * source_pieces:
        return False
    given = length_in_letters(source)
    return given >= 40 and length_in_letters(translation) < 0.5 * given


def has_debris(translation: str) -> bool:
    return any(debris in translation for debris in _DEBRIS)


def has_words(translation: str) -> bool:
    return bool(_WORD.search(_without_entities(translation)))


def judge_placeholders(source: str, translation: str, conventions: Conventions) -> Verdict:
    """Each placeholder must be there once, and each lone digit as itself or spelt out."""
    source, translation = _without_entities(source), _without_entities(translation)
    if not _NOTABLE.search(source) and not _NOTABLE.search(translation):
        return Verdict.SOUND
    if sorted(_PLACEHOLDER.findall(translation)) != _PLACEHOLDER.findall(source) or has_debris(translation):
        return Verdict.WRONG
    given, written = _numbers(source), _numbers(translation)
    for digit, count in given.items():
        spelt = _WORD.findall(translation.lower()).count(conventions.digit_words.get(digit, ""))
        if not written[digit] <= count <= written[digit] + spelt:
            return Verdict.WRONG
    if (given or _PLACEHOLDER.search(source)) and _fused(translation) > _fused(source):
        return Verdict.WRONG
    return Verdict.DOUBTFUL if written - given and not conventions.adds_digits else Verdict.SOUND


def without_loops(source: str, translation: str) -> str:
    """Say once a phrase that comes three times running, unless the source has such a run, or it holds its numbers."""
    if not _has_loop(translation) or _has_loop(source):
        return translation

    def once(loop: re.Match[str]) -> str:
        turn = loop["word"] or loop["phrase"]
        is_number = turn == "000" or any(number in source for number in _DIGITS.findall(turn))
        return loop[0] if is_number else turn

    while (shorter := _LOOP.sub(once, translation)) != translation:
        translation = shorter
    return translation


def _has_loop(text: str) -> bool:
    words = _WORD.findall(text.lower())
    if len(set(pairwise(words))) >= len(words) - 1:  # a loop repeats a pair of words, and few sentences do
        return False
    seen: dict[tuple[str, str], list[int]] = {}
    for second, pair in enumerate(pairwise(words)):
        for first in reversed(seen.setdefault(pair, [])):
            if second - first > LONGEST_LOOP:
                break
            if words[second : 3 * second - 2 * first] == words[first:second] * 2:
                return True
        seen[pair].append(second)
    return False


def _numbers(text: str) -> Counter[str]:
    return Counter(_DIGITS.findall(MONTH.sub("", in_western_digits(text))))


def _fused(text: str) -> int:
    """Two numbers with nothing but a separator between them read as one."""
    return len(_FUSED_NUMBERS.findall(text))


def _without_entities(text: str) -> str:
    return _ENTITY.sub("", text) if "&" in text else text
