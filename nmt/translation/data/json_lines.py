"""A corpus as JSON Lines: an object a line, whose keys are read as a table's headings are."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from nmt.errors import UserError
from nmt.text.headers import Header
from nmt.text.lines import UNDECODABLE, read_lines
from nmt.text.sides import USUAL, fill_direction
from nmt.translation.data.corpus import OneFile, Row

_SAMPLE = 200  # objects from which the keys are told
_SURROGATE = re.compile("[\ud800-\udfff]")  # half a character, which JSON can spell and UTF-8 cannot
_EXAMPLE = 'Write one object a line, as in {"en": "A dog.", "de": "Ein Hund."}'


class JsonLines(OneFile):
    @staticmethod
    def direction(path: Path, source: str | None, target: str | None) -> tuple[str, str]:
        try:
            _, header = _keys(path, "utf-8", source, target)
        except UserError:  # said again when the file is read, if it is still so in the user's encoding
            return fill_direction(USUAL, source, target)
        return header.direction(source, target)

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]:
        keys, header = _keys(self.path, encoding, self.source, self.target)
        source, target = (keys[column] for column in header.columns(self.source, self.target))
        for line, record in _records(self.path, encoding, strict):
            yield line, self._text(line, record, source, strict), self._text(line, record, target, strict)

    def _text(self, line: int, record: dict[str, Any], key: str, strict: bool) -> str:
        if key not in record:
            raise UserError(f"{self.path}:{line}: there is no {key!r} here. Add it, or remove the line.")
        text = record[key]
        if text is None:
            return ""
        if not isinstance(text, str):
            raise UserError(f"{self.path}:{line}: {key!r} is {json.dumps(text)[:40]}, which is no text. {_EXAMPLE}.")
        text, halves = _SURROGATE.subn(UNDECODABLE, text)
        if halves and strict:
            raise UserError(f"{self.path}:{line}: {key!r} holds half of a character (\\ud800 to \\udfff). Remove it.")
        return text


def _keys(path: Path, encoding: str, source: str | None, target: str | None) -> tuple[list[str], Header]:
    """The keys that have text in the first objects, and what they mean."""
    sample = list(islice(_records(path, encoding, strict=False), _SAMPLE))
    if not sample:
        raise UserError(f"{path}: there is no text in it. {_EXAMPLE}.")
    columns: dict[str, list[str]] = {}
    for _, record in sample:
        for key, value in record.items():
            if isinstance(value, str):
                columns.setdefault(key, []).append(value)
    keys, place = list(columns), f"{path}:{sample[0][0]}"
    return keys, Header.read(place, keys, list(columns.values()), source, target)


def _records(path: Path, encoding: str, strict: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path, encoding, strict=strict), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{path}:{number}: this is not JSON ({getattr(error, 'msg', error)}). {_EXAMPLE}."
            ) from None
        if not isinstance(record, dict):
            raise UserError(f"{path}:{number}: this is not a JSON object. {_EXAMPLE}.")
        nested = record.get("translation")  # as Hugging Face's datasets have it
        yield number, nested if isinstance(nested, dict) else record
