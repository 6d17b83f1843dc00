"""From the pieces that a model read and wrote to the tokens of the real text: words, and marks of punctuation.

The two differ by all that the guards did, so they are matched character by character, as two versions of one text.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from nmt.translation.inference.guards.spans import WORD_CHARACTER

TOKEN = re.compile(rf"({WORD_CHARACTER}+|\S)")  # in a script without spaces, each character is one
COPIED_AT_ONCE = 128  # characters in a block
LEAST_LINK = 0.25  # of a target token's attention


@dataclass(slots=True)
class Run:
    """What the model read and wrote once, or else a text that was copied."""

    source: list[str]  # pieces, as they are spelt
    target: list[str]
    links: np.ndarray  # [target pieces, source pieces]

    @classmethod
    def of(
        cls,
        source: list[str],
        target: list[str],
        links: np.ndarray,
        marks: Mapping[str, str],
        swaps: Iterable[tuple[str, str]] = (),
    ) -> "Run":
        """From pieces as their vocabularies name them. What a mark stood for was copied.

        Each of the `swaps` is a text that the model read, and the one that the source has in its place.
        """
        source, target = list(map(_spelt, source)), list(map(_spelt, target))
        if marks:
            (source, columns, read), (target, rows, written) = _unmasked(source, marks), _unmasked(target, marks)
            links = links[rows][:, columns] / np.bincount(columns, minlength=1)[columns]
            for mark in marks.keys() & read.keys() & written.keys():
                links[written[mark]] = 0
                links[written[mark], read[mark]] = 1
        if swaps:
            source, links = _unswapped(source, target, links, {"".join(read.split()): own for read, own in swaps})
        return cls(source, target, links)

    @classmethod
    def copies(cls, text: str) -> list["Run"]:
        text = "".join(text.split())
        chunks = (list(text[first : first + COPIED_AT_ONCE]) for first in range(0, len(text), COPIED_AT_ONCE))
        return [cls(chunk, chunk, np.eye(len(chunk), dtype=np.float32)) for chunk in chunks]


class Block(NamedTuple):
    """The tokens of one run. No link leaves it."""

    source: range
    target: range
    links: np.ndarray  # [target tokens, source tokens]


class Alignment:
    """The blocks, which cover both texts in order."""

    def __init__(self, source: list[str], target: list[str], runs: Sequence[Run]) -> None:
        self.source, self.target = source, target
        runs = runs or [Run([], [], np.zeros((0, 0)))]
        sources = _in_tokens(source, [run.source for run in runs])
        targets = _in_tokens(target, [run.target for run in runs])
        self.blocks = []
        for run, (read, in_source), (written, in_target) in zip(runs, sources, targets, strict=True):
            means = in_target / np.maximum(in_target.sum(axis=1, keepdims=True), 1)
            shares = in_source / np.maximum(in_source.sum(axis=0), 1)
            links = _balanced(means @ run.links @ shares.T)
            _link_copies(links, source[read.start : read.stop], target[written.start : written.stop])
            self.blocks.append(Block(read, written, links))
        self._starts = [block.source.start for block in self.blocks]

    def block_of(self, token: int) -> Block:
        return self.blocks[bisect_right(self._starts, token) - 1]

    def word_pairs(self, source_words: list[int], target_words: list[int]) -> list[tuple[int, int]]:
        """Given the number of each token's word. Each token has its best link, unless that is weak."""
        source_counts, target_counts = _counted(self.source, source_words), _counted(self.target, target_words)
        pairs = set()
        for read, written, links in self.blocks:
            links = links * np.outer(target_counts[written], source_counts[read])
            if links.size:
                is_best = (links == links.max(axis=1, keepdims=True)) | (links == links.max(axis=0))
                for target, source in np.argwhere(is_best & (links >= LEAST_LINK)).tolist():
                    pairs.add((source_words[read[source]], target_words[written[target]]))
        return sorted(pairs)


def word_numbers(text: str, offsets: Sequence[int]) -> list[int]:
    """For each offset, which of the text's whitespace-separated words it is in."""
    starts = [match.start() for match in re.finditer(r"\S+", text)]
    return [bisect_right(starts, offset) - 1 for offset in offsets]


@lru_cache(maxsize=1 << 16)
def _spelt(piece: str) -> str:
    return "?" if piece.startswith("<0x") else piece.replace("▁", "").lstrip("Ġ")


def _unmasked(pieces: list[str], marks: Mapping[str, str]) -> tuple[list[str], list[int], dict[str, range]]:
    """With what each mark stood for, a character a piece. Also the piece that each was, and each mark's place."""
    ends = list(accumulate(map(len, pieces)))
    text, done = "".join(pieces), 0
    spelt: list[str] = []
    origins: list[int] = []
    places = {}
    for match in re.finditer("|".join([*map(re.escape, marks), "$"]), text):
        while done < match.start():
            origins.append(bisect_right(ends, done))
            spelt.append(text[done : min(ends[origins[-1]], match.start())])
            done += len(spelt[-1])
        characters = "".join(marks.get(match[0], "").split())
        places[match[0]] = range(len(spelt), len(spelt) + len(characters))
        spelt += characters
        origins += [bisect_right(ends, done)] * len(characters)
        done = match.end()
    return spelt, origins, places


def _unswapped(
    source: list[str], target: list[str], links: np.ndarray, swaps: Mapping[str, str]
) -> tuple[list[str], np.ndarray]:
    """The source with its own words, and the links to those. Where a swapped text was copied, that is their place."""
    own, columns, places = _unmasked(source, swaps)
    firsts, origins, shares = np.unique(columns, return_inverse=True, return_counts=True)
    links = (np.add.reduceat(links * list(map(bool, source)), firsts, axis=1) / shares)[:, origins]
    written, ends = "".join(target), list(accumulate(map(len, target)))
    for text in swaps.keys() & places.keys():
        if written.count(text) == "".join(source).count(text) == 1:
            start, place = written.index(text), slice(places[text].start, places[text].stop)
            rows = slice(bisect_right(ends, start), bisect_right(ends, start + len(text) - 1) + 1)
            links[:, place] *= 0.5
            links[rows] = 0
            links[rows, place] = 1 / len(places[text])
    return own, links


def _in_tokens(tokens: list[str], runs: list[list[str]]) -> list[tuple[range, np.ndarray]]:
    """For each run, its tokens and a table [tokens, pieces] of those that share a character."""
    pieces = [piece for run in runs for piece in run]
    sizes = np.fromiter(map(len, tokens), int, len(tokens))
    piece_at = np.arange(len(pieces)).repeat(np.fromiter(map(len, pieces), int, len(pieces)))  # by character
    if not len(piece_at) or not tokens:
        empty = [(range(len(tokens), len(tokens)), np.zeros((0, len(run)))) for run in runs[1:]]
        return [(range(len(tokens)), np.zeros((len(tokens), len(runs[0])))), *empty]
    text, seen = "".join(tokens), "".join(pieces)
    if text != seen:
        piece_at = piece_at[_matched(text, seen)]
    token_at = np.arange(len(tokens)).repeat(sizes)
    first_pieces, characters = [0, *accumulate(map(len, runs))], [0, *sizes.cumsum().tolist()]
    first_tokens = piece_at[characters[:-1]].searchsorted(first_pieces).tolist()
    found = []
    for (start, stop), (first, end) in zip(pairwise(first_tokens), pairwise(first_pieces), strict=True):
        table, own = np.zeros((stop - start, end - first), np.float32), slice(characters[start], characters[stop])
        table[token_at[own] - start, np.minimum(piece_at[own], end - 1) - first] = 1
        found.append((range(start, stop), table))
    return found


def _matched(text: str, seen: str) -> np.ndarray:
    """For each character of `text`, the one of `seen` that is in its place, or else the one before."""
    lower = text.lower(), seen.lower()
    if tuple(map(len, lower)) == (len(text), len(seen)):
        text, seen = lower
    places = np.empty(len(text), int)
    for tag, start, end, first, last in Levenshtein.opcodes(text, seen, score_hint=32).as_list():
        if tag == "delete":
            places[start:end] = max(first - 1, 0)
        elif tag != "insert":
            places[start:end] = np.arange(first, last)
    return places


def _balanced(links: np.ndarray) -> np.ndarray:
    """A word that draws many tokens' attention says less about each. An article looks at its noun, for one."""
    shared = links / (links.sum(axis=0) + 0.1)
    return shared * (links.sum(axis=1, keepdims=True) / (shared.sum(axis=1, keepdims=True) + 1e-9))


def _link_copies(links: np.ndarray, source: list[str], target: list[str]) -> None:
    """A name, number or placeholder that each side has once needs no attention. Short words may be false friends."""
    read, written = Counter(source), Counter(target)
    for token in read.keys() & written.keys():
        if read[token] == written[token] == 1 and _is_word(token) and not (len(token) < 4 and token.islower()):
            row, column = target.index(token), source.index(token)
            links[:, column] *= 0.5
            links[row] = 0
            links[row, column] = 1


def _is_word(token: str) -> bool:
    return token[0].isalnum() or "\ue000" <= token <= "\uf8ff"


def _counted(tokens: list[str], words: list[int]) -> np.ndarray:
    """Punctuation counts only where it is a word by itself."""
    real = {word for token, word in zip(tokens, words, strict=True) if _is_word(token)}
    return np.array([_is_word(token) or word not in real for token, word in zip(tokens, words, strict=True)], bool)
