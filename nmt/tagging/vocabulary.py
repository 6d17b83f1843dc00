"""What a tagger sees of a term: the number of the word, of its characters and of its character n-grams."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from nmt.tagging.settings import TaggerSettings
from nmt.text.sequences import Sequences

UNKNOWN = 0  # the number of a word or character that has none of its own
LONGEST_NGRAM = 5
ENDS = 12  # of a long word, only so many characters at either end are read

_STRAIGHT_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
_REPEATS = re.compile(r"(.)(?=\1)")


class Spellings(NamedTuple):
    """A row for each term."""

    words: np.ndarray
    characters: Sequences
    ngrams: Sequences


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]  # all that training had a tag for, as written
    tags: list[str]
    words: list[str]
    characters: list[str]
    ngrams: list[str]

    @classmethod
    def learn(
        cls, terms: Iterable[str], tags: Iterable[str], counts: Counter[str], settings: TaggerSettings
    ) -> "Vocabulary":
        """`counts` are of the terms in all text that will be trained on, with tags or without."""
        words: Counter[str] = Counter()
        for term, count in counts.items():
            words[_word(canonical(term), settings)] += count
        forms = [_shortened(form) for form in dict.fromkeys(map(canonical, counts))]
        # What one term alone has could only learn that term by heart.
        characters = _repeated(chain.from_iterable(forms)) if settings.characters != "none" else []
        ngrams = _repeated(chain.from_iterable(map(_ngrams, forms)))[: settings.ngrams] if settings.ngrams else []
        frequent = [word for word, count in words.most_common() if count >= settings.min_frequency]
        return cls(list(terms), list(tags), frequent, characters, ngrams)

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return _numbered(self.words)

    @cached_property
    def _character_numbers(self) -> dict[str, int]:
        return _numbered(self.characters)

    @cached_property
    def _ngram_numbers(self) -> dict[str, int]:
        return _numbered(self.ngrams)

    @cached_property
    def _known(self) -> set[str]:
        return set(map(canonical, self.terms))

    def knows(self, term: str) -> bool:
        return canonical(term) in self._known

    def spell(self, terms: Sequence[str], settings: TaggerSettings) -> Spellings:
        forms = [canonical(term) for term in terms]
        short = [_shortened(form) for form in forms]
        words = [self._word_numbers.get(_word(form, settings), UNKNOWN) for form in forms]
        return Spellings(
            np.array(words, np.int64),
            Sequences.from_lists([self._characters_of(form) for form in short]),
            Sequences.from_lists([self._ngrams_of(form) for form in short]),
        )

    def _characters_of(self, form: str) -> list[int]:
        numbers = self._character_numbers
        return [numbers.get(character, UNKNOWN) for character in form] if numbers else []

    def _ngrams_of(self, form: str) -> list[int]:
        """Those without a number are left out."""
        numbers = self._ngram_numbers
        return list(filter(None, map(numbers.get, _ngrams(form)))) if numbers else []


def canonical(term: str) -> str:
    """One spelling for what keyboards and word processors write in several ways."""
    return term if term.isascii() else unicodedata.normalize("NFKC", term).translate(_STRAIGHT_QUOTES)


def _numbered(keys: list[str]) -> dict[str, int]:
    return {key: number for number, key in enumerate(keys, UNKNOWN + 1)}


def _word(form: str, settings: TaggerSettings) -> str:
    return form.lower() if settings.lowercase else form


def _shortened(form: str) -> str:
    return form if len(form) <= 2 * ENDS else form[:ENDS] + form[-ENDS:]


def _ngrams(form: str) -> list[str]:
    """A line feed marks the word's ends, so prefixes and suffixes are among them. A tab marks its shape."""
    marked = f"\n{form.lower()}\n"
    shape = _shape("".join(map(unicodedata.category, form)))
    return [*_cutter(len(marked))(marked), *marked[1:-1], f"\t{shape}", f"\t{shape[:1]}\t"]


@lru_cache(maxsize=4096)
def _shape(categories: str) -> str:
    return _REPEATS.sub("", categories.replace("L", ""))  # "Hello," is "ulPo"


@cache
def _cutter(length: int) -> Callable[[str], Sequence[str]]:
    """From a string of that length to its n-grams from two characters up, in one call."""
    spans = [slice(start, start + n) for n in range(2, LONGEST_NGRAM + 1) for start in range(length - n + 1)]
    return itemgetter(*spans) if len(spans) > 1 else lambda marked: [marked]


def _repeated(items: Iterable[str]) -> list[str]:
    return [item for item, count in Counter(items).most_common() if count > 1]
