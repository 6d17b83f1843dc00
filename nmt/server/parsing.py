"""From a request's bytes to a typed query. As in LibreTranslate it may be JSON, a form, or the URL's parameters."""

import re
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl

import msgspec
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from nmt.errors import UserError
from nmt.server.schema import Query, Upload

MAX_FIELDS = 100

AnyQuery = TypeVar("AnyQuery", bound=Query)

_MISSING = re.compile(r"Object missing required field `(\w+)`$")
_JSON_OBJECT = re.compile(rb'\s*\{\s*"')
_NEVER_EMPTY = ("q", "source", "target")


@dataclass(frozen=True)
class Parser(Generic[AnyQuery]):
    """It is also a task, so that a worker can parse a large form."""

    kind: type[AnyQuery]
    content_type: str
    parameters: bytes  # from the URL

    @property
    def is_json(self) -> bool:
        return self.content_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))

    def __call__(self, _models: object, bodies: list[bytes]) -> list[AnyQuery]:
        return [self.parse(body) for body in bodies]

    def parse(self, body: bytes) -> AnyQuery:
        try:
            if self.is_json:
                query = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=self.kind, strict=False)
            else:
                query = msgspec.convert(self._form(body), self.kind, strict=False)
        except msgspec.ValidationError as error:
            missing = _MISSING.match(str(error))
            raise (_missing(missing[1]) if missing else UserError(f"Invalid request: {error}")) from None
        except (msgspec.DecodeError, RecursionError):
            raise UserError("Invalid JSON format") from None
        except UnicodeError:
            raise UserError("Invalid request: it is not UTF-8") from None
        except ValueError:
            raise UserError(f"Invalid request: the form is damaged, or has over {MAX_FIELDS} fields") from None
        for name in _NEVER_EMPTY:
            if not getattr(query, name, True):
                raise _missing(name)
        return query

    def _form(self, body: bytes) -> dict[str, Any]:
        media_type, options = parse_options_header(self.content_type)
        fields = _encoded_fields(self.parameters)
        if media_type.lower() == b"multipart/form-data":
            fields += _multipart_fields(body, options.get(b"boundary"))
        elif _JSON_OBJECT.match(body):
            raise UserError("Invalid request: send JSON with the header Content-Type: application/json")
        else:
            fields += _encoded_fields(body)
        form = {name: value for name, value in fields if value != ""}
        if sum(name == "file" for name, _ in fields) > 1:
            raise UserError("Invalid request: send one file at a time")
        texts = [value for name, value in fields if name == "q"]
        if len(texts) > 1:  # as HTTP libraries write a list
            form["q"] = texts
        if isinstance(form.get("glossary"), str):
            form["glossary"] = _glossary(form["glossary"])
        return form


def _missing(name: str) -> UserError:
    return UserError(f"Invalid request: missing {name} parameter")


def _glossary(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        raise UserError('Invalid request: give the glossary as JSON, as in {"invoice": "Rechnung"}') from None


def _encoded_fields(encoded: bytes) -> list[tuple[str, Any]]:
    fields = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    if any(" " in name for name, _ in fields):  # the rest of a text, which would be lost
        raise UserError("Invalid request: write & as %26 in a form, as curl's --data-urlencode does")
    return fields


def _multipart_fields(body: bytes, boundary: bytes | None) -> list[tuple[str, Any]]:
    fields: list[Field] = []
    files: list[File] = []
    ends: list[bool] = []
    config = {"MAX_FIELDS": MAX_FIELDS, "MAX_MEMORY_FILE_SIZE": len(body)}  # so nothing is written to disk
    parser = FormParser(
        "multipart/form-data", fields.append, files.append, lambda: ends.append(True), boundary, config=config
    )
    parser.write(body)
    parser.finalize()
    if not ends:
        raise ValueError("The form is cut short.")
    found: list[tuple[bytes | None, Any]] = [(field.field_name, (field.value or b"").decode()) for field in fields]
    for file in files:
        file.file_object.seek(0)
        found.append((file.field_name, Upload(_base_name(file.file_name or b""), file.file_object.read())))
    return [((name or b"").decode(), value) for name, value in found]


def _base_name(name: bytes) -> str:
    """It only tells the format and names the download. It is never a path."""
    return re.split(r"[/\\]", name.decode(errors="replace"))[-1][-200:]
