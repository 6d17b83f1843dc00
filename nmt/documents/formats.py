"""Which format a file is in, by its name and its first bytes, and the reader for it."""

import codecs
import re
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from nmt.documents.document import Document
from nmt.documents.source import MAX_MARKDOWN, MAX_PACKED, MAX_TEXT, File, check_size
from nmt.errors import UserError
from nmt.text.languages import canonical
from nmt.text.lines import MAX_LINE
from nmt.text.marked import plain_text

HEAD = 4096  # bytes that tell a format
_WORD_FILE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


class Format(NamedTuple):
    module: str
    extensions: tuple[str, ...]
    media_type: str
    max_bytes: int = MAX_TEXT


FORMATS = {
    "text": Format("plain", (".txt",), "text/plain"),
    "html": Format("html", (".html", ".htm", ".xhtml"), "text/html"),
    "markdown": Format("markdown", (".md", ".markdown", ".mdown", ".mkd"), "text/markdown", MAX_MARKDOWN),
    "srt": Format("srt", (".srt",), "application/x-subrip"),
    "vtt": Format("vtt", (".vtt", ".webvtt"), "text/vtt"),
    "po": Format("po", (".po", ".pot"), "text/x-gettext-translation"),
    "xliff": Format("xliff", (".xlf", ".xliff"), "application/xliff+xml"),
    "json": Format("json", (".json", ".arb"), "application/json"),
    "docx": Format("docx", (".docx",), _WORD_FILE, MAX_PACKED),
}

# Translated as lines, each of these would be ruined. None is also a language's code, as .ts and .ps are.
_OTHER_EXTENSIONS = re.compile(
    r"\.(pdf|rtf|doc|docm|od[tspg]|fodt|xlsx?|pptx?|epub|zip|xml|svg|tmx|resx|ya?ml|toml|jsonl|ipynb|ass|ssa|latex"
    r"|tex|rst|adoc|mdx|php|properties|strings)"
)
_SIGNATURES = {
    rb"%PDF-\d": "a PDF",
    rb"\{\\rtf\d": "an RTF file",
    rb"%!PS-": "a PostScript file",
    rb"(?s)PK\x03\x04.{26}mimetypeapplication/vnd\.oasis": "an OpenDocument file",
    rb"PK\x03\x04": "a ZIP archive or an Office file",
    rb"\xd0\xcf\x11\xe0": "an Office file of the old kind, or one with a password",
    rb"\xde\x12\x04\x95|\x95\x04\x12\xde": "a compiled catalogue, which msgunfmt turns into PO",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
}
_CONTROL_BYTES = re.compile(rb"[\x01-\x06\x0e-\x1a]")


def read(
    data: bytes,
    name: str,
    format: str | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    encoding: str | None = None,
) -> Document:
    """`name` is for messages, and tells the format if none is given. With `target`, the result names that language.

    `encoding` overrides what the file declares, but not a byte-order mark. Whatever is wrong is a UserError.
    """
    chosen = FORMATS[format_of(data, name, format, encoding)]
    check_size(name, len(data), chosen.max_bytes)
    file = File(data, name, encoding, source and canonical(source), target and canonical(target))
    document = import_module(f"nmt.documents.{chosen.module}").read(file)
    for line, segment in zip(document.lines, document.segments, strict=True):
        if len(plain_text(segment)) > MAX_LINE:
            raise UserError(f"{name}:{line}: the paragraph is over the limit of {MAX_LINE:,} characters. Split it.")
    return document


def format_of(head: bytes, name: str, format: str | None = None, encoding: str | None = None) -> str:
    """The format of a file that begins with `head`. Text may have any extension, as in train.en, but a known one."""
    head, known = head[:HEAD], ", ".join(FORMATS)
    extension = PurePath(name.lower().removesuffix(".gz")).suffix
    by_extension = {each: key for key, value in FORMATS.items() for each in value.extensions}
    if format is None:
        chosen = by_extension.get(extension, "text")
    elif format.lower() in FORMATS:
        chosen = format.lower()
    elif f".{format.lower()}" in by_extension:
        chosen = by_extension[f".{format.lower()}"]
    else:
        raise UserError(f"There is no format {format!r}. Choose from {known}.")

    is_word_file = chosen == "docx" and head.startswith(b"PK")
    if not is_word_file and (kind := _foreign_kind(head, encoding)):
        raise UserError(f"{name}: this is {kind}, and cannot be read as {chosen}. The formats are {known}.")
    if format is None and _OTHER_EXTENSIONS.fullmatch(extension):
        raise UserError(
            f"{name}: {extension} files cannot be translated. The formats are {known}.\n"
            "Convert it to one of them, or give --format text if each line is plain text."
        )
    return chosen


def _foreign_kind(head: bytes, encoding: str | None) -> str | None:
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or "16" in (encoding or "")
    if not is_wide and b"\0" in head and len(_CONTROL_BYTES.findall(head)) > max(8, len(head) / 100):
        return "a binary file (or UTF-16 that needs --encoding utf-16le)"
    return None
