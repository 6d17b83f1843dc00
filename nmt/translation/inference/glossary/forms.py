"""Words and their forms: the plurals by which a source term is found, and the endings that a target term may take."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from nmt.text.languages import bare_language
from nmt.translation.inference.glossary.plurals import IRREGULAR, is_plural, plural, with_umlaut
from nmt.translation.inference.guards.spans import WORD_CHARACTER

# A word, or any other single character, so that scripts without spaces match anywhere. A hyphen counts as a space.
TOKEN = re.compile(rf"{WORD_CHARACTER}+|[ァ-ヺー]+|(?!(?<=\w)-\w)\S")

_SINGULARS = {many: one for one, many in IRREGULAR.items()}
_PLURAL_ENDINGS = [("ies", "y"), ("ves", "f"), ("ves", "fe"), ("ses", "sis"), ("men", "man")]
_NO_PLURALS = {"news", "does", "its", "his", "has", "was", "yes", "goods", "means", "as", "is", "us"}
_TAKES_ES = ("s", "x", "z", "ch", "sh", "o")

_ONLY_ADD_ENDINGS = {"de", "en", "nl", "sv", "da", "no", "nb", "af"}  # to a singular; others replace its ending
_COMPOUNDING = {"de", "nl", "sv", "da", "no", "nb", "af", "fi", "et", "hu", "is"}
_LONG_ENDINGS = {"fi", "et", "hu", "tr", "eu", "ta"}
_ONLY_PLURALS = {"es", "fr", "it", "pt"}  # their stemmers would find casa in caso
# Articles and the like, joined to a word's start.
_CLITICS = {
    "ar": "[وف]?(?:[بك]?ال|لل|[بلك])?",
    "he": "[וש]?[בלכמה]?",
}
_LONGEST_CLITICS = 4
_RUSSIAN_CASE = re.compile("[ауеыи]|о[мв]|а(?:м|ми|х)").fullmatch  # the stemmer cuts канал shorter than канале
_SHORTEST_PART = 4  # letters on either side of a compound's seam; shorter parts are mostly prefixes
_GERMAN_ARTICLES = ["der", "die", "das", "den", "dem", "des"]
_GERMAN_PARTICLE = re.compile(
    "a[bmn]|auf|aus|bei|bis|für|i[mn]|mit|nach|seit|um|vo[mnr]|zu[mr]?|und|oder|als|wie|über|unter"
).fullmatch
_GERMAN_NOUN = re.compile("(?:e?[ns]?|er|ern|nen|se[ns]?|in|innen)").fullmatch
_GERMAN_OTHER = re.compile("e[mnrs]?|[mnrs]|e?s?t|e?te[nt]?").fullmatch


@cache
def forms_of(language: str) -> "Forms":
    return Forms(bare_language(language))


class Forms:
    def __init__(self, language: str) -> None:
        self.language = language
        self.replaces_endings = language not in _ONLY_ADD_ENDINGS
        self.compounds = language in _COMPOUNDING
        self.longest_ending = 6 if language in _LONG_ENDINGS else 3
        self.clitics = re.compile(_CLITICS[language]) if language in _CLITICS else None
        self._stem = _stemmer(language)
        self.key = lru_cache(maxsize=100_000)(self._key)
        self.roots = lru_cache(maxsize=10_000)(self._roots)

    def _key(self, word: str) -> str:
        """The same for all forms of a word, and for few other words."""
        word = word.lower()
        if self.language == "en":
            return _SINGULARS.get(word, word).rstrip("seiy").replace("v", "f").replace("men", "man") or word
        return self._stem(word) if self._stem else word

    def is_source_form(self, word: str, term: str) -> bool:
        """Both are in lower case. In English, only a plural is: a stemmer would find universe in university."""
        if self.language in _ONLY_PLURALS:
            return word == term or is_plural(word, term, self.language)
        if word == term or self.language != "en":
            return self.key(word) == self.key(term) and -1 <= len(word) - len(term) <= self.longest_ending
        if word in _NO_PLURALS:
            return False
        if word == f"{term}s" or _SINGULARS.get(word) == term or (word == f"{term}es" and term.endswith(_TAKES_ES)):
            return True
        return any(word.endswith(new) and word.removesuffix(new) + old == term for new, old in _PLURAL_ENDINGS)

    def _roots(self, term: str, changes: bool) -> list[str]:
        """What a form of a target word begins with: the word itself or, if it `changes`, also its stem or plural."""
        roots = [term]
        if changes and self.language == "de" and term in _GERMAN_ARTICLES:
            roots += _GERMAN_ARTICLES
        elif changes and self.language == "de" and term[0].isupper():
            roots += [with_umlaut(term), plural(term, "de")]
        elif changes and self.language == "de":
            roots.append(term if _GERMAN_PARTICLE(term) else re.sub("(?<=...)e[mnrs]?$", "", term))
        elif changes:
            stem = self._stem(term.lower()) if self._stem else term[:-1]
            roots += [term[: max(len(stem), len(term) - 2, 3)].removesuffix("y") or term, plural(term, self.language)]
        return [root for root in dict.fromkeys(roots) if root == term or not root.startswith(term)]

    def is_target_form(self, word: str, term: str, changes: bool) -> bool:
        if self.language == "ru":
            word, term = word.replace("ё", "е"), term.replace("ё", "е")
            if word.startswith(term) and _RUSSIAN_CASE(word, len(term)):
                return True
        starts = (
            [at for at in range(_LONGEST_CLITICS + 1) if self.clitics.fullmatch(word, 0, at)] if self.clitics else [0]
        )
        return any(self._is_inflected(word[start:], term, changes) for start in starts)

    def _is_inflected(self, word: str, term: str, changes: bool) -> bool:
        may_be_plural = self.language == "en" or (changes and self.language != "de")  # Chinese shows none
        if word == term or (may_be_plural and word == plural(term, self.language)):
            return True
        endings = [word[len(root) :] for root in self.roots(term, changes) if word.startswith(root)]
        if not endings or not is_letter(term[-1]):
            return False
        if self.language == "de" and (term in _GERMAN_ARTICLES or _GERMAN_PARTICLE(term)):
            return "" in endings
        if self.language == "de":
            return any(map(_GERMAN_OTHER if term[0].islower() else _GERMAN_NOUN, endings))
        is_related = not self._stem or self._stem(word.lower()) == self._stem(term.lower())
        return is_related and len(word) - len(term) <= self.longest_ending

    def is_in_compound(self, word: str, term: str, first: bool, last: bool) -> bool:
        """Whether the term is the `first` part of the word, or its `last`, where those are allowed."""
        if not self.compounds or len(term) < _SHORTEST_PART:
            return False
        if first and word.startswith(term) and len(word) - len(term) >= _SHORTEST_PART:
            return True
        seam = word.rfind(term.lower())
        return last and seam >= _SHORTEST_PART and self.is_target_form(term + word[seam + len(term) :], term, False)


def is_letter(character: str) -> bool:
    """A vowel sign is one too."""
    return unicodedata.category(character)[0] in "LM"


def _stemmer(language: str) -> Callable[[str], str] | None:
    import Stemmer

    try:
        stemmer = Stemmer.Stemmer("no" if language == "nb" else language)
    except KeyError:
        return None
    return stemmer.stemWord
