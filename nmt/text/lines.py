"""The one line reader. It decodes strictly and splits at LF, and changes nothing else."""

import codecs
import gzip
import io
import logging
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import cast

import webencodings

from nmt.errors import UserError
from nmt.folder import replacing

log = logging.getLogger(__name__)

MAX_LINE = 1 << 20  # characters
BLOCK_BYTES = 1 << 18

# Stands where bytes did not decode, so that we can name their line. Valid text never holds a lone surrogate.
UNDECODABLE = "\udfff"
codecs.register_error("nmt.mark", lambda error: (UNDECODABLE, cast(UnicodeDecodeError, error).end))

# UTF-16 without its mark is valid UTF-8, with a NUL beside every letter.
_INTERLEAVED_NULS = re.compile(r"(?:[ -~]\x00{1,3}){4}")
# Whatever some other program may take for the end of a line.
_LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def read_lines(path: Path | None, encoding: str = "utf-8", *, strict: bool = True) -> Iterator[str]:
    """The lines of a plain or gzipped file, or of standard input for None, without their ends."""
    return chain.from_iterable(read_blocks(path, encoding, strict=strict))


def read_blocks(path: Path | None, encoding: str = "utf-8", *, strict: bool = True) -> Iterator[list[str]]:
    """Lines in lists, as they arrive: one at a time from a person typing, thousands at a time from a file.

    A byte-order mark overrides `encoding`. Bytes that do not decode are an error, after the lines before them have
    been given; with `strict=False` they become UNDECODABLE instead.
    """
    name = "standard input" if path is None else str(path)
    done = 0
    unfinished = ""
    for text in _decode(read_bytes(path, name), encoding):
        text = unfinished + text
        *lines, unfinished = text.split("\n")
        if "\r" in text:
            lines = [line.rstrip("\r") for line in lines]
        if len(text) > MAX_LINE or UNDECODABLE in text or "\0" in text:
            for index, line in enumerate([*lines, unfinished]):
                if fault := _fault(line, encoding, strict):
                    if index:
                        yield lines[:index]
                    raise UserError(f"{name}:{done + index + 1}: {fault}")
        if lines:
            done += len(lines)
            yield lines
    if not done and unfinished.count("\r") > 1:
        log.warning(f"{name} has carriage returns but no line feed, so it is one line. Save it with LF or CRLF.")
    if unfinished:
        yield [unfinished.rstrip("\r")]


def read_text(path: Path | None, encoding: str = "utf-8") -> str:
    """The whole text with LF for every line end, where lines mean nothing and may be of any length."""
    name = "standard input" if path is None else str(path)
    text = "".join(_decode(read_bytes(path, name), encoding))
    nuls = _INTERLEAVED_NULS.search(text) if "\0" in text else None
    if found := nuls or re.search(UNDECODABLE, text):
        line = text.count("\n", 0, found.start()) + 1
        raise UserError(f"{name}:{line}: {_fault(found[0], encoding, strict=True)}")
    return re.sub("\r\n?", "\n", text)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 with LF, exactly one line for each string, replacing the file only once it is whole."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{one_line(line)}\n" for line in lines)


def check_aligned(files: Mapping[str, Iterable[str]]) -> int:
    """The number of lines that files, given by name, have in common. Refused if they differ in length.

    Spare blank lines at the very end are let through, since they cannot have shifted any text.
    """
    counts = dict.fromkeys(files, 0)
    last_texts = dict.fromkeys(files, 0)  # the number of each file's last line that is not blank
    for name, lines in files.items():
        for number, line in enumerate(lines, 1):
            counts[name] = number
            if line.strip():
                last_texts[name] = number
    if len(set(counts.values())) > 1 and len(set(last_texts.values())) > 1:
        lengths = " but ".join(
            f"{name} has {count} {'line' if count == 1 else 'lines'}" for name, count in counts.items()
        )
        raise UserError(f"{lengths}. Line i of one must belong to line i of the other: find where they part.")
    return min(counts.values())


def one_line(text: str) -> str:
    """The text with a space for every character that some program would count as a line break."""
    return _LINE_BREAKS.sub(" ", text)


def undecodable(encoding: str) -> str:
    """The cause and remedy for bytes that did not decode."""
    return f"this is not {encoding} text. Save it as UTF-8, or name its encoding, as in --encoding windows-1252."


def _fault(line: str, encoding: str, strict: bool) -> str | None:
    if _INTERLEAVED_NULS.search(line):
        return "NUL bytes stand between the letters. Save it as UTF-8, or name its encoding, as in --encoding utf-16le."
    if strict and UNDECODABLE in line:
        return undecodable(encoding)
    if len(line.removesuffix("\r")) > MAX_LINE:
        return f"the line is over the limit of {MAX_LINE:,} characters. Put one sentence or paragraph on each line."
    return None


def _decode(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    try:
        decoder = webencodings.IncrementalDecoder(encoding, errors="nmt.mark")
    except LookupError:
        raise UserError(f"Unknown encoding {encoding!r}. Use a name such as utf-8, windows-1252 or utf-16le.") from None
    for index, chunk in enumerate(chunks):
        # The decoder holds back two bytes in case they begin a mark, but a person who typed them is waiting.
        is_short_first_line = index == 0 and len(chunk) < 3 and chunk.endswith(b"\n")
        yield decoder.decode(chunk, final=is_short_first_line)
    yield decoder.decode(b"", final=True)


def read_bytes(path: Path | None, name: str) -> Iterator[bytes]:
    try:
        with _open(path) as file:
            # read1 returns what is there, where read would wait for a whole block.
            while chunk := file.read1(BLOCK_BYTES):
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name}: not a whole gzip file ({error}). Copy or download it again.") from None
    except OSError as error:
        raise UserError(f"{name}: cannot be read ({error.strerror}). Check the path.") from None


def _open(path: Path | None) -> AbstractContextManager[io.BufferedIOBase]:
    if path is None:
        return nullcontext(cast(io.BufferedIOBase, sys.stdin.buffer))
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
