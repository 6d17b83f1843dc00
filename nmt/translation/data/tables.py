"""A corpus as one TSV or CSV file: find its header and its two columns, or say what is unclear."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from nmt.errors import UserError
from nmt.text.identifying import Identifier
from nmt.text.lines import read_lines
from nmt.text.tables import SEPARATOR_NAMES, Dialect, Record, find_dialect
from nmt.translation.data.corpus import OneFile, Row
from nmt.translation.data.headers import Header, Heading
from nmt.translation.data.sides import USUAL, fill_direction

log = logging.getLogger(__name__)

_TITLE_ROWS = 10  # a header is looked for this far down
_IDENTIFIED_ROWS = 200
_ATTRIBUTION = "CC-BY "  # begins Tatoeba's third column
# Codes that a word list may well begin with.
_ALSO_WORDS = {"am", "an", "as", "be", "da", "he", "hi", "id", "is", "ja", "my", "no", "or", "so", "to", "wo"}


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    first: int  # the line where the pairs begin, below any title and header
    width: int
    source: int  # column
    target: int
    has_header: bool


class Table(OneFile):
    @staticmethod
    def direction(path: Path, source: str | None, target: str | None) -> tuple[str, str]:
        try:  # only headings matter here, and nearly all are the same in any encoding that extends ASCII
            found = _find_header(path, _sample(path, "utf-8", source, target)[1], source, target)
        except UserError:  # said again when the table is read, if it is still so in the user's encoding
            found = None
        return found[1].direction(source, target) if found else fill_direction(USUAL, source, target)

    def check(self, encoding: str) -> None:
        if not self._layout(encoding).has_header:
            _, sources, _ = zip(*islice(self.rows(encoding, strict=False), _IDENTIFIED_ROWS), strict=True)
            first = f"Its first column, with {sources[0][:40]!r},"
            if Identifier(self.source, self.target).is_mostly_in_target_language(sources):
                raise UserError(
                    f"{self.path} has no header that names its languages. {first} is in {self.target}, not "
                    f"{self.source}. Make its first row name the columns {self.target} and {self.source}."
                )
            log.info(f"{self.path} has no header. {first} is taken as {self.source}.")

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]:
        layout = self._layout(encoding)
        lines = read_lines(self.path, encoding, strict=strict)
        for line, cells in _trimmed(layout.dialect.records(self.path, lines)):
            if line < layout.first:
                continue
            if len(cells) > layout.width:
                raise UserError(
                    f"{self.path}:{line}: {len(cells)} columns, where the table has {layout.width}. "
                    f"Put text that holds {SEPARATOR_NAMES[layout.dialect.separator]} in double quotes."
                )
            cells += [""] * (layout.width - len(cells))
            yield line, cells[layout.source], cells[layout.target]

    def _layout(self, encoding: str) -> Layout:
        dialect, sample = _sample(self.path, encoding, self.source, self.target)
        if found := _find_header(self.path, sample, self.source, self.target):
            line, header = found
            columns = header.columns(self.source, self.target)
            return Layout(dialect, line + 1, len(header.headings), *columns, has_header=True)

        width, _ = _usual_width(sample)
        rows = [cells for _, cells in sample if len(cells) == width]
        texts = [column for column in range(width) if 2 * sum(_has_letters(row[column]) for row in rows) > len(rows)]
        if len(texts) != 2:
            raise UserError(
                f"{self.path}: {len(texts)} of its {width} columns hold text, so which are the pairs? "
                f"Add a header row that names two of them {self.source} and {self.target}."
            )
        first, top = next((line, cells) for line, cells in sample if len(cells) > 1)
        headings = _read_header(self.path, sample, first, top, self.source, self.target).headings
        if _may_be_header([headings[column] for column in texts if column < len(top)]):
            raise UserError(
                f"{self.path}:{first}: is {', '.join(top)[:60]!r} a header or a pair? If a header, give its headings "
                f"as --source and --target. If a pair, add a header that names the columns {self.source} and "
                f"{self.target}."
            )
        return Layout(dialect, first, width, texts[0], texts[1], has_header=False)


def _sample(path: Path, encoding: str, source: str | None, target: str | None) -> tuple[Dialect, list[Record]]:
    """Tabs if most rows have one, else the separator that finds a header, else the one that cuts most evenly."""

    def fit(separator: str, records: list[Record]) -> float:
        records = list(_trimmed(records))
        if separator == "\t" and 2 * sum(len(cells) > 1 for _, cells in records) > len(records):
            return math.inf
        _, share = _usual_width(records)
        if _find_header(path, records, source, target):
            return 1 + share
        return share if share > 0.5 else 0

    found = find_dialect(path, partial(read_lines, path, encoding, strict=False), "\t;,|", fit)
    if not found:
        raise UserError(
            f"{path}: no tab, semicolon or comma cuts its lines into the same columns. "
            "Write one pair a line with a tab between the sides, or save it again as CSV."
        )
    dialect, records = found
    return dialect, list(_trimmed(records))


def _trimmed(records: Iterable[Record]) -> Iterator[Record]:
    """Without the empty cells and the attribution at the ends of rows."""
    for line, cells in records:
        while cells and (not cells[-1].strip() or (len(cells) > 2 and cells[-1].startswith(_ATTRIBUTION))):
            cells.pop()
        if cells:
            yield line, cells


def _usual_width(records: list[Record]) -> tuple[int, float]:
    """The most common number of columns, of two or more, and the share of rows that have it."""
    widths = Counter(len(cells) for _, cells in records if len(cells) > 1)
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    return width, rows / max(len(records), 1)


def _find_header(
    path: Path, records: list[Record], source: str | None, target: str | None
) -> tuple[int, Header] | None:
    """The first row that names two languages or roles, and its line."""
    rows = [(line, cells) for line, cells in records[:_TITLE_ROWS] if len(cells) > 1]
    for index, (line, cells) in enumerate(rows):
        header = _read_header(path, records, line, cells, source, target)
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


def _read_header(
    path: Path, records: list[Record], line: int, cells: list[str], source: str | None, target: str | None
) -> Header:
    below = [row for number, row in records if number > line]
    columns = [[row[column] for row in below if column < len(row)] for column in range(len(cells))]
    return Header.read(f"{path}:{line}", cells, columns, source, target)


def _may_be_header(headings: list[Heading]) -> bool:
    """Whether a first row that is no clear header names a language all the same: en,xx but not Yes,Ja."""
    named = [heading for heading in headings if heading.meaning]
    if len(named) == 2:
        return named[0].meaning != named[1].meaning  # German,Deutsch is a pair
    return any(
        heading.sure or (len(heading.cell) == 2 and heading.cell.lower() not in _ALSO_WORDS) for heading in named
    )


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))
