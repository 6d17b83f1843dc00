"""Carrying marks across an alignment, from the gaps between a source's tokens to those between its translation's.

Gap i comes before token i. A pair goes around the run of tokens that owes most to the ones it held, within its parent's
run and beside its siblings'. So pairs come out nested as they were, whatever the model wrote.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from nmt.text.marked import Role
from nmt.translation.inference.alignment.tokens import Alignment, Block
from nmt.translation.inference.markup.layout import Layout
from nmt.translation.inference.markup.marks import Mark

BARRED = -1e6  # the gain of a token that a pair may not have
LEAST_HELD = 0.1  # of a token's attention, for a pair to start or end with it
FOREIGN = 0.8  # what attention to other words costs, where that to the pair's own gains 1
EXTRA_WORD = 0.5  # what each word costs that a pair holds more than it did


@dataclass(slots=True, eq=False)
class _Node:
    """A pair or a point."""

    marks: list[Mark]
    start: int  # gaps of the source
    stop: int
    children: list["_Node"] = field(default_factory=list)
    first: int = 0  # gaps of the translation
    last: int = 0


def project(source: Layout, target: Layout, alignment: Alignment) -> dict[int, list[Mark]]:
    """The marks in each gap of the translation."""
    if target.tokens == source.tokens:
        return {gap: source.marks(gap) for gap in source.gaps}
    root = _tree(source)
    root.last = len(target.tokens)
    projection, parents = _Projection(source, target, alignment), [root]
    while parents:
        parent = parents.pop()
        projection.place_children(parent)
        parents += [child for child in parent.children if child.children]

    placed: dict[int, list[Mark]] = defaultdict(list)
    points = (mark for gap in source.gaps for mark in source.marks(gap) if mark.role is Role.POINT)
    pending: list[tuple[_Node, bool]] = [(child, False) for child in reversed(root.children)]
    while pending:
        node, is_closing = pending.pop()
        if is_closing:
            placed[node.last].append(node.marks[1])
        elif len(node.marks) == 1:
            placed[node.first].append(next(points))  # in their own order, even where their parents have swapped
        else:
            placed[node.first].append(node.marks[0])
            pending += [(node, True), *((child, False) for child in reversed(node.children))]
    return placed


def _tree(source: Layout) -> _Node:
    path = [_Node([], 0, len(source.tokens))]
    for gap in source.gaps:
        for mark in source.marks(gap):
            if mark.role is Role.CLOSE:
                node = path.pop()
                node.stop = gap
                node.marks.append(mark)
            else:
                node = _Node([mark], gap, gap)
                path[-1].children.append(node)
                if mark.role is Role.OPEN:
                    path.append(node)
    return path[0]


class _Projection:
    def __init__(self, source: Layout, target: Layout, alignment: Alignment) -> None:
        self._source, self._target, self._alignment = source, target, alignment

    def place_children(self, parent: _Node) -> None:
        """And sort them as the translation has them."""
        taken: set[int] = set()
        pairs = [child for child in parent.children if child.start < child.stop]
        for pair in sorted(pairs, key=self._sureness, reverse=True) if len(pairs) > 1 else pairs:
            self._place_pair(pair, parent, taken)
        spans = sorted((pair.first, pair.last, pair.start) for pair in pairs if pair.first < pair.last)
        for child in parent.children:
            if child.start == child.stop:
                child.first = child.last = self._cut(child.start, parent)
            if child.first == child.last and (found := bisect_right(spans, (child.first,))):
                first, last, start = spans[found - 1]
                if child.first < last:
                    child.first = child.last = first if child.start <= start else last
        parent.children.sort(key=lambda child: (child.first, child.last))

    def _sureness(self, pair: _Node) -> float:
        """A pair that spans blocks must have the middle. Of the others, the clearest link chooses first."""
        block = self._alignment.block_of(pair.start)
        return np.inf if pair.stop > block.source.stop else float(_held(block, pair).max(initial=0))

    def _place_pair(self, pair: _Node, parent: _Node, taken: set[int]) -> None:
        head, tail = self._alignment.block_of(pair.start), self._alignment.block_of(pair.stop - 1)

        def gains(block: Block) -> list[float]:
            found = zip(block.target, self._gains(block, pair), strict=True)
            return [gain if parent.first <= at < parent.last and at not in taken else BARRED for at, gain in found]

        if (pair.start, pair.stop) == (parent.start, parent.stop):
            first, last = parent.first, parent.last
        elif head is not tail:
            first = head.target.stop - _best_start(gains(head)[::-1])
            last = tail.target.start + _best_start(gains(tail))
        else:
            first, last = (head.target.start + gap for gap in self._best_run(head, pair, gains(head)))
        if first < last:
            first, last = self._widened(first, last, taken)
        pair.first, pair.last = (min(max(gap, parent.first), parent.last) for gap in (first, last))
        for block in (head, tail):
            taken.update(range(max(pair.first, block.target.start), min(pair.last, block.target.stop)))

    def _widened(self, first: int, last: int, taken: set[int]) -> tuple[int, int]:
        """To the whole of each term's word that the run has a part of."""
        while first in self._target.seams and first - 1 not in taken:
            first -= 1
        while last in self._target.seams and last not in taken:
            last += 1
        return first, last

    def _gains(self, block: Block, pair: _Node) -> list[float]:
        """For each target token, by how much more it attends to what the pair holds than to the rest."""
        if pair.start <= block.source.start and block.source.stop <= pair.stop:
            return [1.0] * len(block.target)
        held = _held(block, pair)
        return (held - FOREIGN * (block.links.sum(axis=1) - held)).tolist()

    def _best_run(self, block: Block, pair: _Node, gains: list[float]) -> tuple[int, int]:
        held, tokens = _held(block, pair), self._target.tokens[block.target.start : block.target.stop]
        if not tokens:
            return 0, 0
        if pair.stop - pair.start == len(block.source) and BARRED not in gains:
            return 0, len(tokens)
        favourite = int(held.argmax())
        is_fragment = self._source.is_within_word(pair.start) or self._source.is_within_word(pair.stop)
        if max(gains) == BARRED or (is_fragment and gains[favourite] == BARRED):
            return favourite, favourite

        own = self._source.tokens[pair.start : pair.stop]
        opens, closes = _may_border(own[0], tokens), _may_border(own[-1], tokens)
        best, run = -np.inf, (favourite, favourite)
        sums, words = [0.0, *accumulate(gains)], [0, *accumulate(token[0].isalnum() for token in tokens)]
        allowed = sum(token[0].isalnum() for token in own) * 3 // 2
        allowed *= max(round(len(block.target) / len(block.source)), 1)  # where a character is a token
        core = [at for at, weight in enumerate(held.tolist()) if weight > LEAST_HELD and gains[at] != BARRED]
        for first in (at for at in core if opens[at]):
            for last in (at + 1 for at in core if at >= first and closes[at]):
                total = sums[last] - sums[first] - EXTRA_WORD * max(words[last] - words[first] - allowed, 0)
                if total > best:
                    best, run = total, (first, last)
        if best < BARRED / 2:  # hardly any attention went to it
            free = (at for at in range(len(tokens)) if gains[at] != BARRED)
            first = max(free, key=lambda at: (opens[at], held[at]))
            return first, first + 1
        return run

    def _cut(self, gap: int, parent: _Node) -> int:
        """The gap of the translation that has most of what came before `gap` before it, and of the rest after it."""
        if gap in (parent.start, parent.stop):
            return parent.first if gap == parent.start else parent.last
        source, target, links = self._alignment.block_of(gap)
        cut = target.start
        if gap > source.start and len(target) > 1:
            before = 2 * links[:, : gap - source.start].sum(axis=1) - links.sum(axis=1)
            alike = [self._likeness(gap, place) for place in target[1:]]
            cut += 1 + int((before.cumsum()[:-1] + np.array(alike)).argmax())
        return min(max(cut, parent.first), parent.last)

    def _likeness(self, gap: int, place: int) -> int:
        """A point for a space in both or in neither, and one for the same token after it, such as a bracket."""
        source, target = self._source, self._target
        return (bool(source.spaces[gap]) == bool(target.spaces[place])) + (source.tokens[gap] == target.tokens[place])


def _held(block: Block, pair: _Node) -> np.ndarray:
    """Each target token's attention to what the pair holds."""
    return block.links[:, max(pair.start - block.source.start, 0) : pair.stop - block.source.start].sum(axis=1)


def _best_start(gains: list[float]) -> int:
    """How many of the first gains have the greatest sum."""
    return int(np.argmax([0.0, *accumulate(gains)]))


def _may_border(own: str, tokens: list[str]) -> list[bool]:
    """Which tokens may be at the end of a pair that had `own` there: after a word, no punctuation."""
    return [token[0].isalnum() or token == own or not own[0].isalnum() for token in tokens]
