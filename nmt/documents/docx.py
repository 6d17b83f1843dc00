"""Word's DOCX: a ZIP archive of parts. Those that hold paragraphs are edited, and every other is copied."""

import io
import zipfile
import zlib
from copy import copy

from nmt.documents import xml
from nmt.documents.document import Document
from nmt.documents.docx_paragraphs import Paragraphs
from nmt.documents.segments import Translations
from nmt.documents.source import MAX_PACKED, MAX_TEXT, File, check_size
from nmt.errors import UserError

MAX_PARTS = 10_000
_TYPES = "[Content_Types].xml"
_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml."
_KINDS = ["document.main", "template.main", "footnotes", "endnotes", "header", "footer", "comments"]


def read(file: File) -> Document:
    parts = _unpacked(file)
    contents = {info.filename.lower(): data for info, data in parts}  # names of parts have no case
    names = _parts_with_text(file, contents)
    check_size(file.name, sum(len(contents[name]) for name in names), MAX_TEXT, "its text, unpacked,")
    edited, found, done = {}, [], 0
    for name in names:
        edited[name] = paragraphs = Paragraphs(File(contents[name], f"{file.name}: {name}", target=file.target))
        found += [(done + number, segment) for number, segment in paragraphs.found]
        done += paragraphs.count

    def render(translations: Translations) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for info, data in parts:
                part = edited.get(info.filename.lower())
                archive.writestr(copy(info), part.render(translations) if part else data)
        return packed.getvalue()

    return Document(file.data, found, render)


def _unpacked(file: File) -> list[tuple[zipfile.ZipInfo, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            infos = archive.infolist()
            check_size(file.name, sum(info.file_size for info in infos), MAX_PACKED, "its unpacked size")
            if len(infos) > MAX_PARTS:
                raise UserError(f"{file.name}: it is over the limit of {MAX_PARTS:,} parts. Split it.")
            if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in infos):
                raise zipfile.BadZipFile("it is not packed as Word packs")
            # With a size, no more is unpacked than the archive admits to. The byte more makes it check the sum.
            return [(info, archive.open(info).read(info.file_size + 1)) for info in infos]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise UserError(f"{file.name}: not a whole DOCX file ({error}). Save it again from Word as .docx.") from None


def _parts_with_text(file: File, contents: dict[str, bytes]) -> list[str]:
    """The main part first."""
    listing = contents.get(_TYPES.lower(), b"<Types/>")
    check_size(file.name, len(listing), MAX_TEXT, _TYPES)
    _, types = xml.parse(File(listing, f"{file.name}: {_TYPES}"))
    by_type: dict[str, list[str]] = {}
    for entry in types.children:
        if entry.local_name == "Override":
            name = entry.attributes.get("PartName", "").lower().removeprefix("/")
        else:  # the Open XML SDK makes the main part's type the default for .xml
            name = "word/document.xml"
        if name in contents:
            by_type.setdefault(entry.attributes.get("ContentType", ""), []).append(name)
    if not any(f"{_WORD}{kind}+xml" in by_type for kind in _KINDS[:2]):
        raise UserError(f"{file.name}: there is no Word document in this archive. Save it from Word as .docx.")
    return list(dict.fromkeys(name for kind in _KINDS for name in by_type.get(f"{_WORD}{kind}+xml", [])))
