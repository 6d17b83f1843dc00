"""A glossary as a table: a term and its translation in each row, or one word that is never to be translated."""

import re
from pathlib import Path
from typing import NamedTuple

from nmt.errors import UserError
from nmt.text.headers import find_header, may_be_header, read_header
from nmt.text.identifying import Identifier
from nmt.text.languages import same_language
from nmt.text.lines import read_lines
from nmt.text.tables import SEPARATOR_NAMES, Dialect, Record, find_dialect

_NO_TEXT_TABLES = {".xlsx", ".xls", ".ods", ".docx", ".pdf", ".tbx", ".tmx", ".xml", ".json", ".jsonl", ".yaml", ".yml"}
# Also a fence, a rule, and Excel's line that names the separator. But #hashtag may be a term, and # a heading.
_COMMENT = re.compile(r"\s*(?:#(?:[ #]|$)|```|[-=|:+ ]*[-=]{3}[-=|:+ ]*$|sep=.$)").match
_OTHER_SEPARATOR = re.compile(r"=|->|→|: | [-–—] |\S  +\S").search
_DO_NOT_TRANSLATE = "(?:do ?n[o'’]t|never|no)[ _-]?translate|dnt|nicht übersetzen"
_NEVER = re.compile(f"{_DO_NOT_TRANSLATE}|keep", re.IGNORECASE).fullmatch  # as a heading
_STAYS = re.compile(rf"[(\[<]?(?:{_DO_NOT_TRANSLATE})[)\]>]?", re.IGNORECASE).fullmatch  # in a translation's place
_UNFILLED = re.compile(r"[-–—?]+|n/a|tbd|todo|#(?:n/a|nv|\w+[!?])", re.IGNORECASE).fullmatch  # or a formula's error
_RETIRED = re.compile("forbidden|deprecated|obsolete|rejected|do not use|verboten|veraltet", re.IGNORECASE).fullmatch
_GRAMMAR = re.compile(r" [({\[](?:[mfnv]\.|(?:pl|sg|noun|verb|adj|adjective|adv|adverb)\.?)[)}\]]")  # file (noun)
_GENDER = re.compile(r" [({\[][mfn][)}\]]")  # Datei (f)
_ALTERNATIVES = re.compile(r" / |; | ?\| ?")
_YES = {"yes", "y", "x", "true", "1", "ja", "wahr", "✓", "✔", "✔️", "☑", "✅"}
_NO = {"", "no", "n", "false", "0", "nein", "falsch", "-", "n/a", "☐"}
_IDENTIFIED_ROWS = 200

Entry = tuple[str, str | None]


class _Layout(NamedTuple):
    first: int  # the line where the terms begin
    width: int
    source: int  # column
    target: int
    never: int | None = None  # it ticks the row's term, or has a word of its own
    other_languages: tuple[int, ...] = ()
    header: list[str] | None = None  # it may come again, above each section


def read_entries(path: Path, source: str, target: str, encoding: str) -> list[Entry]:
    if path.suffix.lower() in _NO_TEXT_TABLES:
        raise UserError(f"{path}: a glossary is a table of plain text. Save it as CSV, or with tabs between columns.")
    lines = ["" if _COMMENT(line) else line for line in read_lines(path, encoding)]
    dialect = _dialect(path, lines, source, target)
    records = [(line, _trimmed(cells)) for line, cells in dialect.records(path, lines)]
    if records and all(_names_its_languages(cells) for _, cells in records):
        records = [(line, cells[:2]) for line, cells in records if all(map(same_language, cells[2:], (source, target)))]
        if not records:
            raise UserError(f"{path}: none of its rows ends in {source} and {target}. Choose --source and --target.")
    if any(len(cells) > 1 for _, cells in records):
        layout = _layout(path, records, source, target)
        entries = [entry for record in records for entry in _entries(path, record, layout, dialect)]
    else:
        entries = _word_list(path, records, source, target)
    if not entries:
        raise UserError(f"{path}: it has no terms. Write a term and its translation on each line, with a tab between.")
    return entries


def _dialect(path: Path, lines: list[str], source: str, target: str) -> Dialect:
    """The separator that finds a header, else the one that cuts most rows."""

    def fit(separator: str, records: list[Record]) -> float:
        share = sum(len(cells) > 1 for _, cells in records) / max(len(records), 1)
        if separator == "\t" and any(len(_trimmed(cells)) > 1 for _, cells in records):
            share += 0.5  # terms seldom hold a tab, and often a comma
        return share + 2 * bool(find_header(path, records, source, target))

    found = find_dialect(path, lambda: lines, "\t;,|", fit)
    dialect, records = found or (Dialect(",", quoted=True), [])
    cut = [line for line, cells in records if len(cells) > 1]
    is_prose = all(f"{dialect.separator} " in lines[line - 1] for line in cut)  # Acme, Inc.
    if cut and 2 * len(cut) <= len(records) and is_prose and not find_header(path, records, source, target):
        raise UserError(
            f"{path}:{cut[0]}: is {lines[cut[0] - 1][:60]!r} one term, or a term and its translation? "
            "Put one term in double quotes, or a tab between two."
        )
    return dialect


def _names_its_languages(cells: list[str]) -> bool:
    """As each row of DeepL's glossaries does: invoice,Rechnung,EN,DE."""
    return len(cells) == 4 and all(re.fullmatch("[a-z]{2}(-[a-z]{2,4})?", cell.lower()) for cell in cells[2:])


def _word_list(path: Path, records: list[Record], source: str, target: str) -> list[Entry]:
    words = [cells[0] for _, cells in records]
    if 2 * sum(bool(_OTHER_SEPARATOR(word)) for word in words) > len(words):
        line, (word,) = next(record for record in records if _OTHER_SEPARATOR(record[1][0]))
        raise UserError(f"{path}:{line}: {word[:60]!r} is one column. Put a tab between a term and its translation.")
    if len(words) > 1:
        (heading,) = read_header(path, records, *records[0], source, target).headings
        is_heading = heading.role or heading.cell.lower() == source or (heading.sure and heading.language == source)
        if is_heading or _NEVER(words[0]):
            del words[0]
    return [(word, None) for word in words]


def _layout(path: Path, records: list[Record], source: str, target: str) -> _Layout:
    if found := find_header(path, records, source, target):
        line, header = found
        columns, headings = header.columns(source, target), list(enumerate(header.headings))
        never = next((column for column, heading in headings if _NEVER(heading.cell)), None)
        others = tuple(column for column, heading in headings if heading.language and column not in (*columns, never))
        return _Layout(line + 1, len(headings), *columns, never, others, dict(records)[line])

    rows = [(line, cells) for line, cells in records if len(cells) > 1]
    first, top = rows[0]
    width = max(len(top), len(rows[len(rows) // 2][1]))
    texts = [column for column in range(width) if _holds_text(rows, column)]
    if len(texts) != 2:
        raise UserError(
            f"{path}: {len(texts)} of its {width} columns hold text, so which are the terms? "
            f"Add a header row that names two of them {source} and {target}."
        )
    header = read_header(path, records, first, top, source, target)
    if may_be_header([header.headings[column] for column in texts if column < len(top)]) and len(rows) > 1:
        raise UserError(
            f"{path}:{first}: is {', '.join(top)[:60]!r} a header or a term? "
            f"Begin with a header row that names the columns {source} and {target}."
        )
    terms = [cells[texts[0]] for _, cells in rows[:_IDENTIFIED_ROWS] if texts[0] < len(cells)]
    if Identifier(source, target).is_mostly_in_target_language(terms):
        raise UserError(
            f"{path}: its first column, with {terms[0][:40]!r}, is in {target}, not {source}. "
            f"Make its first row name the columns {target} and {source}."
        )
    return _Layout(1, width, texts[0], texts[1])


def _entries(path: Path, record: Record, layout: _Layout, dialect: Dialect) -> list[Entry]:
    line, cells = record
    if line < layout.first or cells == layout.header:
        return []
    if len(cells) > layout.width:
        raise UserError(
            f"{path}:{line}: {len(cells)} columns, where the table has {layout.width}. "
            f"Put text that holds {SEPARATOR_NAMES[dialect.separator]} in double quotes."
        )
    cells = cells + [""] * (layout.width - len(cells))
    term, translation = (_GRAMMAR.sub("", cells[column]) for column in (layout.source, layout.target))
    not_notes = (layout.source, layout.target, *layout.other_languages)
    if any(_RETIRED(cell) for column, cell in enumerate(cells) if column not in not_notes):
        return []
    never = "" if layout.never is None else cells[layout.never]
    if term and (never.lower() in _YES or _STAYS(translation)):
        return [(term, None)]
    entries: list[Entry] = [] if never.lower() in _YES | _NO else [(never, None)]
    if not (term and translation) and any(cells[column] for column in layout.other_languages):
        return entries  # a row for other languages
    if translation and not term:
        raise UserError(f"{path}:{line}: {translation[:60]!r} translates nothing. Fill in its term, or delete the row.")
    if _UNFILLED(translation) and not _UNFILLED(term):
        raise UserError(
            f"{path}:{line}: {translation!r} is no translation of {term[:60]!r}. "
            "Fill it in, delete the row, or empty the cell if the term is never to be translated."
        )
    return [*entries, *_pairs(term, translation)] if term else entries


def _pairs(term: str, translation: str) -> list[Entry]:
    """A cell may list several translations, unless the term is such a list too, as On / Off is."""
    if "(" not in term:  # as point (f) has
        translation = _GENDER.sub("", translation)
    listed = [translation] if _ALTERNATIVES.search(term) else _ALTERNATIVES.split(translation)
    entries: list[Entry] = [(term, each) for each in listed if each]
    return entries or [(term, None)]


def _holds_text(rows: list[Record], column: int) -> bool:
    return 2 * sum(any(map(str.isalpha, cells[column])) for _, cells in rows if column < len(cells)) >= len(rows)


def _trimmed(cells: list[str]) -> list[str]:
    """Without the spaces around cells, and the empty cells at the end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
