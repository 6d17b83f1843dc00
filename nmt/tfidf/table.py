"""A table of counts, with a row for each term and a column for each document."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.errors import UserError
from nmt.text.lines import read_text
from nmt.text.tables import Record, find_dialect

log = logging.getLogger(__name__)

SEPARATORS = "\t;,| "
FITTED_ROWS = 100
TOTALS = ("total", "sum", "grand total")
ROW_NUMBERS = ("", "#", "id", "index", "no")

_CORNER = re.compile(r"|terms?|words?|tokens?|lemmas?", re.IGNORECASE).fullmatch
_DF = re.compile(r"df|doc(ument)?[ _.-]*freq(uency|\.)?", re.IGNORECASE).fullmatch
_COUNT = re.compile(r"(\d{1,15})(?:[.,]0{1,2})?|\d(?:\.\d+)?[eE]\+?0?\d")  # 1.000 might be one or a thousand
_ENDS_IN_A_COUNT = re.compile(r"[\s,;:]\d+$").search


class Counts(NamedTuple):
    names: list[str]  # of the documents
    terms: list[str]
    counts: np.ndarray  # [documents, terms]
    df: list[int] | None


def read_counts(path: Path, encoding: str) -> Counts:
    lines = unicodedata.normalize("NFC", read_text(path, encoding)).split("\n")
    not_counts = UserError(f"{path}: its rows are not a term and counts alone, with one separator, as in water,9,2,0.")
    found = find_dialect(path, lambda: lines, SEPARATORS, _fit, always_quoted=True)
    if not found:
        raise not_counts
    dialect, _ = found
    records = _tidied(dialect.records(path, lines, strict=False))
    order = _column_order(records)
    header, rows = _split(path, _rearranged(records, order))
    if not rows or all(_ENDS_IN_A_COUNT(cells[0]) for _, cells in rows):
        raise not_counts
    width = len(rows[0][1])
    if header and len(header) not in (width, width - 1):  # between spaces, an empty corner is no cell
        fault = f"{width} columns, where the header above has {len(header)}, up to {header[-1][:40]!r}"
        raise UserError(f"{path}:{rows[0][0]}: {fault}.")
    names = header[1 - width :] if header else [str(number) for number in range(1, width)]
    columns = [repr(name) if header and name else str(place + 1) for name, place in zip(names, order[1:], strict=False)]
    terms, numbers = _numbers(path, rows, columns)

    is_df = np.array([bool(_DF(name)) for name in names])
    counts_up = (np.diff(numbers, axis=0) == 1).all(axis=0)
    is_document = ~is_df & ~(counts_up & [name.lower() in ROW_NUMBERS for name in names])
    if not is_document.any() or is_df.sum() > 1:
        raise UserError(f"{path}: give a column for each document, and at most one headed df.")
    terms, counts = _without_total(terms, numbers[:, is_document])
    names, counts = _without_total(np.array(names)[is_document].tolist(), counts.T)
    df = numbers[: len(terms), is_df.argmax()].tolist() if is_df.any() else None
    log.info(f"{path}: {len(terms):,} terms, {len(names):,} documents and {'a' if df else 'no'} df column.")
    return Counts(names, terms, counts, df)


def _fit(separator: str, records: list[Record]) -> float:
    """The cells in rows that are a term and counts. Rows with a few counts come next, so that their fault is named."""
    records = _tidied(records[:FITTED_ROWS])
    rows = [cells for _, cells in _rearranged(records, _column_order(records))]
    whole = sum(len(cells) for cells in rows if _is_data(cells))
    counts = sum(_count(cell) is not None for cells in rows for cell in cells[1:] if cell)
    fit = whole + counts / (counts + 1)
    return 0.99 * fit if separator == " " else fit  # a tab is a space too, so spaces must lose a tie


def _tidied(records: Iterable[Record]) -> list[Record]:
    """Each cell on one line, and without the rule under a Markdown header."""
    rows = ((line, [" ".join(cell.split()) for cell in cells]) for line, cells in records)
    return [(line, cells) for line, cells in rows if "".join(cells).strip(" -:")]


def _column_order(records: list[Record]) -> list[int]:
    """The columns that are not empty, with the terms first."""
    used = {column for _, cells in records for column, cell in enumerate(cells) if cell}
    words = Counter(column for _, cells in records for column, cell in enumerate(cells) if _count(cell) is None)
    terms = [column for column, rows in words.items() if rows > max(1, len(records) / 2)][:1]
    return [*terms, *sorted(used - set(terms))]


def _rearranged(records: list[Record], order: list[int]) -> list[Record]:
    return [(line, [cells[column] for column in order if column < len(cells)]) for line, cells in records]


def _split(path: Path, records: list[Record]) -> tuple[list[str] | None, list[Record]]:
    """The header if there is one, and the rows of counts. A title above them is passed over."""
    for place, (line, cells) in enumerate(records):
        rest, headings = records[place + 1 :], [cell for cell in cells[1:] if cell and not _DF(cell)]
        numbers = [number for number in map(_count, headings) if number is not None]
        if not headings:
            continue
        if not numbers:
            following = rest[0][1] if rest else []
            if (all(cells[1:]) or _is_data(following)) and len(cells) >= len(following) - 1:
                return cells, rest
        elif any(map(_DF, cells)) or (_CORNER(cells[0]) and len(numbers) > 1 and numbers == sorted(set(numbers))):
            return cells, rest
        elif len(numbers) > 2 and numbers[0] in (1, *range(1800, 2100)) and set(np.diff(numbers)) == {1}:
            remedy = "If it is one, write `term` in its first cell. If not, put a header above it"
            raise UserError(f"{path}:{line}: this row could be counts or a header. {remedy}.")
        else:
            return None, records[place:]
    return None, []


def _numbers(path: Path, rows: list[Record], columns: list[str]) -> tuple[list[str], np.ndarray]:
    """The terms, and [terms, columns]."""
    first_lines: dict[str, int] = {}
    numbers = np.zeros((len(rows), len(rows[0][1]) - 1), np.int64)
    for row, (line, (term, *cells)) in zip(numbers, rows, strict=True):
        if len(cells) != len(row) or not term:
            raise UserError(f"{path}:{line}: this is not a term and {len(row)} numbers, as the rows above are.")
        if first_lines.setdefault(term, line) != line:
            raise UserError(f"{path}:{line}: {term!r} is on line {first_lines[term]} too. Give each term one row.")
        counts = [_count(cell) for cell in cells]
        if None in counts:
            place = counts.index(None)
            raise UserError(
                f"{path}:{line}: {cells[place][:40]!r} is not a count, in column {columns[place]}. "
                "Write a whole number in digits alone, or remove the column."
            )
        row[:] = np.array(counts)
    return list(first_lines), numbers


def _without_total(labels: list[str], numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
    """A spreadsheet's last row, if it is called a total and is the sum of the others."""
    is_total = labels[-1].lower() in TOTALS and len(labels) > 2 and (numbers[:-1].sum(0) == numbers[-1]).all()
    return (labels[:-1], numbers[:-1]) if is_total else (labels, numbers)


def _count(cell: str) -> int | None:
    """An empty cell is 0."""
    if not (match := _COUNT.fullmatch(cell or "0")):
        return None
    if match[1]:
        return int(match[1])
    number = float(cell)
    return int(number) if number.is_integer() else None


def _is_data(cells: list[str]) -> bool:
    return any(cells[1:]) and None not in map(_count, cells[1:])
