"""A glossary, and where a text has its terms."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from nmt.errors import UserError
from nmt.text.cleaning import clean_source, clean_target
from nmt.translation.inference.glossary.forms import TOKEN, Forms, forms_of

log = logging.getLogger(__name__)


class Match(NamedTuple):
    start: int
    end: int
    targets: tuple[str, ...]  # any will do, and the first is asked for
    inflected: bool = False  # the text has a plural or another form
    kept: bool = False  # it is never translated, and so takes no ending
    capital_is_idle: bool = False  # the glossary has one where the text has none, so the target's may be idle too


class _Term(NamedTuple):
    words: list[str]
    targets: tuple[str | None, ...]


class Glossary:
    """Terms and their translations. None is for a word that is never translated.

    Given as pairs, a term may come several times, and then any of its translations will do.
    """

    def __init__(self, terms: Mapping[str, str | None] | Iterable[tuple[str, str | None]]) -> None:
        self.terms: dict[str, tuple[str | None, ...]] = {}
        for given, translation in terms.items() if isinstance(terms, Mapping) else terms:
            if not isinstance(given, str) or not isinstance(translation, str | None):
                raise UserError(f"A glossary's terms are text, and so are their translations or None: {given!r}.")
            if not (term := clean_source(given)):
                raise UserError(f"The glossary's term for {translation!r} is empty. Fill it in, or leave it out.")
            target = clean_target(translation) if translation and clean_source(translation) else None
            if target not in (known := self.terms.get(term, ())):
                self.terms[term] = (*known, target)
        self._indexes: dict[str, _Index] = {}

    @classmethod
    def load(cls, path: Path | str, source: str, target: str, encoding: str = "utf-8") -> Self:
        """From a table. If its header names the languages, it may have more than two, in any order."""
        from nmt.translation.inference.glossary.reading import read_entries

        glossary = cls(read_entries(Path(path), source, target, encoding))
        if kept := [term for term, targets in glossary.terms.items() if None in targets]:
            log.info(f"{path}: {len(kept):,} of its {len(glossary):,} terms are never translated, such as {kept[0]!r}.")
        if several := [term for term, targets in glossary.terms.items() if len(targets) > 1]:
            log.warning(
                f"{path}: {several[0]!r} has several translations ({len(several):,} of the terms do). "
                "Any is accepted, and the first is used where the model writes none."
            )
        return glossary

    def __len__(self) -> int:
        return len(self.terms)

    def find(self, text: str, language: str) -> list[Match]:
        """The terms in a cleaned text, in order. Of those that overlap, the longest wins."""
        if language not in self._indexes:
            self._indexes[language] = _Index(self.terms, forms_of(language))
        return self._indexes[language].find(text)

    def __reduce__(self) -> tuple[object, ...]:
        """Workers are sent it with every job, and index it only the first time."""
        return _received, (self._packed,)

    @cached_property
    def _packed(self) -> str:
        return json.dumps([(term, target) for term, targets in self.terms.items() for target in targets])


@lru_cache(maxsize=8)
def _received(packed: str) -> Glossary:
    return Glossary(json.loads(packed))


class _Index:
    def __init__(self, terms: Mapping[str, tuple[str | None, ...]], forms: Forms) -> None:
        self._forms = forms
        self._terms: dict[tuple[str, ...], list[_Term]] = {}  # by the keys of their words
        self._lengths: dict[str, set[int]] = {}  # in words, of the terms that begin with a key
        for term, targets in terms.items():
            words = TOKEN.findall(term)
            keys = tuple(map(forms.key, words))
            self._terms.setdefault(keys, []).append(_Term(words, targets))
            self._lengths.setdefault(keys[0], set()).add(len(keys))
        # Some lists give every term a capital. In others, a capital tells Turkey from turkey.
        translated = [term for term, targets in terms.items() if targets[0] not in (None, term)]
        self._capitals_tell = 2 * sum(term[0].isupper() for term in translated) <= len(translated)

    def find(self, text: str) -> list[Match]:
        keys = list(map(self._forms.key, TOKEN.findall(text)))
        if self._lengths.keys().isdisjoint(keys):
            return []
        found: list[Match] = []
        taken: set[int] = set()
        for match in sorted(self._all(text, keys), key=lambda each: (each.start - each.end, each.start)):
            if taken.isdisjoint(place := range(match.start, match.end)):
                taken.update(place)
                found.append(match)
        return sorted(found)

    def _all(self, text: str, keys: list[str]) -> Iterator[Match]:
        tokens = list(TOKEN.finditer(text))
        for first, key in enumerate(keys):
            for length in self._lengths.get(key, ()):
                terms = self._terms.get(tuple(keys[first : first + length]))
                if terms and first + length <= len(keys):
                    start, end = tokens[first].start(), tokens[first + length - 1].end()
                    if not text.startswith("'t", end) and (match := self._best(text, start, end, terms)):  # can't
                        yield match

    def _best(self, text: str, start: int, end: int, terms: list[_Term]) -> Match | None:
        """The text's own form comes before a plural of another, and its own capitals before others."""
        written = text[start:end]
        words = TOKEN.findall(written)
        fitting = [term for term in terms if self._fits(words, term, text.isupper())]
        if not fitting:
            return None

        def is_inflected(term: _Term) -> bool:
            return any(word.lower() != own.lower() for word, own in zip(words, term.words, strict=True))

        term = min(fitting, key=lambda each: (is_inflected(each), each.words != words))
        targets = tuple(target or written for target in term.targets)
        capital_is_idle = term.words[0][0].isupper() and written[0].islower()
        return Match(start, end, targets, is_inflected(term), term.targets == (None,), capital_is_idle)

    def _fits(self, words: list[str], term: _Term, shouted: bool) -> bool:
        capitals_tell = self._capitals_tell or term.targets[0] in (None, " ".join(term.words))
        for word, own in zip(words, term.words, strict=True):
            if not self._forms.is_source_form(word.lower(), own.lower()):
                return False
            is_name = own[0].isupper() and capitals_tell
            is_acronym = len(own) > 1 and own.isupper()
            if (is_name and word[0].islower()) or (is_acronym and not word.startswith(own)):
                return False
            if own.islower() and word.isupper() and len(word) in (2, 3) and not shouted:  # IT, US and WHO
                return False
        return True
