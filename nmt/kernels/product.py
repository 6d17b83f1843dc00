"""x @ W.T + bias in 8-bit integers.

A row of x becomes low + step * q, with q from 0 to 255 and its own low and step. A row of W becomes scale * w, with w
signed. Their product is then step * scale * (q · w) + low * scale * sum(w), and only q · w is real work.
"""

import math
from collections.abc import Callable, Iterator

from nmt.kernels.activations import ACTIVATIONS
from nmt.kernels.language import (
    FLOATS,
    INDEX,
    INTS,
    LANES,
    Value,
    Variable,
    builder,
    converted,
    forget_loads,
    loop,
    shuffled,
)
from nmt.kernels.matrix import Lanes, Matrix, parts
from nmt.kernels.processor import Processor
from nmt.kernels.vectors import (
    LOWERED_BY,
    across,
    dot4,
    floats,
    fma,
    folded,
    lowered_dot4,
    maximum,
    minimum,
    rounded,
    short_dot4,
)

LOW, STEP = 0, 1  # the columns of a quantised x's `ranges`
SCALE, TOTAL, BIAS = 0, 1, 2  # the three `terms` of a row of W; its total is scale * sum(w)
TINY = 1e-20  # stands in for the step of a row that is all one number
SHORT_RUN = LANES // 4  # quads whose products are added in 16 bits, where there is no VNNI


def quantise(rows: Value, out: Matrix, ranges: Matrix, x: Matrix) -> None:
    for row in loop(rows):
        lows, highs = Variable(math.inf, FLOATS), Variable(-math.inf, FLOATS)
        for part in parts(x.width):
            lows.set(minimum(lows, x[row, part]))
            highs.set(maximum(highs, x[row, part]))
        low = across(lows, minimum)
        step = maximum((across(highs, maximum) - low) * (1 / 255), TINY)
        ranges[row, LOW], ranges[row, STEP], inverse = low, step, 1.0 / step
        for part in parts(x.width):
            out[row, part] = rounded((x[row, part] - low) * inverse)


def quantise_weights(rows: Value | int, out: Matrix, terms: Matrix, weights: Matrix, processor: Processor) -> None:
    """Without VNNI, a vector's products are first added in 16 bits, as two sums, so the weights must be smaller."""
    quantise_within(magnitude if processor.vnni else _short_bounds, rows, out, terms, weights)


def quantise_within(
    bound: Callable[[Value], Value], rows: Value | int, out: Matrix, terms: Matrix, weights: Matrix
) -> None:
    """A row's scale makes 127 of the highest `bound` of its vectors."""
    for row in loop(rows):
        highs, total = Variable(TINY, FLOATS), Variable(0, INTS)
        for part in parts(weights.width):
            highs.set(maximum(highs, bound(weights[row, part])))
        scale = across(highs, maximum) * (1 / 127)
        for part in parts(weights.width):
            out[row, part] = whole = rounded(weights[row, part] * (1.0 / scale))
            total += whole
        terms[row, SCALE], terms[row, TOTAL] = scale, scale * across(total)


def magnitude(x: Value) -> Value:
    return maximum(x, x * -1.0)


def short_bound(total: Value, magnitudes: Value) -> Value:
    """What may be scaled to 127, given the sum of the weights whose products share 16 bits, and of their magnitudes.

    The positive weights may add up to 128, since 255 * 128 fits, and so may the negative. They get 120, which
    leaves room for rounding, and which eight equal weights share exactly.
    """
    return (magnitudes + magnitude(total)) * (0.5 * 127 / 120)


def _short_bounds(weights: Value) -> Value:
    neighbours = [lane ^ 1 for lane in range(LANES)]
    return short_bound(*(folded(x + shuffled(x, x, neighbours), 4) for x in (weights, magnitude(weights))))


def product(
    rows: Value,
    out: Matrix,
    x: Matrix,
    ranges: Matrix,
    panels: Matrix,
    terms: Matrix,
    activation: str | None,
    processor: Processor,
    share: Value | int = 0,  # of the panels, where several threads work
    shares: Value | int = 1,
) -> None:
    """A row of `panels` has the weights for `tile_width` columns of `out`, in the order in which a tile reads them.

    `terms` is [3, out.width].
    """
    at_once = 1 if processor.vnni else SHORT_RUN
    turns = x.quads.width // at_once
    for panel in own_share(out.width // processor.tile_width, share, shares):
        done, fetched = Variable(0), Variable(0)
        for height in processor.tile_heights:
            for first in loop(rows - (height - 1), height, done):
                kind = _LoweredTile if processor.is_arm else Tile
                tile = kind(panel, [first + row for row in range(height)], processor, processor.tile_width)
                for turn in loop(turns):
                    # A large model's weights come from memory. The first tiles fetch the next panel while they work.
                    panels.quads.prefetch(panel + 1, fetched + turn * LANES)
                    tile.add(x, panels, [turn * at_once + quad for quad in range(at_once)])
                tile.store(out, ranges, terms, activation)
                fetched.set(minimum(fetched + turns * LANES, panels.quads.width - turns * LANES))


def own_share(count: int, share: Value | int, shares: Value | int) -> Iterator[Value]:
    """A loop over one of `shares` unbroken parts of range(count)."""
    first, stop = (
        Value(builder.get().udiv(converted(index * count, INDEX), converted(shares, INDEX)))
        for index in (share, share + 1)
    )
    return loop(stop, 1, Variable(first))


class Tile:
    """A few rows by one panel's columns, in registers."""

    def __init__(self, panel: Value, rows: list[Value], processor: Processor, width: int) -> None:
        self.panel, self.rows, self.processor, self.width = panel, rows, processor, width
        self.starts = range(0, width, LANES)
        self.totals = [[Variable(0, INTS) for _ in self.starts] for _ in rows]

    def add(self, x: Matrix, panels: Matrix, quads: list[Value]) -> None:
        firsts = [quad * self.width for quad in quads]
        for row, totals in zip(self.rows, self.totals, strict=True):
            inputs = [x.quads[row, quad] for quad in quads]
            for total, start in zip(totals, self.starts, strict=True):
                weights = [panels.quads[self.panel, Lanes(first + start)] for first in firsts]
                total.set(self.dots(total, inputs, weights))
            if not self.processor.vnni:
                forget_loads()  # these weights do not fit into the registers: each row reads them from the cache

    def dots(self, total: Value, inputs: list[Value], weights: list[Value]) -> Value:
        """Of a short run of quads, or with VNNI of one."""
        if not self.processor.vnni:
            return short_dot4(total, inputs, weights)
        return dot4(total, inputs[0], weights[0], self.processor)

    def store(self, out: Matrix, ranges: Matrix, terms: Matrix, activation: str | None) -> None:
        for start, totals in zip(self.starts, zip(*self.totals, strict=True), strict=True):
            part = Lanes(self.panel * self.width + start)
            scale, weight_total, bias = (terms[term, part] for term in (SCALE, TOTAL, BIAS))
            for row, total in zip(self.rows, totals, strict=True):
                y = fma(floats(total), scale * ranges[row, STEP], fma(weight_total, ranges[row, LOW], bias))
                out[row, part] = ACTIVATIONS[activation](y)


class _LoweredTile(Tile):
    """For Arm, and only over all quads: what the lowered inputs leave out is then a multiple of sum(w)."""

    def dots(self, total: Value, inputs: list[Value], weights: list[Value]) -> Value:
        return lowered_dot4(total, inputs[0], weights[0])

    def store(self, out: Matrix, ranges: Matrix, terms: Matrix, activation: str | None) -> None:
        for start, totals in zip(self.starts, zip(*self.totals, strict=True), strict=True):
            part = Lanes(self.panel * self.width + start)
            weight_sum = rounded(terms[TOTAL, part] / maximum(terms[SCALE, part], 2.0**-126))  # padding has no scale
            for total in totals:
                total += weight_sum * LOWERED_BY  # in integers, so that the result is VNNI's to the last bit
        super().store(out, ranges, terms, activation)
