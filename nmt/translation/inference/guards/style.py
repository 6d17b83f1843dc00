"""Rewriting a source the way the model's corpus would have had it: its case, its tokens, its escapes."""

import re
from collections.abc import Callable

from nmt.translation.model.conventions import Conventions

_WORD = re.compile(r"(?<![\w'&;])[^\W\d_]+")  # not the s of it's, nor the inside of &quot;
_ENTITY = re.compile(r"&[a-z]+;")
_CASELESS_SCRIPT = re.compile("[\u0590-\u1dff\u3040-\ud7ff]")
_PUNCTUATION = re.compile(r"""&\#?\w+;|[,;:!?()"]|\.+(?=["') ]*$)|(?<=\w)'(?=\w)""")


class Style:
    def __init__(self, conventions: Conventions, is_known: Callable[[str], bool]) -> None:
        self._conventions = conventions
        self._is_known = is_known
        self._capitalised = {word.lower(): word for word in conventions.capitalised.split()}
        # A letter that the corpus has in one case only. For a lower-cased corpus that is all of them.
        other_case = {c.swapcase(): c for c in conventions.alphabet if c.swapcase() not in conventions.alphabet}
        escapes = {"'": "&apos;", '"': "&quot;"} if conventions.escaped else {}
        self._replacements = {ord(old): new for old, new in (other_case | escapes).items() if len(old) == 1}

    def apply(self, text: str, is_term: bool = False) -> str:
        """A term gets no capital at its start, which would make the model take it for the start of a sentence."""
        letters = _ENTITY.sub("", text) if "&" in text else text
        if (letters.isupper() or (letters.islower() and self._conventions.cased)) and not _CASELESS_SCRIPT.search(text):
            text = _WORD.sub(lambda match: self._usual_case(match[0]), text.lower())
            if self._conventions.cased and not is_term:
                text = text[0].upper() + text[1:]
        elif is_term and text == text.capitalize() and self._is_known(text.lower().split()[0]):
            text = text.lower()
        if self._conventions.tokenised:
            text = " ".join(_PUNCTUATION.sub(self._set_apart, text).split())
        return text.translate(self._replacements) if self._replacements else text

    def _usual_case(self, word: str) -> str:
        forms = (word, word.capitalize(), word.upper())
        return self._capitalised.get(word) or next(filter(self._is_known, forms), word)

    def _set_apart(self, match: re.Match[str]) -> str:
        """Much as Moses does. Text that is tokenised already stays as it is."""
        mark = match[0]
        return mark if mark[0] == "&" else self._conventions.apostrophe if mark == "'" else f" {mark} "
