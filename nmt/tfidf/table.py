"""A table of counts, with a row for each term and a column for each document."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.errors import UserError
from nmt.text.lines import read_text

SEPARATORS = "\t;,| "
TERM_HEADINGS = ("", "term", "terms", "word", "words", "token")
DF_HEADINGS = ("df", "document frequency", "document_frequency")

_COUNT = re.compile(r"(\d{1,15})(?:[.,]0{1,2})?")  # 1.000 might be one or a thousand

Record = tuple[int, list[str]]  # line number, cells


class Counts(NamedTuple):
    names: list[str]  # of the documents
    terms: list[str]
    counts: np.ndarray  # [documents, terms]
    df: list[int] | None


def read_counts(path: Path, encoding: str) -> Counts:
    lines = read_text(path, encoding).split("\n")
    separator = max(
        SEPARATORS, key=lambda mark: sum(len(cells) for _, cells in _records(lines[:100], mark) if _is_data(cells))
    )
    records = _records(lines, separator)
    header, rows = _split(records)
    if not rows:
        raise UserError(f"{path}: no row is a term followed by whole numbers. Write rows such as `water,9,2,0`.")
    width = len(rows[0][1])
    if separator == " " and header and len(header) == width - 1:  # the corner is empty
        header = ["", *header]
    if header and len(header) != width:
        raise UserError(f"{path}:{rows[0][0]}: {width} columns, where the header above has {len(header)}.")

    first_lines: dict[str, int] = {}
    numbers = np.zeros((len(rows), width - 1), np.int64)
    for row, (line, (term, *cells)) in enumerate(rows):
        if len(cells) != width - 1 or not term:
            raise UserError(f"{path}:{line}: this is not a term and {width - 1} numbers, as the rows above are.")
        if first_lines.setdefault(term, line) != line:
            raise UserError(f"{path}:{line}: {term!r} is on line {first_lines[term]} too. Give each term one row.")
        for column, cell in enumerate(cells):
            if not (count := _COUNT.fullmatch(cell or "0")):
                raise UserError(f"{path}:{line}: {cell[:40]!r} is not a count. Write a whole number, in digits alone.")
            numbers[row, column] = int(count[1])

    names = header[1:] if header else [str(number) for number in range(1, width)]
    is_df = np.array([name.lower() in DF_HEADINGS for name in names])
    if is_df.all() or is_df.sum() > 1:
        raise UserError(f"{path}: give a column for each document, and at most one headed df.")
    df = numbers[:, is_df.argmax()].tolist() if is_df.any() else None
    return Counts(np.array(names)[~is_df].tolist(), list(first_lines), numbers[:, ~is_df].T, df)


def _records(lines: list[str], separator: str) -> list[Record]:
    """Without empty rows and columns, or the rule under a Markdown header."""
    lines = [" ".join(line.split()) for line in lines] if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip(" -:")]
    used = {column for _, cells in records for column, cell in enumerate(cells) if cell}
    return [(line, [cell for column, cell in enumerate(cells) if column in used]) for line, cells in records]


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and any(cells[1:]) and all(_COUNT.fullmatch(cell) for cell in cells[1:] if cell)


def _split(records: list[Record]) -> tuple[list[str] | None, list[Record]]:
    """The header if there is one, and the rows of counts. A title above them is passed over."""
    for place, (_, cells) in enumerate(records):
        headings = [cell for cell in cells[1:] if cell]
        numbered = _is_data(cells) and headings == sorted(set(headings), key=lambda cell: (len(cell), cell))
        if numbered and cells[0].lower() in TERM_HEADINGS and len(headings) > 1:  # term,1,2,3
            return cells, records[place + 1 :]
        has_names = any(any(map(str.isalpha, cell)) for cell in headings)
        if headings and not has_names:
            return None, records[place:]
        following = records[place + 1][1] if place + 1 < len(records) else []
        if has_names and (len(headings) == len(cells) - 1 or _is_data(following)) and len(cells) >= len(following) - 1:
            return cells, records[place + 1 :]
    return None, []
