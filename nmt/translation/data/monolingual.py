"""Text in one of a corpus's two languages, without translations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from nmt.errors import UserError
from nmt.text.identifying import Census
from nmt.text.languages import english_name, from_name
from nmt.text.lines import UNDECODABLE, read_lines, undecodable
from nmt.text.sides import match_sides
from nmt.translation.data.folders import format_of, language_in_name
from nmt.translation.data.survey import UNDECODABLE_SHARE

SAMPLE_LINES = 20_000
LEAST_SHARE = 0.3  # of a sample that is recognised as its language; short lines are recognised as none
LEAD = 9  # times the other language's share
_STRUCTURED = re.compile(r"""\{\s*"|<[?!a-zA-Z/].*>$|.*\t""").match  # JSON, XML or columns

Line = tuple[Path, int, str]  # file, line number, text


@dataclass(frozen=True)
class Monolingual:
    path: Path
    is_target: bool  # or else it is in the source language

    @classmethod
    def find(cls, path: Path, source: str, target: str, encoding: str) -> Self:
        """Its name or its text must tell its language, and they must not disagree."""
        sample = _sample(path, encoding)
        named, seen = _by_name(path, source, target), _by_text(sample, source, target)
        if seen not in (None, source, target):
            raise UserError(
                f"{path}: the text seems to be {english_name(seen or '')}, but the corpus is {source} to {target}. "
                "Give --monolingual text in one of those."
            )
        if named and seen and named != seen:
            raise UserError(
                f"{path}: its name says {english_name(named)}, but the text seems to be {english_name(seen)}. "
                "Check the file, or rename it."
            )
        language = named or seen
        if not language:
            raise UserError(
                f"{path}: cannot tell that this is all {english_name(source)} or all {english_name(target)}. "
                f"Keep one language in a file, and end its name in .{source} or .{target}."
            )
        return cls(path, language == target)

    def lines(self, encoding: str) -> Iterator[Line]:
        """Without those that are empty, and a stray one that does not decode."""
        number, damaged, first = 0, 0, 0
        for number, text in enumerate(read_lines(self.path, encoding, strict=False), 1):
            if UNDECODABLE in text:
                damaged, first = damaged + 1, first or number
            elif text.strip():
                yield self.path, number, text
        if damaged > UNDECODABLE_SHARE * number:
            raise UserError(f"{self.path}:{first} ({damaged:,} of {number:,} lines): {undecodable(encoding)}")


def _sample(path: Path, encoding: str) -> list[str]:
    if not path.is_file():  # a pipe can be read only once
        fault = "not a file" if path.exists() else "no such file"
        raise UserError(f"{path}: {fault}. Give --monolingual a text file, once for each that you have.")
    stripped = (line.strip() for line in read_lines(path, encoding, strict=False))
    sample = list(islice(filter(None, stripped), SAMPLE_LINES))
    if not sample:
        raise UserError(f"{path}: there is no text in it. Fill it, or leave it out.")
    if format_of(path) or sum(bool(_STRUCTURED(line)) for line in sample) > len(sample) / 2:
        raise UserError(
            f"{path}: this has columns or markup. Give --monolingual plain text, a sentence or paragraph a line, "
            "and give pairs to --data."
        )
    return sample


def _by_name(path: Path, source: str, target: str) -> str | None:
    """The language that the name ends in, as in news.de-en.de, or else the only one of the two that it holds."""
    ending = language_in_name(path)
    words = [from_name(word) or word for word in re.findall(r"[^\W\d_]+", path.name.lower())]
    for tags in ([ending] if ending else [], words):
        sources, targets = match_sides(tags, source, target)
        if bool(sources) != bool(targets):
            return source if sources else target
    return None


def _by_text(sample: list[str], source: str, target: str) -> str | None:
    """The source, the target, or the code of a third language. None if the text is mixed or does not tell."""
    as_source, as_target = Census(source), Census(target)
    as_source.add(sample)
    as_target.add(sample)
    for language, own, other in ((source, as_source, as_target), (target, as_target, as_source)):
        if own.share() >= max(LEAST_SHARE, LEAD * other.share()):
            # A language that the detector lacks is taken for a relative, which may be the other one.
            return language if other.is_possible else None
    third = as_source.other_language()
    return third if third == as_target.other_language() else None
