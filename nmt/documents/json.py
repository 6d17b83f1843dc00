"""JSON string tables: flat or nested, as i18next, Chrome's extensions, FormatJS and Flutter's ARB have them."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from nmt.documents.document import Document
from nmt.documents.messages import message
from nmt.documents.segments import Translations
from nmt.documents.source import File, Source
from nmt.documents.splice import Splice

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|//.*|/\*(?s:.*?)(?:\*/|\Z)|,(?=\s*+[\]}])|[\[\]{}]')
_MESSAGE_KEYS = {"message", "defaultMessage"}
_NOTE_KEYS = {"description", "placeholders", "id", "meaning"}  # what stands beside a message, for its translator
_LANGUAGE_KEY = "@@locale"
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class _Object(list[tuple[str, Any]]):
    """All its members in order, even those with the same key."""


def read(file: File) -> Document:
    source = Source(file)
    splice = Splice(source.text)
    spans, plain = _scanned(source)
    try:
        table = json.loads(plain, object_pairs_hook=_Object, parse_int=float)
    except json.JSONDecodeError as error:
        fault = f"this is not JSON ({error.msg.removesuffix(' at')}). Mend it, or give --format text."
        raise source.error(error.pos, fault) from None
    found = []
    for (start, end), (key, text, is_message) in zip(spans, _strings(table, "", True), strict=True):
        if key == _LANGUAGE_KEY and file.target and not file.is_in_target(text):
            splice.replace(start, end, json.dumps(file.target.replace("-", "_")))
        elif is_message and not _HALF_CHARACTER.search(text):
            parts = message(text)
            found += [(source.line(start), segment) for segment in parts.segments]
            splice.edit(start, end, partial(_write, parts))
    return Document(file.data, found, lambda translations: source.encode(splice.render(translations)))


def _scanned(source: Source) -> tuple[list[tuple[int, int]], str]:
    """Where the strings stand, and the text with spaces for the comments and last commas that some editors allow."""
    spans, depth = [], 0

    def visit(token: re.Match[str]) -> str:
        nonlocal depth
        if token[0].startswith(("/", ",")):
            return " " * len(token[0])
        if token[0].startswith('"'):
            spans.append(token.span())
        else:
            depth += 1 if token[0] in "[{" else -1
            source.check_depth(token.start(), depth)
        return token[0]

    return spans, _TOKEN.sub(visit, source.text)


def _strings(value: Any, key: str, is_message: bool) -> Iterator[tuple[str, str, bool]]:
    """Every string in the file's order, keys too: the key that it is under, its text, and whether to translate it."""
    if isinstance(value, str):
        yield key, value, is_message
    elif isinstance(value, _Object):
        keys = {name for name, _ in value}
        notes = _NOTE_KEYS if keys & _MESSAGE_KEYS and keys <= _MESSAGE_KEYS | _NOTE_KEYS else set()
        for name, member in value:
            yield "", name, False
            yield from _strings(
                member, name, is_message and name not in notes and not name.startswith(("@", "$schema"))
            )
    elif isinstance(value, list):
        for member in value:
            yield from _strings(member, key, is_message)


def _write(parts: Splice, translations: Translations) -> str | None:
    text = parts.render(translations)
    return None if text == parts.text else json.dumps(text, ensure_ascii=False)
