"""Translating a file into another: a document whole, and plain text as it is read."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from nmt import documents
from nmt.errors import UserError
from nmt.folder import replacing
from nmt.progress import bar
from nmt.text.lines import read_blocks, read_bytes
from nmt.text.marked import Marked
from nmt.translation.inference.results import NO_FLAGS, Flags

if TYPE_CHECKING:
    from nmt.translation.inference.translator import Translator

SEGMENTS_AT_ONCE = 2000  # enough to fill batches of equal length, few enough to show progress


def translate_file(
    translator: "Translator", path: Path, output: Path, format: str | None, encoding: str | None, **options: Any
) -> dict[int, Flags]:
    check_output(output, [path.stat()] if path.exists() else [])
    format = format_of(path, format, encoding)
    if format == "text":
        flagged: dict[int, Flags] = {}
        done = 0
        with writing(output) as file:
            for lines in read_blocks(path, encoding or "utf-8"):
                results = translator.flagged(lines, **options)
                file.writelines(f"{text}\n".encode() for text, _ in results)
                flagged |= {number: flags for number, (_, flags) in enumerate(results, done + 1) if flags}
                done += len(lines)
        return flagged
    document = read_document(translator, path, format, encoding)
    data, by_line = translate_document(document, lambda segments: translator.translate_marked(segments, **options))
    with writing(output) as file:
        file.write(data)
    return {line: flags for line, flags in by_line.items() if flags}


def format_of(path: Path | None, format: str | None, encoding: str | None) -> str:
    """Only a regular file is looked into: what was read of a pipe would be gone."""
    head = next(read_bytes(path, str(path)), b"") if path and path.is_file() else b""
    return documents.format_of(head, _name(path), format, encoding)


def read_document(translator: "Translator", path: Path | None, format: str, encoding: str | None) -> documents.Document:
    """None is standard input."""
    data = bytearray()
    for chunk in read_bytes(path, _name(path)):
        data += chunk
        if len(data) > documents.FORMATS[format].max_bytes:  # enough to be refused
            break
    package = translator.engine.package
    return documents.read(
        bytes(data), _name(path), format, source=package.source, target=package.target, encoding=encoding
    )


def translate_document(
    document: documents.Document, translate: Callable[[list[Marked]], list[tuple[Marked, Flags]]]
) -> tuple[bytes, dict[int, Flags]]:
    """The translated file, and the flags of each line on which a segment begins. Repeats are translated once."""
    distinct = list(dict.fromkeys(map(tuple, document.segments)))
    results: dict[tuple[object, ...], tuple[Marked, Flags]] = {}
    with bar(description="Translating", unit=" segments", total=len(distinct)) as progress:
        for first in range(0, len(distinct), SEGMENTS_AT_ONCE):
            block = distinct[first : first + SEGMENTS_AT_ONCE]
            results.update(zip(block, translate([list(segment) for segment in block]), strict=True))
            progress.update(len(block))
    translations: list[Marked] = []
    by_line: dict[int, Flags] = {}
    for line, segment in zip(document.lines, document.segments, strict=True):
        translation, flags = results[tuple(segment)]
        translations.append(translation)
        by_line[line] = by_line.get(line, NO_FLAGS) | flags
    return document.write(translations), by_line


def check_output(output: Path, inputs: Iterable[os.stat_result]) -> None:
    """Before the work is done. An input may be the output under another name."""
    if output.is_dir() or not output.parent.is_dir():
        raise UserError(f"{output}: the output cannot be written there. Name a file in a folder that exists.")
    if output.is_file() and any(os.path.samestat(output.stat(), other) for other in inputs):
        raise UserError(f"{output}: the output would overwrite the input. Give it a file of its own.")


@contextmanager
def writing(output: Path) -> Iterator[IO[bytes]]:
    """By rename, and through a link. A device or a pipe must not be replaced, and is written to."""
    is_special = output.exists() and not output.is_file()
    with nullcontext(output) if is_special else replacing(output.resolve()) as path, path.open("wb") as file:
        if output.suffix.lower() == ".gz":
            with gzip.GzipFile(output.name, "wb", fileobj=file) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file


def _name(path: Path | None) -> str:
    return str(path or "standard input")
