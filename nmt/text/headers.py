"""What the headings of a table, or the keys of JSON records, say about which column is which."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.errors import UserError
from nmt.text.languages import canonical, from_code, from_name, is_well_known, same_language
from nmt.text.sides import USUAL, fill_direction, match_sides
from nmt.text.tables import Record

_ROLE_WORDS = {
    "target": {"target", "tgt", "trg", "output", "translation", "reference", "ziel", "zieltext", "übersetzung"},
    "source": {"source", "src", "input", "original", "quelle", "ausgangstext"},
}
_TEXT_WORDS = {"text", "sentence", "sentences", "sent", "segment", "phrase", "term", "terms"}
_ROW_LABELS = {"id", "no", "nr"}  # more often than Indonesian, Norwegian and Ndebele
_LANGUAGE_COLUMN = re.compile(r"(\w+?)[ _-]?lang(?:uage)?")  # source_lang
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=Text|Sent)")  # germanText
_TITLE_ROWS = 10  # a header is looked for this far down
# Codes that a word list may well begin with.
_ALSO_WORDS = {"am", "an", "as", "be", "da", "he", "hi", "id", "is", "ja", "my", "no", "or", "so", "to", "wo"}

Column = Sequence[str]  # its first cells


@dataclass(frozen=True)
class Heading:
    cell: str
    language: str | None = None
    role: str | None = None
    sure: bool = False  # not so for a bare code that nobody asked for, which may be a word: is, to, cat
    running_text: bool = False  # in the column

    @property
    def meaning(self) -> str | None:
        return self.language or self.role


@dataclass(frozen=True)
class Header:
    place: str  # file and line, for messages
    headings: list[Heading]

    @classmethod
    def read(
        cls, place: str, cells: Sequence[str], columns: Sequence[Column], source: str | None, target: str | None
    ) -> "Header":
        asked = fill_direction(USUAL, source, target)
        headings = [_heading(cell, column, asked) for cell, column in zip(cells, columns, strict=True)]
        for cell, column in zip(cells, columns, strict=True):
            if match := _LANGUAGE_COLUMN.fullmatch(cell.strip().lower()):
                headings = _with_language(place, headings, _role([match[1]]), column, asked)
        return cls(place, headings)

    def direction(self, source: str | None, target: str | None) -> tuple[str, str]:
        named = [heading for heading in self.headings if heading.language]
        likely = [heading for heading in named if heading.sure or heading.running_text]
        if len(likely) >= 2:
            named = likely
        return fill_direction([heading.language for heading in named if heading.language], source, target)

    def columns(self, source: str, target: str) -> tuple[int, int]:
        """Where the source and the target are: by language, or else by role."""
        tags = match_sides([heading.language for heading in self.headings if heading.language], source, target)
        sources, targets = self._columns(tags[0], "source"), self._columns(tags[1], "target")
        if len(sources) != 1 or len(targets) != 1 or sources == targets:
            named = [heading.cell for heading in self.headings if heading.meaning]
            raise UserError(
                f"{self.place}: the header names {', '.join(named) or 'no language'}. "
                f"Head one column {source} and one {target}, or choose --source and --target."
            )
        return sources[0], targets[0]

    def _columns(self, tags: list[str], role: str) -> list[int]:
        if tags:
            return [index for index, heading in enumerate(self.headings) if heading.language in tags]
        return [
            index
            for index, heading in enumerate(self.headings)
            if heading.role == role and not (heading.language and heading.sure)
        ]


def find_header(path: Path, records: list[Record], source: str | None, target: str | None) -> tuple[int, Header] | None:
    """The first row that names two languages or roles, and its line."""
    rows = [(line, cells) for line, cells in records[:_TITLE_ROWS] if len(cells) > 1]
    for index, (line, cells) in enumerate(rows):
        header = read_header(path, records, line, cells, source, target)
        named = [heading for heading in header.headings if heading.meaning]
        if len({heading.meaning for heading in named}) < 2:
            continue
        if any(heading.sure for heading in named):
            return line, header
        # Bare codes alone might be a pair of a word list, as it and es are in English and German.
        codes = [heading for heading in named if heading.cell.lower() not in _ALSO_WORDS]
        if len(codes) > 1 and (index == 0 or all(heading.running_text for heading in codes)):
            return line, header
    return None


def read_header(
    path: Path, records: list[Record], line: int, cells: list[str], source: str | None, target: str | None
) -> Header:
    below = [row for number, row in records if number > line]
    columns = [[row[column] for row in below if column < len(row)] for column in range(len(cells))]
    return Header.read(f"{path}:{line}", cells, columns, source, target)


def may_be_header(headings: list[Heading]) -> bool:
    """Whether a first row that is no clear header names a language all the same: en,xx but not Yes,Ja."""
    named = [heading for heading in headings if heading.meaning]
    if len(named) == 2:
        return named[0].meaning != named[1].meaning  # German,Deutsch is a pair
    return any(
        heading.sure or (len(heading.cell) == 2 and heading.cell.lower() not in _ALSO_WORDS) for heading in named
    )


def _heading(cell: str, column: Column, asked: Sequence[str]) -> Heading:
    cell = cell.strip()
    heading = Heading(cell, running_text=_is_running_text(column))
    words = _words(cell.partition("(")[0])
    for spelling in _spellings(_CAMEL_CASE.sub("_", cell).lower()):
        if spelling in _ROW_LABELS and spelling not in asked and not heading.running_text:
            return heading
        if tag := _language(spelling, asked):
            heading = replace(heading, language=tag, sure=_is_sure(spelling, asked))
            words = [word for word in words if word not in _words(spelling)]
            break
    if heading.language:
        return replace(heading, role=_role(words))
    role = "source" if words in (["text"], ["sentence"], ["term"], ["terms"]) else _role(words)
    return replace(heading, role=role, sure=bool(role))


def _spellings(cell: str) -> Iterator[str]:
    """Where a heading may name a language: pt-BR, German (formal), english_sentence, lang_de, Source (de)."""
    outside, _, inside = cell.removesuffix(")").partition("(")
    yield cell
    yield re.sub("^lang(?:uage)?[ _-]", "", cell)
    for part in (outside, inside):
        words = [word for word in _words(part) if word not in _TEXT_WORDS | {"word", "words"} and not _role([word])]
        yield " ".join(words)
        if " " not in part.strip():
            yield "-".join(words)


def _language(spelling: str, asked: Sequence[str]) -> str | None:
    if spelling in asked:
        return canonical(spelling) or spelling
    tag = from_code(spelling)
    if tag and (is_well_known(tag) or _is_asked(tag, asked)):
        return tag
    return None if _is_bare_code(spelling) else from_name(spelling)


def _role(words: Sequence[str]) -> str | None:
    for role, role_words in _ROLE_WORDS.items():
        if role_words.intersection(words) and set(words) <= role_words | _TEXT_WORDS:
            return role
    return None


def _with_language(
    place: str, headings: list[Heading], role: str | None, column: Column, asked: Sequence[str]
) -> list[Heading]:
    """The headings, where a column such as source_lang says which language a role has."""
    tags = sorted({tag for cell in set(column) if (tag := canonical(cell))})
    if not role or not tags:
        return headings
    if not all(same_language(tags[0], tag) for tag in tags):
        raise UserError(f"{place}: the {role} is in several languages, {', '.join(tags)}. Keep one direction a file.")
    return [
        replace(heading, language=tags[0], sure=_is_asked(tags[0], asked)) if heading.meaning == role else heading
        for heading in headings
    ]


def _is_sure(spelling: str, asked: Sequence[str]) -> bool:
    return not _is_bare_code(spelling) or _is_asked(spelling, asked)


def _is_asked(tag: str, asked: Sequence[str]) -> bool:
    return any(same_language(tag, language) for language in asked)


def _is_bare_code(spelling: str) -> bool:
    return len(spelling) <= 3 and spelling.isascii()


def _is_running_text(column: Column) -> bool:
    """Not keys or labels: most cells have a space, or are not ASCII."""
    return 2 * sum(" " in cell.strip() or not cell.isascii() for cell in column) > len(column)


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[\s_/-]+", text.lower()) if word]
