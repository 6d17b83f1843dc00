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
from nmt.text.headers import find_header, may_be_header, read_header
from nmt.text.identifying import Identifier
from nmt.text.lines import read_lines
from nmt.text.sides import USUAL, fill_direction
from nmt.text.tables import SEPARATOR_NAMES, Dialect, Record, find_dialect
from nmt.translation.data.corpus import OneFile, Row

log = logging.getLogger(__name__)

_IDENTIFIED_ROWS = 200
_ATTRIBUTION = "CC-BY "  # begins Tatoeba's third column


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
            found = find_header(path, _sample(path, "utf-8", source, target)[1], source, target)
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
        if found := find_header(self.path, sample, self.source, self.target):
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
        headings = read_header(self.path, sample, first, top, self.source, self.target).headings
        if may_be_header([headings[column] for column in texts if column < len(top)]):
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
        if find_header(path, records, source, target):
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


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))
