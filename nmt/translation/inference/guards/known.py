"""What a model knows of a language: its words and its letters."""

import unicodedata
from functools import lru_cache

from nmt.text.languages import likely_script
from nmt.translation.model.conventions import Conventions
from nmt.translation.model.tokenizer import Vocabulary

_STRAY_SHARE = 0.1  # of an alphabet's letters; no script that a corpus really uses has fewer
_MIXED_SCRIPTS = {"Hans": ["Han"], "Hant": ["Han"], "Jpan": ["Han", "Hira", "Kana"], "Kore": ["Hang", "Han"]}


class KnownWords:
    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self.vocabulary, self.language = vocabulary, language
        self.pieces = lru_cache(maxsize=50_000)(lambda word: len(vocabulary.encode([word])[0]))

    def is_known(self, word: str) -> bool:
        """Whether it is frequent enough to be one piece."""
        return self.pieces(word) == 1


def learnt_alphabet(conventions: Conventions, language: str) -> set[str]:
    """The characters that a model has learnt from its corpus.

    The corpus's alphabet has every letter without case, however rare, as most ideographs are. Those of a script that
    is not the language's are strays.
    """
    alphabet = {*conventions.alphabet, *conventions.alphabet.swapcase()}
    if conventions.escaped:
        alphabet |= set("'\"&;")
    letters = set(filter(str.isalpha, alphabet))
    caseless = {letter for letter in letters if unicodedata.category(letter) == "Lo"}
    if len(caseless) < _STRAY_SHARE * len(letters):  # this spares most models the time to look up their language
        return alphabet - caseless
    own = in_script_of(language, letters)
    return alphabet - (caseless - own) if own else alphabet


def in_script_of(language: str, letters: set[str]) -> set[str]:
    """Those of the letters that the language is written in. None if it is unknown."""
    import regex

    script = likely_script(language)
    if script is None:
        return set()
    classes = "".join(rf"\p{{Script_Extensions={name}}}" for name in _MIXED_SCRIPTS.get(script, [script]))
    try:
        return set(regex.findall(f"[{classes}]", "".join(letters)))
    except regex.error:  # ISO 15924 has more scripts than Unicode
        return set()
