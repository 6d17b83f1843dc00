"""Which language a text is in, by Compact Language Detector 2."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import pycld2

from nmt.text.languages import bare_language

_OWN_CODES = {"he": "iw", "jv": "jw", "nb": "no", "fil": "tl"}  # where the detector's differ from today's
_DETECTED = {code for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
_PLAINLY = 80  # percent of a text
_MOST_HINTS = 4  # of more, the detector would heed only some
_SAMPLE = 200  # lines of each block
# Names and quotations may be in any language.
_BORROWED = re.compile(r"""(?<=\w)[:,]? "[^"]*"|\b[A-ZÀ-Þ]\w+(?: [A-ZÀ-Þ]\w+)+""")


class Identifier:
    def __init__(self, source: str, target: str) -> None:
        self._source, self._target = _code(source), _code(target)
        if self._source == self._target:  # two varieties of one language, which it cannot tell apart
            self._source = self._target = None

    def is_in_target_language(self, sentence: str) -> bool:
        """Only if it plainly is. Never if the detector lacks either language, since it would take it for a relative."""
        if not (self._source and self._target and self._seems_target(sentence)):
            return False
        # A single name can sway it too: Tom kam nach Boston.
        small_words = " ".join(word for word in sentence.split() if not word[0].isupper())
        if _best_guess(small_words, self._source) == self._source:
            return False
        own_words = _BORROWED.sub(" ", sentence)
        return self._seems_target(own_words) or not any(map(str.isalpha, own_words))

    def is_mostly_in_target_language(self, lines: Sequence[str]) -> bool:
        """Taken together, so that a list of single words tells too."""
        return bool(self._source and self._target) and self._seems_target(" ".join(lines))

    def _seems_target(self, text: str) -> bool:
        """Even to a detector that expects the source language, it is the target."""
        return _detect(text, self._source) == self._target


class Census:
    """The languages of a file, from a sample of its lines."""

    def __init__(self, source: str) -> None:
        self._source = _code(source)
        self._characters: Counter[str | None] = Counter()

    def add(self, lines: list[str]) -> None:
        if self._source:
            for line in lines[:: 1 + len(lines) // _SAMPLE]:
                language = _detect(line, self._source)
                self._characters[language] += len(line) * len(lines) // min(len(lines), _SAMPLE)

    @property
    def is_possible(self) -> bool:
        """Whether the detector knows the source's language."""
        return self._source is not None

    def share(self) -> float:
        """Of the file that is plainly in the source's language."""
        return self._characters[self._source] / (self._characters.total() or 1)

    def other_language(self) -> str | None:
        """The code of the language that most of the file is in, unless that is the source's."""
        for language, characters in self._characters.most_common(2):
            if language not in (None, self._source) and characters > self._characters.total() / 2:
                return language
        return None


def likely_languages(text: str, expected: str, possible: Collection[str]) -> list[tuple[str, int]]:
    """Languages and their percent of the text, most first. One that is not `possible` counts only if it is plain."""
    text, hint = "".join(filter(str.isprintable, " ".join(text.split()))), _code(expected)
    standard = {own: code for code, own in _OWN_CODES.items()}
    hints = ",".join(sorted(possible)) if len(possible) <= _MOST_HINTS else ""
    _, _, found = pycld2.detect(text, isPlainText=True, hintLanguageHTTPHeaders=hints, bestEffort=True)
    guesses = [(code.partition("-")[0], percent) for _, code, percent, _ in found if code in _DETECTED]
    plain = _detect(text, hint)
    if plain and plain not in dict(guesses):
        guesses.insert(0, (plain, _PLAINLY))
    named = [(standard.get(code, code), percent, code == plain) for code, percent in guesses]
    return [(code, percent) for code, percent, is_plain in named if is_plain or code in possible]


def _code(tag: str) -> str | None:
    language = bare_language(tag)
    code = _OWN_CODES.get(language, language)
    return code if code in _DETECTED else None


def _best_guess(text: str, expected: str) -> str:
    """Of text that `_detect` has taken."""
    _, _, found = pycld2.detect(text, isPlainText=True, hintLanguage=expected, bestEffort=True)
    return found[0][1].partition("-")[0]


def _detect(text: str, expected: str | None) -> str | None:
    try:
        is_reliable, _, found = pycld2.detect(text, isPlainText=True, hintLanguage=expected)
    except (pycld2.error, ValueError):  # it refuses control characters and noncharacters
        return None
    _, code, percent, _ = found[0]
    return code.partition("-")[0] if is_reliable and percent >= _PLAINLY else None
