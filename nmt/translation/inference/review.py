"""Telling the user how a file went: which lines were flagged, and whether it is in the model's language at all."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Self

from nmt.text.identifying import Census
from nmt.text.languages import english_name
from nmt.translation.inference.results import Flag, Flags

log = logging.getLogger(__name__)

ENOUGH_LINES = 1000  # to warn of a wrong language before the end
_REASONS = {
    Flag.COPIED: "copied in whole or in part",
    Flag.CUT: "cut into parts",
    Flag.SHORT: "much too short",
    Flag.TARGET_LANGUAGE: "in the target language already",
}


class Review:
    """If there is a `listing`, it gets a row for each flagged line: its number, a tab, and its flags."""

    def __init__(self, source: str, listing: Path | None) -> None:
        self.lines = self._flagged = 0
        self._counts: Counter[Flag] = Counter()
        self._source, self._census, self._has_warned = source, Census(source), False
        self._listing = listing.open("w", encoding="utf-8", newline="\n") if listing else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._listing:
            self._listing.close()

    def add(self, lines: list[str], flags: list[Flags], numbers: Iterable[int] | None = None) -> None:
        """`numbers` are for a document, where not every line has text."""
        for number, found in zip(numbers or count(self.lines + 1), flags, strict=False):
            if found:
                self._flagged += 1
                self._counts.update(found)
                if self._listing:
                    print(number, ",".join(sorted(found)), sep="\t", file=self._listing, flush=True)
        self.lines += len(lines)
        self._census.add(lines)
        if self.lines >= ENOUGH_LINES:
            self._check_language()

    def report(self) -> None:
        self._check_language()
        if self._flagged:
            counts = ", ".join(f"{self._counts[flag]:,} {_REASONS[flag]}" for flag in Flag if self._counts[flag])
            where = f"{self._listing.name} lists them" if self._listing else "--flags FILE lists them"
            log.info(f"Lines to check: {self._flagged:,} of {self.lines:,} ({counts}). {where}.")

    def _check_language(self) -> None:
        if not self._has_warned and (language := self._census.other_language()):
            self._has_warned = True
            log.warning(
                f"The text seems to be mostly {english_name(language)}, but the model translates from "
                f"{english_name(self._source)}. Check the file, or choose another --model."
            )
