"""The formats of tagged text: reading them, and writing them back with other tags."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from nmt.errors import UserError
from nmt.tagging.formats import CONLLU_WIDTH, Format, format_of
from nmt.text.lines import read_lines

Column = Literal["upos", "xpos"]

COLUMNS = {"upos": 3, "xpos": 4}
HEAD = 200  # lines from which the format is told

_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # the id of a multiword range or of an empty node


@dataclass
class Sentence:
    lines: list[str] = field(default_factory=list)  # as they were read, with comments and the closing blank line
    rows: list[int] = field(default_factory=list)  # in a column format, each word's place in `lines`
    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


class TaggedFile:
    """A file, or standard input for None, to be read once.

    To be tagged by a model that knows `tagset`, it may lack tags. Without `tagset`, every word must have one.
    """

    def __init__(
        self,
        path: Path | None,
        column: Column = "upos",
        encoding: str = "utf-8",
        format: Format | None = None,
        tagset: Collection[str] | None = None,
    ) -> None:
        self.name, self.column, self.gold = str(path or "standard input"), column, tagset is None
        lines = read_lines(path, encoding)
        typed = path is None and sys.stdin.isatty()
        head = [] if format else list(islice(lines, 1 if typed else HEAD))
        if len(head) == 1 and "\r" in head[0]:
            raise UserError(f"{self.name}: its lines end in carriage returns alone. Save it with LF or CRLF.")
        self.format = format or format_of(self.name, head, tagset)
        self.lines = enumerate(chain(head, lines), 1)
        self.separator: str | None = None  # of two columns; the first row settles it

    def __iter__(self) -> Iterator[Sentence]:
        """Every line is in some sentence, so a sentence may have no words."""
        return self._in_columns() if self.format in ("conllu", "conll") else self._in_lines()

    def retagged(self, sentence: Sentence, tags: Sequence[str]) -> list[str]:
        """The sentence's lines, with `tags` in place of any that it had."""
        if self.format in ("slashes", "text"):
            return [" ".join(f"{word}/{tag}" for word, tag in zip(sentence.words, tags, strict=True))]
        lines = sentence.lines.copy()
        for row, word, tag in zip(sentence.rows, sentence.words, tags, strict=True):
            if self.format == "conll":
                lines[row] = f"{word}{self.separator}{tag}"
            else:
                cells = lines[row].split("\t")
                cells[COLUMNS[self.column]] = tag
                lines[row] = "\t".join(cells)
        return lines

    def _in_lines(self) -> Iterator[Sentence]:
        for number, line in self.lines:
            if self.format == "text":
                yield Sentence(words=line.split())
                continue
            sentence = Sentence()
            for token in line.split():
                word, _, tag = token.rpartition("/")
                if not (word and tag):
                    raise self._malformed(number, f"{token[:40]!r} is not a word, a slash and a tag. {self._remedy}")
                sentence.words.append(word)
                sentence.tags.append(tag)
            yield sentence

    def _in_columns(self) -> Iterator[Sentence]:
        read_row = self._conllu_row if self.format == "conllu" else self._conll_row
        sentence = Sentence()
        for number, line in self.lines:
            sentence.lines.append(line)
            if not line.strip():
                yield sentence
                sentence = Sentence()
            elif pair := read_row(number, line, len(sentence.words)):
                sentence.rows.append(len(sentence.lines) - 1)
                sentence.words.append(pair[0])
                sentence.tags.append(pair[1])
        if sentence.lines:
            yield sentence

    def _conllu_row(self, number: int, line: str, before: int) -> tuple[str, str] | None:
        if line.lstrip().startswith("#"):
            return None
        cells = _cells(line)
        if len(cells) != CONLLU_WIDTH:
            raise self._malformed(
                number, f"CoNLL-U has {CONLLU_WIDTH} columns between tabs, and this has {len(cells)}."
            )
        if cells[0] != str(before + 1):
            if _NOT_A_WORD.fullmatch(cells[0]):
                return None
            remedy = "Number a sentence's words from 1, and put a blank line after it"
            raise self._malformed(number, f"the id is {cells[0][:40]!r}, where {before + 1} is due. {remedy}.")
        word, tag = cells[1], cells[COLUMNS[self.column]]
        if not word:
            raise self._malformed(number, "the word is missing from column 2.")
        if self.gold and tag in ("", "_"):
            remedy = "Fill it in, or choose the other column with --column"
            raise self._malformed(number, f"{word[:40]!r} has no {self.column.upper()} tag. {remedy}.")
        return word, tag

    def _conll_row(self, number: int, line: str, _: int) -> tuple[str, str]:
        self.separator = self.separator or (" " if line.split()[1:] and "\t" not in line.strip() else "\t")
        cells = _cells(line) if self.separator == "\t" else line.split()
        if len(cells) == 1 and not self.gold and len(line.split()) == 1:
            return cells[0], ""
        if len(cells) != 2 or not all(cells) or " " in cells[1]:
            between = "a tab" if self.separator == "\t" else "a space"
            raise self._malformed(number, f"{line[:40]!r} is not a word, {between} and a tag. {self._remedy}")
        if self.gold and cells[1] == "_":
            raise self._malformed(number, f"{cells[0][:40]!r} has no tag. Fill it in.")
        return cells[0], cells[1]

    @property
    def _remedy(self) -> str:
        remedy = "Write word/TAG, two columns or CoNLL-U."
        return remedy if self.gold else f"{remedy} For plain text, give --format text."

    def _malformed(self, number: int, fault: str) -> UserError:
        return UserError(f"{self.name}:{number}: {fault}")


def _cells(line: str) -> list[str]:
    """A word may be a space itself, as in some Chinese and Japanese corpora."""
    return [cell.strip() or cell for cell in line.rstrip().split("\t")]
