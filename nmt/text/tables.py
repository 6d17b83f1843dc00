"""The one reader of tables: which mark separates the cells, whether quotes wrap them, and the rows that result."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from nmt.errors import UserError
from nmt.text.lines import MAX_LINE

SAMPLE = 2000  # lines from which the separator is told
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')

Record = tuple[int, list[str]]  # the line where a row begins, and its cells


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool

    def records(self, path: Path, lines: Iterable[str], *, strict: bool = True) -> Iterator[Record]:
        """The rows that are not empty. Without `strict`, text may follow a cell's closing quote."""
        if self.separator == " ":
            lines = (" ".join(line.split()) for line in lines)
        reader = csv.reader(
            (line.replace("\r", " ") + "\n" for line in lines),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        line = 1
        try:
            while (cells := _next_row(reader)) is not None:
                if "".join(cells).strip():
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise UserError(f'{path}:{line}: broken quoting ({error}). Write a quote inside a cell as "".') from None

    def sample(self, path: Path, lines: Sequence[str]) -> list[Record]:
        """The rows of the first lines, as far as they can be read."""
        records = []
        with suppress(UserError):
            for record in self.records(path, lines[:SAMPLE], strict=False):
                records.append(record)
        return records


def find_dialect(
    path: Path,
    read: Callable[[], Iterable[str]],
    separators: str,
    fit: Callable[[str, list[Record]], float],
    *,
    always_quoted: bool = False,
) -> tuple[Dialect, list[Record]] | None:
    """The dialect of the lines that `read` gives, and their first rows.

    `fit` says how well a separator cuts the first lines into what the table should hold. None if no fit is above 0.
    """
    head = list(islice(read(), SAMPLE))
    if len(head) == 1 and "\r" in head[0]:
        raise UserError(f"{path}: its rows end in carriage returns alone. Save it as CSV UTF-8, or with LF or CRLF.")

    def dialect_of(separator: str, lines: Iterable[str]) -> Dialect:
        return Dialect(separator, always_quoted or _looks_quoted(lines, separator))

    fits = {mark: fit(mark, dialect_of(mark, head).sample(path, head)) for mark in separators}
    best = [mark for mark in separators if fits[mark] == max(fits.values())]
    if fits[best[0]] <= 0:
        return None
    if len(best) > 1:
        names = " and ".join(SEPARATOR_NAMES[mark] for mark in best)
        raise UserError(f"{path}: both {names} could separate its columns. Add a header row, or use tabs.")
    dialect = dialect_of(best[0], read())  # the first cell that needs quotes may be far down
    return dialect, dialect.sample(path, head)


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    """The limit on a cell's size is the whole process's, so it is raised only while a row is read."""
    limit = csv.field_size_limit(MAX_LINE)
    try:
        return next(reader, None)
    finally:
        csv.field_size_limit(limit)


def _looks_quoted(lines: Iterable[str], separator: str) -> bool:
    """Whether double quotes wrap cells, as spreadsheets write them, or are just text, as in most TSV corpora."""
    if separator == ",":
        return True
    cell = f'(?: *{_QUOTED.pattern}|[^"{separator}]*+)'
    well_formed = re.compile(f"{cell}(?:[{separator}]{cell})*+")
    kinds: Counter[str] = Counter()
    most = 1  # separators in a line so far
    for line in lines:
        quotes, separators = line.count('"'), line.count(separator)
        most = max(most, separators)
        if not quotes:
            kinds["plain"] += bool(line.strip(separator))
        elif quotes % 2:  # text, unless it is half of a row whose cell spans lines
            kinds["needed" if separators < most else "plain"] += 1
        elif not well_formed.fullmatch(line):
            kinds["text"] += 1
        elif {'"', ",", separator} & set("".join(_QUOTED.findall(line))):
            kinds["needed"] += 1
        else:
            kinds["needless"] += 1
    # Needless quotes around a cell are text, unless the program that wrote the table quotes every cell.
    everything_quoted = kinds["needed"] + kinds["needless"] > kinds["plain"] + kinds["text"]
    return everything_quoted or kinds["needed"] > kinds["text"] + kinds["needless"]
