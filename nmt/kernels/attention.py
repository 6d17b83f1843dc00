"""Attention over a cache of keys and values that is never reordered or padded.

Each entry of the cache names the one before it, in its sentence or among its beam's ancestors, and each query names the
last entry that it may see. Following that chain takes the place of a mask, and of copying a cache.
"""

import math
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from nmt.kernels.language import FLOATS, LANES, Value, Variable, loop, repeat, when, where
from nmt.kernels.matrix import Lanes, Matrix, parts
from nmt.kernels.vectors import exp, first_lanes, fma, folded, maximum, minimum, sums

GROUP = 4  # a vector of scores has this many heads for each of this many keys, so short sentences waste few lanes
COLUMNS_AT_ONCE = 8 * LANES  # of the weighted values, in registers


class Heads(NamedTuple):
    number: int
    scale: float  # of the scores
    width: int  # d_k, padded to whole vectors
    values_at: int  # the column of the cache at which the values begin; the keys begin at 0


def attention(
    rows: Value,
    out: Matrix,
    queries: Matrix,
    cache: Matrix,
    last: Matrix,
    previous: Matrix,
    positions: Matrix | None,  # [rows], with `biases`
    biases: Matrix | None,  # [groups, distances * GROUP]: from a key far after its query to one as far before it
    seen: Matrix,  # room for the longest chain, and a group more
    weights: Matrix,  # [as much room, GROUP]
    heads: Heads,
    kept: Matrix | None,  # [rows, groups, kept_keys, GROUP]: the weights, from the last key to the first
    kept_keys: Value | int,  # while this is 0, none are kept
) -> None:
    def scores(row: Value, first_key: Value, group: range) -> Value:
        pairs = list(product(range(GROUP), (group[head % len(group)] for head in range(GROUP))))
        dots = {pair: Variable(0, FLOATS) for pair in pairs}
        for part in parts(heads.width):
            for (key, head), dot in dots.items():
                columns = Lanes(head * heads.width + part.start)
                dot.set(fma(queries[row, columns], cache[seen[first_key + key], columns], dot))
        return sums([dots[pair] for pair in pairs]) * heads.scale

    def biased(found: Value, row: Value, count: Value, first_key: Value, group: int) -> Value:
        if not (biases and positions):
            return found
        before_query = positions[row] - (count - 1 - first_key)  # the chain runs from the last key to the first
        bias = biases[group, Lanes(biases.width // 2 + before_query * GROUP)]
        return where(first_lanes((count - first_key) * GROUP), found + bias, -math.inf)

    def fetch(entry: Variable, columns: Iterable[int]) -> None:
        """While one row's keys or values are read, the next row's come from memory, an `entry` at a time."""
        if cache.dtype == "float16":  # the decoder's; the encoder's have just been written
            for column in columns:
                cache.prefetch(entry, column)
            entry.set(previous[maximum(entry, 0)])

    def write_context(row: Value, count: Value, inverses: Value, starts: range) -> None:
        context = {start: Variable(0, FLOATS) for start in starts}
        ahead = Variable(last[minimum(row + 1, rows - 1)])
        for key in loop(count):
            fetch(ahead, [heads.values_at + start for start in starts[::2]])
            for start, total in context.items():
                value = cache[seen[key], Lanes(heads.values_at + start)]
                total.set(fma(weights[key, start // heads.width % GROUP], value, total))
        for start, total in context.items():
            out[row, Lanes(start)] = total * inverses[start // heads.width % GROUP]

    def keep(place: Value, count: Value, inverses: Value, kept: Matrix) -> None:
        for part in parts(minimum(count, kept_keys) * GROUP):
            kept[Lanes(place * kept_keys * GROUP + part.start)] = weights[part] * inverses

    count, followed = Variable(0), Variable(-1)
    for row in loop(rows):
        with when(last[row] != followed):  # a sentence's pieces, or its beams, see the same
            count.set(_follow(last[row], previous, seen))
            followed.set(last[row])
        for first in range(0, heads.number, GROUP):
            group = range(first, min(first + GROUP, heads.number))
            highs, ahead = Variable(-math.inf, FLOATS), Variable(last[minimum(row + 1, rows - 1)])
            end = group.stop * heads.width
            for key in loop(count, GROUP):
                for _ in range(GROUP):
                    fetch(ahead, range(first * heads.width, end, 2 * LANES))
                found = biased(scores(row, key, group), row, count, key, first // GROUP)
                weights[key, Lanes(0)] = found
                highs.set(maximum(highs, found))
            inverses = 1.0 / _exponentiate(weights, count * GROUP, folded(highs, GROUP, maximum))
            if kept:
                keep(row * math.ceil(heads.number / GROUP) + first // GROUP, count, inverses, kept)
            for start in range(first * heads.width, end, COLUMNS_AT_ONCE):
                write_context(row, count, inverses, range(start, min(start + COLUMNS_AT_ONCE, end), LANES))
        for start in range(heads.number * heads.width, out.width, LANES):
            out[row, Lanes(start)] = 0


def _follow(last: Value, previous: Matrix, seen: Matrix) -> Value:
    """Write the chain to `seen`, with repeats after it to fill the last group, and give its length."""
    entry, count = Variable(last), Variable(0)
    for _ in repeat(lambda: entry >= 0):
        seen[count] = entry
        entry.set(previous[entry])
        count += 1
    for spare in range(GROUP - 1):
        seen[count + spare] = last
    return count


def _exponentiate(scores: Matrix, size: Value, highest: Value) -> Value:
    """Turn the scores into the softmax's numerators, and give each head's denominator."""
    total = Variable(0, FLOATS)
    for part in parts(size):
        scores[part] = share = where(first_lanes(size - part.start), exp(scores[part] - highest), 0.0)
        total += share
    return folded(total, GROUP)
