"""The text that a stage translates: each line once, in random order, and none that is held out."""

from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
import regex

from nmt.progress import bar
from nmt.text.cleaning import clean_source, clean_target
from nmt.translation.data.monolingual import Line
from nmt.translation.inference.guards.splitting import sentences

_SEED = 0  # the order must be the same when a run resumes
_NOT_SPELLING = regex.compile(r"&\w+;|[^\p{L}\p{M}\p{N}]+")  # a mark may be a vowel


class ShuffledLines:
    """Shuffled, so that a stage that runs out of time has a fair sample. The text stays on disk, in `scratch`."""

    def __init__(self, lines: Iterable[Line], scratch: IO[bytes]) -> None:
        files: dict[Path, int] = {}
        starts, keys, end = array("q"), array("q"), 0
        for path, number, raw in bar(lines, "Reading", unit=" lines"):
            text = clean_target(raw)
            starts.append(end)
            keys.append(hash(text))
            end += scratch.write(f"{files.setdefault(path, len(files))}\t{number}\t{text}\n".encode())
        distinct = np.sort(np.unique(np.frombuffer(keys, np.int64), return_index=True)[1])
        self._starts = np.random.RandomState(_SEED).permutation(np.frombuffer(starts, np.int64)[distinct])
        self._files, self._scratch = list(files), scratch
        self.repeated = len(keys) - len(distinct)

    def __len__(self) -> int:
        return len(self._starts)

    def take(self, first: int, count: int) -> list[Line]:
        lines = []
        for start in self._starts[first : first + count].tolist():
            self._scratch.seek(start)
            file, number, text = self._scratch.readline().decode().removesuffix("\n").split("\t")
            lines.append((self._files[int(file)], int(number), text))
        return lines


class HeldOut:
    """The validation and test sentences of both languages, whatever their case, spacing and punctuation."""

    def __init__(self, pairs: Iterable[tuple[str, str]], languages: tuple[str, str]) -> None:
        self._keys: set[str] = set()
        for pair in pairs:
            for line, language in zip(pair, languages, strict=True):
                self._keys.update(map(_key, [line, *sentences(clean_target(line), language)]))

    def __contains__(self, text: str) -> bool:
        return _key(text) in self._keys


def _key(text: str) -> str:
    return _NOT_SPELLING.sub("", clean_source(text)).casefold()
