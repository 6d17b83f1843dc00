"""A small model copies a rare name piece by piece, and sometimes slips: Quenby becomes Koruenby."""

import re
import unicodedata
from difflib import get_close_matches
from itertools import filterfalse, groupby

from nmt.text.languages import place_names
from nmt.translation.inference.guards.known import KnownWords

_CAPITALISED = re.compile(r"[A-ZÀ-Þ](?<!\w\w)[a-zß-ÿ]{3,}\b")
_NEIGHBOURS = re.compile(r"(?:(?P<title>\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? )|\b(?P<word>[A-ZÀ-Þ]\w+)[ -])$")
_NEXT = re.compile(r"[ -]([A-ZÀ-Þ]\w+)")
_SOUNDS = str.maketrans("cgjqsxzbfvwd", "kkkkkkkppppt", "aeiouyh")  # much as in Soundex
_ALIKE = 0.65
_RARE = 3  # pieces, from which on a word is spelt out rather than known


class Names:
    def __init__(self, source: KnownWords, target: KnownWords) -> None:
        self._source, self._target = source, target

    def put_right(self, source: str, translation: str) -> str:
        for match in _CAPITALISED.finditer(source):
            name = match[0]
            if name in translation or self._source.is_known(name):
                continue
            new = set(_CAPITALISED.findall(translation)) - set(_CAPITALISED.findall(source))
            for word in get_close_matches(name, list(filterfalse(self._target.is_known, new)), 1, _ALIKE):
                if self._is_slip(match, word, translation) and word not in place_names(self._target.language):
                    translation = re.sub(rf"\b{word}\b", name, translation, count=1)
        return translation

    def _is_slip(self, match: re.Match[str], word: str, translation: str) -> bool:
        """Whether a word that is much like the name is a misspelling of it, rather than its translation."""
        name = match[0]
        if _is_in_full_name(match, translation):
            return not _has_new_ending(name, word)
        # Any word has a capital at the start of a sentence, so there the ending must have come across too.
        is_name = match.start() > 0 or name[-3:] == word[-3:]
        return is_name and self._source.pieces(name) >= _RARE and not _sounds_alike(name, word)


def _is_in_full_name(name: re.Match[str], translation: str) -> bool:
    """Whether it follows a title, or stands beside another name, one that the model copied."""
    before = _NEIGHBOURS.search(name.string, max(name.start() - 30, 0), name.start())
    after = _NEXT.match(name.string, name.end())
    if before and before["title"]:
        return True
    neighbours = {before and before["word"], after and after[1]}
    return not neighbours.isdisjoint(re.findall(r"\w+", translation))


def _has_new_ending(name: str, word: str) -> bool:
    """As Prinzessin has, for Princess."""
    return len(word) > len(name) and word[-2:] != name[-2:] and _sounds_alike(name, word)


def _sounds_alike(name: str, word: str) -> bool:
    """A real translation respells a name and changes its ending: Canada and Kanada, Sicily and Sizilien."""
    first, second = _consonants(name), _consonants(word)
    stem = min(len(first), len(second))
    if name[-2:] != word[-2:]:
        stem -= 1
    return first[:stem] == second[:stem]


def _consonants(word: str) -> str:
    plain = unicodedata.normalize("NFD", word.casefold()).encode("ascii", "ignore").decode()
    return "".join(sound for sound, _ in groupby(plain.translate(_SOUNDS)))
