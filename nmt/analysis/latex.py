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
    "\N{MODIFIER LETTER TURNED COMMA}": r"\textquoteleft{}",
    "\N{MODIFIER LETTER APOSTROPHE}": r"\textquoteright{}",
}
# Each puts a mark on what is at @, whose letter is #. Those above go on first, or TeX misplaces them.
ABOVE = {
    mark: f"\\{command}{{@}}"
    for mark, command in zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "`'^~=u.\"rHv", strict=True
    )
} | {"\N{COMBINING HOOK ABOVE}": r"{\accent39 @}"}  # T1 fonts have no hook or horn, so an apostrophe stands for them
MARKS = ABOVE | {
    "\N{COMBINING DOT BELOW}": r"\d{@}",
    "\N{COMBINING COMMA BELOW}": r"\textcommabelow{@}",
    "\N{COMBINING CEDILLA}": r"\c{@}",
    "\N{COMBINING OGONEK}": r"\k{@}",
    "\N{COMBINING MACRON BELOW}": r"\b{@}",
    "\N{COMBINING HORN}": r"@\kern-.17em\raisebox{\dimexpr\fontcharht\font`#-1.25ex}{\textquoteright}\kern-.08em{}",
}
# What pdflatex can set directly in a T1 font: Latin-1, most of Latin Extended-A, and common punctuation.
NATIVE = re.compile("(?![ĦħĸĿŀŉŦŧſ])[ -~¡-ſ\u2013\u2014\u2018-\u201a\u201c-\u201e†‡•…€→]")
CHARACTER = re.compile(".[\u0300-\u036f]*")  # with its marks
LATIN_NAME = re.compile(r"LATIN \w+ LETTER (?:\w+ )*?([A-Z]|SCHWA)(?: WITH .*| BAR)?")


def escape(text: object) -> str:
    """What pdflatex has no glyph for is shown by its plain letter or its code point, with a warning."""
    latex = "".join(_exact(character) or _stand_in(character) for character in _characters(str(text)))
    return re.sub(r"([-,])(?=\1)", r"\1{}", latex)  # "--" and ",," are ligatures


def can_set(text: str) -> bool:
    return all(map(_exact, _characters(text)))


def _characters(text: str) -> list[str]:
    words = re.sub(r"\s+", " ", unicodedata.normalize("NFC", text))
    words = re.sub(r"(?<=[^\W\d_])'(?=[^\W\d_])", "’", words)  # an apostrophe, where a straight one would look wrong
    return CHARACTER.findall(words)


def _exact(character: str) -> str | None:
    if character in COMMANDS:
        return COMMANDS[character]
    if NATIVE.fullmatch(character):
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isalpha() and NATIVE.match(letter) and set(marks) <= MARKS.keys()):
        return None
    latex = rf"\{letter}" if letter in "ij" and ABOVE.keys() & marks else letter  # without its dot
    for mark in sorted(marks, key=lambda mark: mark not in ABOVE):
        latex = MARKS[mark].replace("#", letter).replace("@", latex)
    return latex


@cache  # one warning for each
def _stand_in(character: str) -> str:
    if latin := LATIN_NAME.fullmatch(unicodedata.name(character[0], "")):
        letter = latin[1].replace("SCHWA", "E")
        shown = letter if character.isupper() else letter.lower()
    else:
        shown = "".join(f"[U+{ord(each):04X}]" for each in character)
    log.warning("pdflatex cannot set %r; it is shown as %s.", character, shown)
    return escape(shown)
