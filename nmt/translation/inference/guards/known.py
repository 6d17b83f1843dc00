"""What a model knows of a language: its words and its letters."""

import unicodedata
from functools import lru_cache

from nmt.text.languages import is_written_in_latin, likely_script
from nmt.translation.model.conventions import Conventions
from nmt.translation.model.tokenizer import Vocabulary

_STRAY_SHARE = 0.1  # of an alphabet's letters; no script that a corpus really uses has fewer
_ANY_LANGUAGE = range(0x21, 0x370), range(0x1E00, 0x1F00), range(0x200C, 0x2200), range(0xFF01, 0xFF20)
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
    own = _in_script_of(language, letters)
    return alphabet - (caseless - own) if own else alphabet


def spelt_alphabet(known: KnownWords) -> set[str]:
    """The characters that a pretrained model reads as they are: Latin, marks and signs, and its source's script.

    Where the source is unknown, as for a model of many languages, that is any script.
    """
    characters = {chr(code) for codes in _ANY_LANGUAGE for code in codes}
    if not is_written_in_latin(known.language):
        others = set(map(chr, range(0x370, 0xD800)))
        characters |= _in_script_of(known.language, others) or others
    read = set(known.vocabulary.decode(known.vocabulary.encode([" ".join(sorted(characters))]))[0])

    def is_read(character: str) -> bool:
        """It does no harm that a tokenizer makes a wide comma narrow, or drops a joiner."""
        category = unicodedata.category(character)
        if category.startswith("P"):
            return character in read or read.issuperset(unicodedata.normalize("NFKC", character))
        return character in read or category == "Cf"

    return {" ", *filter(is_read, characters)}


def _in_script_of(language: str, letters: set[str]) -> set[str]:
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
