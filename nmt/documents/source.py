"""A file as it was handed in, its decoded text, and the limits on both."""

import codecs
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import webencodings

from nmt.errors import UserError
from nmt.text.languages import best_matches, likely_script, same_language
from nmt.text.lines import undecodable

MAX_TEXT = 32 << 20  # bytes of a text format, or of a DOCX's parts with text
MAX_MARKDOWN = 8 << 20  # its parser gives all that it finds at once
MAX_PACKED = 256 << 20  # bytes of a DOCX, packed or unpacked
MAX_DEPTH = 200  # elements within elements

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class File(NamedTuple):
    data: bytes
    name: str
    encoding: str | None = None  # what the user says that it is
    source: str | None = None
    target: str | None = None

    def is_in_target(self, language: str) -> bool:
        """Whether a language that the file names needs no change: de-AT stays for de, but zh-TW not for zh-Hans."""
        if not self.target or best_matches(language, [self.target]):
            return True
        return same_language(language, self.target) and likely_script(language) == likely_script(self.target)


class Source:
    """The text, with its line ends as they are. A byte-order mark overrides the user, and the user the file."""

    def __init__(self, file: File, declared: str | None = None) -> None:
        self.name = file.name
        self.mark = next((mark for mark in _MARKS if file.data.startswith(mark)), b"")
        label = file.encoding or declared or "utf-8"
        self.codec = codecs.lookup(_MARKS[self.mark]) if self.mark else self._codec(label)
        data = file.data[len(self.mark) :]
        try:
            self.text: str = self.codec.decode(data)[0]
        except UnicodeDecodeError as error:
            self.text = self.codec.decode(data[: error.start], "replace")[0]
            raise self.error(len(self.text), undecodable(self.codec.name if self.mark else label)) from None
        if "\0" in self.text:
            remedy = "Save it as UTF-8, or name its encoding, as in --encoding utf-16le."
            raise self.error(self.text.index("\0"), f"there are NUL bytes in the text. {remedy}")
        first_end = re.search("\r\n?|\n", self.text)
        self.newline = first_end[0] if first_end else "\n"

    def line(self, position: int) -> int:
        return bisect_left(self._line_ends, position) + 1

    def error(self, position: int, fault: str) -> UserError:
        return UserError(f"{self.name}:{self.line(position)}: {fault}")

    def other_language(self, position: int, language: str, target: str | None) -> UserError:
        fault = f"its translations are in {language}, and the new ones would be in {target}."
        return self.error(position, f"{fault} Give --target {language}, or translate the empty template.")

    def check_depth(self, position: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(position, f"this is nested over the limit of {MAX_DEPTH} deep. Close what was left open.")

    def encode(self, text: str) -> bytes:
        """For formats that cannot escape a character: UTF-8, unless a byte-order mark says otherwise."""
        return self.mark + self.codec.encode(text)[0] if self.mark else text.encode()

    def encode_markup(self, text: str) -> bytes:
        """For HTML and XML: in the encoding that it came in, with references for the characters that this lacks."""
        return self.mark + self.codec.encode(text, "xmlcharrefreplace")[0]

    @cached_property
    def _line_ends(self) -> array:
        return array("q", (found.end() - 1 for found in re.finditer("\r\n?|\n", self.text)))

    def _codec(self, label: str) -> codecs.CodecInfo:
        encoding = webencodings.lookup(label)
        if encoding is None or encoding.name == "replacement":
            raise UserError(f"{self.name}: unknown encoding {label!r}. Name one, as in --encoding windows-1252.")
        return encoding.codec_info


def check_size(name: str, size: int, limit: int, what: str = "it") -> None:
    if size > limit:
        raise UserError(f"{name}: {what} is over the limit of {limit >> 20} MB. Split it into smaller files.")


def positions(utf8: bytes) -> Callable[[int], int]:
    """From a parser's offset in bytes to the position in the text."""
    continuations = array("q", (found.start() for found in re.finditer(rb"[\x80-\xbf]", utf8)))
    return lambda offset: offset - bisect_left(continuations, offset)
