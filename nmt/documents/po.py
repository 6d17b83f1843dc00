"""gettext's PO and POT files. Empty translations are filled and marked fuzzy; those that are there stay."""

import codecs
import gettext
import logging
import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from nmt.documents.catalogue import Entry, decoded, entries, header_fields, quoted
from nmt.documents.document import Document
from nmt.documents.messages import message
from nmt.documents.segments import Translations
from nmt.documents.source import File, Source
from nmt.documents.splice import Splice
from nmt.text.languages import bare_language

log = logging.getLogger(__name__)

MAX_FORMS = 10
_ENGLISH_PLURALS = "nplurals=2; plural=(n != 1);"
_GETTEXT_NAMES = {"zh-Hans": "zh_CN", "zh-Hant": "zh_TW"}
_PRINTF = re.compile(r"%(\d+\$|\(\w+\))?[-+ #0'I]*[\d*.$]*(?:<\w+>|[hlLqjzt]*.?)")
_BRACES = re.compile(r"(\{[^{}]*\}|[{}])")
_DIRECTIVES = {
    **{f"{name}-format": _PRINTF for name in ("c", "objc", "python", "php", "perl", "javascript", "awk", "ruby", "go")},
    **{f"{name}-format": _BRACES for name in ("python-brace", "perl-brace", "csharp", "java", "rust")},
    "sh-format": re.compile(r"(\$\{?\w*)"),
}


class Plurals(NamedTuple):
    rule: str
    forms: int
    singular: int  # the form for one thing
    plural: int  # the form for many
    is_singular_rare: bool  # as in English, where its text need not have the number; in Russian it serves 21 too

    @classmethod
    def parse(cls, rule: str) -> "Plurals | None":
        """None for a template's blank rule."""
        found = re.match(r"\s*nplurals\s*=\s*(\d\d?)\s*;\s*plural\s*=([^;]+)", rule)
        with suppress(ValueError, ArithmeticError):
            if found and 0 < int(found[1]) <= MAX_FORMS:
                forms = list(map(gettext.c2py(found[2]), range(200)))
                return cls(rule, int(found[1]), forms[1], forms[5], forms[1] not in forms[2:])
        return None

    @classmethod
    def of(cls, language: str | None) -> "Plurals":
        for name in (language.replace("-", "_"), bare_language(language)) if language else ():
            with suppress(UnknownLocaleError, ValueError):
                if plurals := cls.parse(get_plural(name).plural_forms):
                    return plurals
        return cls(_ENGLISH_PLURALS, 2, 0, 1, True)


def read(file: File) -> Document:
    source = decoded(file)
    splice = Splice(source.text)
    found = entries(source)
    header = next((entry for entry in found if entry.is_header), None)
    messages = [entry for entry in found if not entry.is_header]
    plurals = _follow_target(file, source, splice, header, any(any(entry.translations) for entry in messages))
    segments = []
    for entry in messages:
        if entry.originals[0] and not all(entry.translations):
            originals = [message(text) for text in entry.originals]
            segments += [(source.line(entry.position), segment) for each in originals for segment in each.segments]
            splice.edit(*entry.translations_at, partial(_write, source, entry, originals, plurals))
            _mark_fuzzy(source, splice, entry)
    mark = source.mark if source.mark == codecs.BOM_UTF8 else b""
    return Document(file.data, segments, lambda translations: mark + splice.render(translations).encode())


def _follow_target(file: File, source: Source, splice: Splice, header: Entry | None, has_translations: bool) -> Plurals:
    """Make the header name the target, its plurals and UTF-8."""
    text = header.translations[0] if header else ""
    fields = header_fields(text)
    language = fields.get("Language", "").partition("@")[0]
    is_other = bool(language) and not file.is_in_target(language)
    if header and is_other and has_translations:
        raise source.other_language(header.position, language, file.target)
    own_plurals = Plurals.parse(fields.get("Plural-Forms", ""))
    is_template = file.target and not has_translations and (is_other or not language)
    plurals = own_plurals if own_plurals and not is_template else Plurals.of(file.target or language)

    wanted = {"Plural-Forms": plurals.rule}
    if file.target and (is_other or not language):
        wanted["Language"] = _GETTEXT_NAMES.get(file.target, file.target.replace("-", "_"))
    if not fields.get("Content-Type", "").lower().endswith("utf-8"):
        wanted["Content-Type"] = "text/plain; charset=UTF-8"
    new = text if text.endswith("\n") or not text else f"{text}\n"
    for name, value in wanted.items():
        if name not in fields:
            new += f"{name}: {value}\n"
        elif value != fields[name]:
            new = re.sub(f"(?m)^{name}:.*", f"{name}: {value}".replace("\\", ""), new)
    if header is None:
        splice.replace(0, 0, source.newline.join(['msgid ""', quoted("msgstr", new, source.newline), "", ""]))
    elif new != text:
        splice.replace(*header.translations_at, quoted("msgstr", new, source.newline))
    return plurals


def _mark_fuzzy(source: Source, splice: Splice, entry: Entry) -> None:
    if entry.flags_at is None:
        splice.replace(entry.start or 0, entry.start or 0, f"#, fuzzy{source.newline}")
    elif "fuzzy" not in entry.flags:
        splice.replace(entry.flags_at, entry.flags_at, " fuzzy,")


def _write(source: Source, entry: Entry, originals: list[Splice], plurals: Plurals, translations: Translations) -> str:
    texts = []
    for original in originals:
        text = original.render(translations)
        if _directives(entry, text) != _directives(entry, original.text):  # the program could crash on it
            log.warning(f"{source.name}:{source.line(entry.position)}: copied, as the translation changed a directive.")
            text = original.text
        texts.append(text)
    if len(texts) == 1:
        return quoted("msgstr", texts[0], source.newline)

    forms = [texts[1]] * plurals.forms
    has_number = _directives(entry, texts[0]) == _directives(entry, texts[1])
    if 1 < plurals.forms > plurals.singular and (plurals.is_singular_rare or has_number):
        forms[plurals.singular] = texts[0]
    existing = dict(enumerate(entry.translations))
    lines = [
        quoted(f"msgstr[{index}]", existing.get(index) or text, source.newline) for index, text in enumerate(forms)
    ]
    return source.newline.join(lines)


def _directives(entry: Entry, text: str) -> list[str]:
    """Those without a name or a number in their order, and then the others."""
    found = [each for flag in entry.flags if flag in _DIRECTIVES for each in _DIRECTIVES[flag].finditer(text)]
    return [each[0] for each in found if not each[1] and each[0] != "%%"] + sorted(each[0] for each in found if each[1])
