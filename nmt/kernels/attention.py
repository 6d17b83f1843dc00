"""Attention over a log of keys and values that is never reordered or padded.

Each entry of the log names the one before it, in its sentence or among its beam's ancestors, and each query names the
last entry that it may see. Following that chain takes the place of a mask, and of copying a cache.
"""

import math
from typing import NamedTuple

from nmt.kernels.language import FLOATS, LANES, Lanes, Matrix, Value, Variable, loop, parts, repeat, where
from nmt.kernels.vectors import across, exp, first_lanes, fma, maximum, sums

COLUMNS_AT_ONCE = 8 * LANES  # of the weighted values, in registers


class Heads(NamedTuple):
    count: int
    d_k: int
    width: int  # d_k, padded to whole vectors
    values_at: int  # the column of the log at which the values begin; the keys begin at 0


def attention(
    rows: Value,
    out: Matrix,
    queries: Matrix,
    log: Matrix,
    last: Matrix,
    previous: Matrix,
    seen: Matrix,  # room for the longest chain, and a vector more
    weights: Matrix,  # as much room for each head
    heads: Heads,
) -> None:
    for row in loop(rows):
        count = _follow(last[row], previous, seen)
        for head in loop(heads.count):
            highest = Variable(-math.inf, FLOATS)
            for keys in parts(count):
                entries = [seen[keys.start + lane] for lane in range(LANES)]
                dots = [Variable(0, FLOATS) for _ in entries]
                for part in parts(heads.width):
                    columns = Lanes(head * heads.width + part.start)
                    for dot, entry in zip(dots, entries, strict=True):
                        dot.set(fma(queries[row, columns], log[entry, columns], dot))
                weights[head, keys] = scores = sums(dots) * heads.d_k**-0.5
                highest.set(maximum(highest, scores))
            _softmax(weights, head, count, across(highest, maximum))

        used = heads.count * heads.width
        for first in range(0, out.width, COLUMNS_AT_ONCE):
            starts = range(first, min(first + COLUMNS_AT_ONCE, out.width), LANES)
            context = {start: Variable(0, FLOATS) for start in starts}
            for key in loop(count):
                for start in (start for start in starts if start < used):
                    value = log[seen[key], Lanes(heads.values_at + start)]
                    context[start].set(fma(weights[start // heads.width, key], value, context[start]))
            for start in starts:
                out[row, Lanes(start)] = context[start]


def _follow(last: Value, previous: Matrix, seen: Matrix) -> Value:
    """Write the chain to `seen`, with repeats after it to fill the last vector, and give its length."""
    entry, count = Variable(last), Variable(0)
    for _ in repeat(lambda: entry >= 0):
        seen[count] = entry
        entry.set(previous[entry])
        count += 1
    seen[Lanes(count)] = last
    return count


def _softmax(scores: Matrix, head: Value, count: Value, highest: Value) -> None:
    total = Variable(0, FLOATS)
    for keys in parts(count):
        scores[head, keys] = share = where(first_lanes(count - keys.start), exp(scores[head, keys] - highest), 0.0)
        total += share
    inverse = 1.0 / across(total)
    for keys in parts(count):
        scores[head, keys] *= inverse
