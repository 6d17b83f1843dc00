"""One spelling for what can be typed in several ways. Stored models have learnt text that was cleaned like this."""

import re
import unicodedata

from nmt.text.lines import one_line

_FOLDED = str.maketrans(
    dict.fromkeys("“”„‟«»″＂", '"')
    | dict.fromkeys("‘’‚‛‹›′ʼ´`", "'")
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys([*map(chr, range(0x20)), *map(chr, range(0x7F, 0xA0))], " ")  # control characters
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")  # soft hyphen, zero-width and direction marks
    | {"…": "...", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # in text that was copied from a terminal
_GAPS = re.compile("[ \t]{2,}|\t")


def clean_source(line: str) -> str:
    """Fold the ways of writing one text into one: accents composed, quotes straight, single plain spaces."""
    if not (line.isascii() and line.isprintable()) or "`" in line:
        line = unicodedata.normalize("NFC", _COLOUR_CODE.sub("", line).translate(_FOLDED))
    return " ".join(line.split())


def clean_target(line: str) -> str:
    """A target keeps its characters, since output must look like it. Only the gaps between words are made even."""
    if line.isprintable() and "  " not in line:
        return line.strip()
    return _GAPS.sub(" ", one_line(line).replace("\ufeff", "")).strip()
