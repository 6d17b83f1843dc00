"""Typed settings: flat dataclasses whose fields carry their own documentation and bounds."""

import dataclasses
import difflib
import json
import math
import tomllib
import types
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from nmt.errors import UserError

Settings = TypeVar("Settings")

_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(default: Any, doc: str, *, minimum: float = 0, below: float = math.inf) -> Any:
    """A dataclass field. A number must lie in [minimum, below)."""
    return dataclasses.field(default=default, metadata={"doc": doc, "minimum": minimum, "below": below})


def build(kind: type[Settings], values: Mapping[str, object]) -> Settings:
    """Settings of `kind` from values that a user wrote, each checked against its field."""
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    hints = typing.get_type_hints(kind)
    if unknown := [key for key in values if key not in fields]:
        key = unknown[0]
        raise UserError(f"Unknown setting {key!r}.{suggestion(key, fields)} The `settings` command lists them all.")
    return kind(**{key: _checked(fields[key], hints[key], value) for key, value in values.items()})


def suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def as_toml(settings: Any) -> str:
    """Every setting under its meaning."""
    entries = []
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        text = json.dumps("auto" if value is None else value)
        entries.append(f"# {field.metadata['doc']}\n{field.name} = {text}\n")
    return "\n".join(entries)


def as_text(value: object) -> str:
    """A setting's value as `--set` takes it."""
    if value is None:
        return "auto"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).lower()


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: {error}. Save it as UTF-8 TOML, with one `key = value` a line.") from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, object]:
    """`KEY=VALUE` words from the command line. A value is TOML, or else plain text; `auto` unsets a setting."""
    values: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UserError(f"--set {assignment}: write KEY=VALUE, such as --set dropout=0.2.")
        try:
            values[key] = tomllib.loads(f"value = {text.lower()}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = text
    return values


def _checked(field: dataclasses.Field[Any], hint: Any, value: object) -> object:
    if typing.get_origin(hint) in (types.UnionType, typing.Union):
        if value in (None, "auto"):
            return None
        hint = typing.get_args(hint)[0]
    if typing.get_origin(hint) is Literal:
        if value not in typing.get_args(hint):
            raise UserError(f"{field.name} = {value!r}: choose one of {', '.join(typing.get_args(hint))}.")
        return value
    if hint is float and type(value) is int:
        value = float(value)
    if hint is str and isinstance(value, Path):
        value = str(value)
    if type(value) is not hint:
        raise UserError(f"{field.name} = {value!r}: it must be {_KIND_NAMES.get(hint, hint)}.")
    minimum, below = field.metadata["minimum"], field.metadata["below"]
    if isinstance(value, int | float) and not minimum <= value < below:
        limit = f" and below {below}" if below < math.inf else ""
        raise UserError(f"{field.name} = {value!r}: it must be at least {minimum}{limit}.")
    return value
