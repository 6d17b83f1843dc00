"""The API in OpenAPI 3.1, made from the types that check its requests."""

from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec

from nmt.server import schema

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
ERRORS = {
    "400": "The request is wrong, or has no key.",
    "403": "The key, the Host or the Origin is refused.",
    "413": "The request is over a limit.",
    "429": "The queue is full. Wait as long as Retry-After says.",
}


class Operation(NamedTuple):
    summary: str
    query: type | None  # without one, it is a GET
    answer: Any  # a type, or a media type


OPERATIONS = {
    "/translate": Operation("Translate text or HTML.", schema.TranslateQuery, schema.Translated),
    "/translate_file": Operation("Translate a file.", schema.FileQuery, schema.TranslatedFile),
    "/download_file/{token}": Operation("Fetch a translated file.", None, "application/octet-stream"),
    "/detect": Operation("Tell a text's language.", schema.TextQuery, list[schema.Detection]),
    "/sentences": Operation("Cut a text into sentences.", schema.SentencesQuery, schema.Sentences),
    "/languages": Operation("List the languages, each with its targets.", None, list[schema.Language]),
    "/health": Operation("Tell that the server is up.", None, schema.Health),
    "/metrics": Operation("Report to Prometheus.", None, "text/plain"),
}


def description() -> dict[str, Any]:
    used = [kind for each in OPERATIONS.values() for kind in each[1:] if kind and not isinstance(kind, str)]
    used.append(schema.Error)
    references, components = msgspec.json.schema_components(used, ref_template="#/components/schemas/{name}")
    components["Upload"] = {"type": "string", "format": "binary"}
    schemas = dict(zip(used, references, strict=True))
    return {
        "openapi": "3.1.0",
        "info": {"title": "nmt", "version": version("nmt"), "description": "LibreTranslate's API, and some more."},
        "paths": {path: _path(path, operation, schemas) for path, operation in OPERATIONS.items()},
        "components": {"schemas": components, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{}, {"key": []}],
    }


def _path(path: str, operation: Operation, schemas: dict[Any, Any]) -> dict[str, Any]:
    summary, query, answer = operation
    content = {answer: {}} if isinstance(answer, str) else {JSON: {"schema": schemas[answer]}}
    described: dict[str, Any] = {"summary": summary, "responses": {"200": {"description": "Done.", "content": content}}}
    if "{token}" in path:
        described["parameters"] = [{"name": "token", "in": "path", "required": True, "schema": {"type": "string"}}]
    if query is None:
        return {"get": described}
    forms = [MULTIPART] if query is schema.FileQuery else [JSON, FORM, MULTIPART]
    described["requestBody"] = {"required": True, "content": {form: {"schema": schemas[query]} for form in forms}}
    for status, meaning in ERRORS.items():
        described["responses"][status] = {"description": meaning, "content": {JSON: {"schema": schemas[schema.Error]}}}
    return {"post": described}
