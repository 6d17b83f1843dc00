"""What requests and answers hold. These types check each request, and are the source of the OpenAPI description."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from nmt.server.settings import MAX_ALTERNATIVES, MAX_TERMS


def _about(description: str, **constraints: Any) -> Meta:
    return Meta(description=description, **constraints)


Code = Annotated[str, Meta(max_length=35)]
Texts = Annotated[str | list[str], _about("A text, or a list of them. The answer has the same shape.")]
Source = Annotated[Code, _about("A code from /languages, or `auto`.")]
Target = Annotated[Code, _about("A code from /languages.")]
Term = Annotated[str, Meta(max_length=200)]
Terms = Annotated[
    Annotated[dict[Term, Term | None], Meta(max_length=MAX_TERMS)] | None,
    _about("Terms and their translations; null for one that stays as it is. In a form, give this as JSON."),
]
Alignment = list[tuple[int, int]]


class Query(Struct, kw_only=True):
    api_key: Annotated[str | None, _about("If the server has keys. `Authorization: Bearer KEY` does too.")] = None


class TextQuery(Query, kw_only=True):
    q: Texts


class TranslateQuery(Query, kw_only=True):
    q: Texts
    source: Source
    target: Target
    format: Annotated[Code | None, _about("`text`, the default, or `html`.")] = None
    alternatives: Annotated[
        Annotated[int, Meta(le=MAX_ALTERNATIVES)] | None, _about("How many other translations to add, at most.")
    ] = None
    glossary: Terms = None
    flags: Annotated[bool, _about("Add what went wrong with each line.")] = False
    alignments: Annotated[bool, _about("Add which words of each line came from which.")] = False


class SentencesQuery(Query, kw_only=True):
    q: Texts
    source: Annotated[Code, _about("A code from /languages.")]


class Upload(Struct):
    """A file in a multipart form."""

    name: Annotated[str, Meta(max_length=200)]
    data: bytes


class FileQuery(Query, kw_only=True):
    file: Annotated[Upload, _about("Its name tells its format.")]
    source: Source
    target: Target
    glossary: Terms = None
    encoding: Annotated[Code | None, _about("Of a file that is not UTF-8 and does not say so.")] = None


class Answer(Struct, rename="camel", omit_defaults=True):
    pass


class Detection(Answer):
    confidence: Annotated[float, _about("From 0 to 100.")]
    language: str


class Language(Answer):
    code: str
    name: str
    targets: list[str]


class Translated(Answer):
    """Where `q` is a list, each field is a list too."""

    translated_text: str | list[str]
    detected_language: Annotated[Detection | list[Detection] | None, _about("If `source` is `auto`.")] = None
    alternatives: Annotated[list | None, _about("Other translations of the whole text, best first.")] = None
    flags: Annotated[
        list | None, _about("A list for each line, or segment of HTML, such as `copied`, `cut` and `short`.")
    ] = None
    alignments: Annotated[
        list | None, _about("A list for each line, of [source word, target word], counted from 0 between spaces.")
    ] = None


class Sentences(Answer):
    sentences: Annotated[list, _about("For each line, its sentences as the model reads them.")]


class TranslatedFile(Answer):
    translated_file_url: str
    flagged: Annotated[int, _about("How many of the file's segments need a second look.")]


class Health(Answer):
    status: str


class Error(Answer):
    error: str
