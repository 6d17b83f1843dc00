"""Any text as LaTeX source that prints that text and does nothing else."""

import logging
import re
import unicodedata
from functools import cache

log = logging.getLogger(__name__)

COMMANDS = {
    **{special: "\\" + special for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    # After \\ or \item, a bare bracket or star would be read as an argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\N{MINUS SIGN}": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328",
        "`'^~=u.\"rHvdck",
        strict=True,
    )
)
# What pdflatex can set directly in a T1 font: Latin-1, most of Latin Extended-A, and common punctuation.
NATIVE = re.compile("(?![ĦħĸĿŀŉŦŧſ])[ -~¡-ſ\u2013\u2014\u2018-\u201a\u201c-\u201e†‡•…€→]")


def escape(text: object) -> str:
    """A character that pdflatex has no glyph for is shown by its code point, with a warning."""
    words = re.sub(r"\s+", " ", unicodedata.normalize("NFC", str(text)))
    words = re.sub(r"(?<=[^\W\d_])'(?=[^\W\d_])", "’", words)  # an apostrophe, where a straight one would look wrong
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(map(_character, words)))  # "--" and ",," are ligatures


@cache  # one warning for each
def _character(character: str) -> str:
    if character in COMMANDS:
        return COMMANDS[character]
    if NATIVE.match(character):
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and all(mark in ACCENTS for mark in marks):
        for mark in marks:
            letter = f"\\{ACCENTS[mark]}{{{letter}}}"
        return letter
    log.warning("pdflatex cannot set %r; it is shown as U+%04X.", character, ord(character))
    return f"{{[}}U+{ord(character):04X}{{]}}"
