"""A small model copies a rare name piece by piece, and sometimes slips: Quenby becomes Koruenby."""

import re
import unicodedata
from difflib import SequenceMatcher
from itertools import groupby

from nmt.text.languages import bare_language, canonical, place_names
from nmt.translation.inference.guards.known import KnownWords

_CAPITALISED = re.compile(r"[A-ZÀ-Þ](?<!\w\w)[a-zß-ÿ]{3,}\b")
_BEFORE = re.compile(r"(?:(?P<title>\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? )|\b(?P<word>[A-ZÀ-Þ]\w+)[ -])$")
_AFTER = re.compile(r"[ -](?P<word>[A-ZÀ-Þ]\w+)")
# Titles give common words a capital too, and their translations are often much like them.
_COMMON_NOUN = re.compile(r"(?:tion|ity|ics|ians|ists?|ism|ative|ology|ature|ical|eral|[cr]ial|scope|tute)s?$").search
_SOUNDS = str.maketrans("cgjqsxzbfvwd", "kkkkkkkppppt", "aeiouyh")  # much as in Soundex
_ALIKE, _ALIKE_WITH_BOTH_ENDS = 0.65, 0.45  # shares of letters in common
# Other languages inflect a name or respell it: Merkelová, Obaman, Ņujorka.
_KEEP_NAMES = {"af", "ca", "da", "de", "en", "es", "fr", "gl", "id", "it", "ms", "nb", "nl", "nn", "no", "pt", "sv"}
_RARE = 3  # pieces, from which on a word is spelt out rather than known


class Names:
    def __init__(self, source: KnownWords, target: KnownWords) -> None:
        self._source, self._target = source, target
        codes = {bare_language(source.language), bare_language(target.language)}
        self._are_kept = not any(map(canonical, codes - _KEEP_NAMES))  # src and tgt tell nothing

    def put_right(self, source: str, translation: str) -> str:
        if not self._are_kept:
            return translation
        given = _CAPITALISED.findall(source)
        lost = [name for name in given if name not in translation and not self._source.is_known(name)]
        new = [word for word in _CAPITALISED.findall(translation) if word not in given] if lost else []
        misses = {name: word for name in lost if (word := self._near_miss(name, new))}
        if not misses:
            return translation
        matches = [match for match in _CAPITALISED.finditer(source) if match[0] in misses]
        for match in matches * 2:  # a surname that is put right shows that the word before it is a name too
            name, word = match[0], misses[match[0]]
            if name not in translation and self._is_slip(match, word, translation):
                translation = re.sub(rf"\b{word}\b", name, translation, count=1)
        return translation

    def _near_miss(self, name: str, words: list[str]) -> str | None:
        head, inside, tail = name[:2], name[1:3], name[-2:]
        for word in words:
            is_related = word[:2] == head or word[1:3] == inside or word[-2:] == tail  # much quicker than the ratio
            if is_related and not self._target.is_known(word):
                enough = _ALIKE_WITH_BOTH_ENDS if (word[0], word[-2:]) == (name[0], tail) else _ALIKE
                matcher = SequenceMatcher(None, name, word)
                if matcher.quick_ratio() >= enough and matcher.ratio() >= enough:
                    return None if word in place_names(self._target.language) else word
        return None

    def _is_slip(self, match: re.Match[str], word: str, translation: str) -> bool:
        """Whether a word that is much like the name is a misspelling of it, rather than its translation."""
        name = match[0]
        if _COMMON_NOUN(name) or (name == f"{word}s" and re.search(f"{word}['’]s", translation)):  # Merkels, Merkel's
            return False
        if self._is_in_full_name(match, translation):
            return not _has_new_ending(name, word)
        # Any word has a capital at the start of a sentence, so there the ending must have come across too.
        is_name = match.start() > 0 or name[-3:] == word[-3:]
        return is_name and self._source.pieces(name) >= _RARE and not _sounds_alike(name, word)

    def _is_in_full_name(self, name: re.Match[str], translation: str) -> bool:
        """Whether it follows a title, or stands beside another name, one that the model copied."""
        before = _BEFORE.search(name.string, max(name.start() - 30, 0), name.start())
        after = _AFTER.match(name.string, name.end())
        if before and before["title"]:
            return True
        neighbours = {match["word"] for match in (before, after) if match}
        copied = neighbours.intersection(re.findall(r"\w+", translation))
        return any(
            word.istitle() and not _COMMON_NOUN(word) and not self._source.is_known(word.lower()) for word in copied
        )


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
