"""A corpus as one TSV or CSV file: work out its separator, quoting, header and columns, or say what is unclear."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from nmt.errors import UserError
from nmt.text.lines import MAX_LINE, read_lines
from nmt.translation.data.corpus import Row

log = logging.getLogger(__name__)

_SAMPLE = 2000  # lines from which the separator and the columns are told
_TITLE_ROWS = 10  # a header is looked for this far down
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_ATTRIBUTION = "CC-BY "  # begins Tatoeba's third column

_HEADINGS = {
    "source": "source src input original sentence text quelle ausgangstext",
    "target": "target tgt trg output translation reference ziel zieltext übersetzung",
    "en": "en eng english englisch",
    "de": "de deu ger german deutsch",
    "fr": "fr fra french français französisch",
    "es": "es spa spanish español spanisch",
    "it": "it ita italian italiano italienisch",
    "pt": "pt por portuguese português",
    "nl": "nl nld dutch nederlands",
    "cs": "cs ces czech",
    "pl": "pl pol polish",
    "ru": "ru rus russian",
    "tr": "tr tur turkish",
    "ar": "ar ara arabic",
    "hi": "hin hindi",
    "zh": "zh zho chinese",
    "ja": "jpn japanese",
    "ko": "ko kor korean",
}
_MEANINGS = {word: meaning for meaning, words in _HEADINGS.items() for word in words.split()}
# "English", "en-US", "english_sentence", "Source text", "German (de)"
_HEADING = re.compile(r"(?:text[ _])?([^\W\d_]+)(?:[-_][a-z]{2}|[ _](?:text|sentences?|words/sentences)| ?\(.*\))?")

Record = tuple[int, list[str]]  # line number, cells


@dataclass(frozen=True)
class Layout:
    separator: str
    quoted: bool
    first: int  # the line where the pairs begin, below any title and header
    width: int
    source: int  # column
    target: int


@dataclass(frozen=True)
class Table:
    path: Path
    source: str
    target: str
    has_targets = True

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def check(self, encoding: str) -> None:
        if not _header(_sample(self.path, encoding)[2], self.source, self.target):
            _, source, _ = next(self.rows(encoding, strict=False))
            log.info(f"{self.path} has no header. Its first column, with {source[:40]!r}, is taken as {self.source}.")

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]:
        layout = self._layout(encoding)
        lines = read_lines(self.path, encoding, strict=strict)
        for line, cells in _records(self.path, lines, layout.separator, layout.quoted):
            if line < layout.first:
                continue
            if len(cells) > layout.width:
                raise UserError(
                    f"{self.path}:{line}: {len(cells)} columns, where the table has {layout.width}. "
                    f"Put text that holds {_SEPARATORS[layout.separator]} in double quotes."
                )
            cells += [""] * (layout.width - len(cells))
            yield line, cells[layout.source], cells[layout.target]

    def _layout(self, encoding: str) -> Layout:
        separator, quoted, sample = _sample(self.path, encoding)
        if header := _header(sample, self.source, self.target):
            line, meanings = header
            roles = {"source": self.source, "target": self.target}
            sides = [language if language in meanings else role for role, language in roles.items()]
            if any(meanings.count(side) != 1 for side in sides):
                raise UserError(
                    f"{self.path}:{line}: the header names {', '.join(filter(None, meanings))}. "
                    f"Head one column {self.source} and one {self.target}, or choose --source and --target."
                )
            return Layout(separator, quoted, line + 1, len(meanings), *map(meanings.index, sides))
        width = _usual_width(sample)[0]
        rows = [cells for _, cells in sample if len(cells) == width]
        texts = [i for i in range(width) if 2 * sum(any(map(str.isalpha, row[i])) for row in rows) > len(rows)]
        if len(texts) != 2:
            raise UserError(
                f"{self.path}: {len(texts)} of its {width} columns hold text, so which are the pairs? "
                f"Add a header row that names two of them {self.source} and {self.target}."
            )
        first = next(line for line, cells in sample if len(cells) > 1)
        return Layout(separator, quoted, first, width, *texts)


def table_direction(path: Path, source: str | None, target: str | None) -> tuple[str, str]:
    """The languages that the header names, where they were not given. English to German if nothing says."""
    try:  # only headings matter here, and nearly all are the same in any encoding that extends ASCII
        header = _header(_sample(path, "utf-8")[2], source, target)
    except UserError:  # said again when the table is read, if it is still so in the user's encoding
        header = None
    named = [meaning for meaning in (header[1] if header else []) if meaning not in (None, "source", "target")]
    candidates = sorted(filter(None, named), key=lambda language: language != "en") if len(named) == 2 else ["en", "de"]
    source = source or next(language for language in candidates if language != target)
    return source, target or next(language for language in candidates if language != source)


def _sample(path: Path, encoding: str) -> tuple[str, bool, list[Record]]:
    """The separator, whether cells are quoted, and the first lines as records."""
    lines = list(islice(read_lines(path, encoding, strict=False), _SAMPLE))
    if len(lines) == 1 and "\r" in lines[0]:
        raise UserError(f"{path}: its rows end in carriage returns alone. Save it as CSV UTF-8, or with LF or CRLF.")
    separator = _separator(path, lines)
    quoted = _looks_quoted(read_lines(path, encoding, strict=False), separator)
    return separator, quoted, list(_records(path, lines, separator, quoted, strict=False))


def _separator(path: Path, lines: list[str]) -> str:
    """Tabs if most rows have one, else the separator that finds a header, else the one that cuts most evenly."""
    cuts = {mark: list(_records(path, lines, mark, _looks_quoted(lines, mark), strict=False)) for mark in _SEPARATORS}
    if 2 * sum(len(cells) > 1 for _, cells in cuts["\t"]) > len(cuts["\t"]):
        return "\t"
    evenness = {mark: _usual_width(records)[1] + bool(_header(records)) for mark, records in cuts.items()}
    best = [mark for mark in evenness if evenness[mark] == max(evenness.values()) > 0.5]
    if not best:
        raise UserError(
            f"{path}: no tab, semicolon or comma cuts its lines into the same columns. "
            "Write one pair a line with a tab between the sides, or save it again as CSV."
        )
    if len(best) > 1:
        names = " and ".join(_SEPARATORS[mark] for mark in best)
        raise UserError(f"{path}: both {names} could separate its columns. Add a header row, or use tabs.")
    return best[0]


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
        else:
            kinds["needed" if {'"', ",", separator} & set("".join(_QUOTED.findall(line))) else "needless"] += 1
    # Needless quotes around a cell are text, unless the program that wrote the table quotes every cell.
    everything_quoted = kinds["needed"] + kinds["needless"] > kinds["plain"] + kinds["text"]
    return everything_quoted or kinds["needed"] > kinds["text"] + kinds["needless"]


def _records(path: Path, lines: Iterable[str], separator: str, quoted: bool, strict: bool = True) -> Iterator[Record]:
    """The rows that are not empty, without the empty cells and the attribution at their ends."""
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(
        (line.replace("\r", " ") + "\n" for line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            while cells and (not cells[-1].strip() or (len(cells) > 2 and cells[-1].startswith(_ATTRIBUTION))):
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(f'{path}:{line}: broken quoting ({error}). Write a quote inside a cell as "".') from None


def _usual_width(records: list[Record]) -> tuple[int, float]:
    """The most common number of columns, of two or more, and the share of rows that have it."""
    widths = Counter(len(cells) for _, cells in records if len(cells) > 1)
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    return width, rows / max(len(records), 1)


def _header(records: list[Record], *languages: str | None) -> tuple[int, list[str | None]] | None:
    """The line of the first row that names two languages or roles, and what each of its cells names."""
    known = _MEANINGS | {language: language for language in languages if language}
    for line, cells in records[:_TITLE_ROWS]:
        headings = [_HEADING.fullmatch(cell.strip().lower()) for cell in cells]
        meanings = [known.get(heading[1]) if heading else None for heading in headings]
        if len(set(meanings) - {None}) > 1:
            return line, meanings
    return None
