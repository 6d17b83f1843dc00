"""The finished translations in a PO, MO or XLIFF file, as pairs of plain text."""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from babel.messages.mofile import read_mo

from nmt.documents import catalogue, xliff, xml
from nmt.documents.messages import accelerator
from nmt.documents.po import Plurals
from nmt.documents.source import File
from nmt.errors import UserError

_UNFINISHED = ("new", "initial", "needs-", "nmt:needs-")  # how such states begin in XLIFF


class Pair(NamedTuple):
    line: int  # in an MO file, its message's number
    texts: tuple[str, str]  # the original and its translation
    languages: tuple[str, str]  # empty where the file does not say


def in_po(file: File) -> Iterator[Pair]:
    source = catalogue.decoded(file)
    entries = catalogue.entries(source)
    header = catalogue.header_fields(next((entry.translations[0] for entry in entries if entry.is_header), ""))
    languages = header.get("X-Source-Language", ""), header.get("Language", "").partition("@")[0]
    plurals = Plurals.parse(header.get("Plural-Forms", "")) or Plurals.of(None)
    for entry in entries:
        if "fuzzy" not in entry.flags:
            for texts in _forms(entry.originals, entry.translations, plurals):
                yield Pair(source.line(entry.position), texts, languages)


def in_mo(file: File) -> Iterator[Pair]:
    try:
        compiled = read_mo(io.BytesIO(file.data))
    except (OSError, ValueError, LookupError, AssertionError, struct.error):
        raise UserError(f"{file.name}: not a whole MO file. Compile it again, or give its PO file.") from None
    languages = "", (compiled.locale_identifier or "").partition("@")[0]
    plurals = Plurals.parse(compiled.plural_forms) or Plurals.of(None)
    for number, message in enumerate(compiled):
        sides = ([side] if isinstance(side, str) else side or [] for side in (message.id, message.string))
        for texts in _forms(next(sides), next(sides), plurals):
            yield Pair(number, texts, languages)


def in_xliff(file: File) -> Iterator[Pair]:
    source, root = xml.parse(file)
    for unit in xliff.units(source, root):
        states = unit.state, unit.element.attributes.get("subState", "")
        if unit.target and unit.is_translated and not any(state.startswith(_UNFINISHED) for state in states):
            first, second = (unit.languages.attributes.get(key, "") for key in unit.language_keys)
            texts = xliff.words(unit.source), xliff.words(unit.target)
            yield Pair(source.line(unit.element.start), texts, (first, second))


def _forms(originals: Sequence[str], translations: Sequence[str], plurals: Plurals) -> Iterator[tuple[str, str]]:
    """The singular and the plural with their translations. A language with one form has only the plural."""
    forms = dict(zip([plurals.singular, plurals.plural] if len(originals) > 1 else [0], originals, strict=False))
    for form, original in forms.items():
        translation = translations[form] if form < len(translations) else ""
        if key := accelerator(original):  # a model never sees these
            original, translation = original.replace(key[0], "", 1), translation.replace(key[0], "", 1)
        if original.strip() and translation.strip():
            yield " ".join(original.split()), " ".join(translation.split())
