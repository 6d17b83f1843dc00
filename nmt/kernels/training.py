"""The int8 products for training, where both factors change at every step and must be quantised anew."""

from dataclasses import replace
from functools import reduce
from typing import Any

from nmt.kernels.language import FLOATS, INTS, LANES, Value, Variable, loop, where
from nmt.kernels.matrix import Lanes, Matrix, parts
from nmt.kernels.processor import Processor
from nmt.kernels.product import (
    BIAS,
    LOW,
    SCALE,
    SHORT_RUN,
    STEP,
    TINY,
    TOTAL,
    magnitude,
    product,
    quantise,
    quantise_weights,
    short_bound,
)
from nmt.kernels.team import shared
from nmt.kernels.vectors import across, floats, fma, maximum, minimum, rounded

ROWS_AT_ONCE = 48  # they stay in the cache from quantising to the last panel
COLUMNS_AT_ONCE = 64
SHORT_SUMS = [[4 * quad + byte for quad in range(SHORT_RUN) for byte in pair] for pair in ((0, 1), (2, 3))]  # rows
# Shares of 2^32 whose multiples fill a square most evenly: the inverse of the plastic number and of its square.
DITHER_DOWN, DITHER_ACROSS = 0xC13FA9A9 - 2**32, 0x91E10DA5 - 2**32


def multiply(
    counter: Matrix,
    rows: Value,
    out: Matrix,
    x: Matrix,
    quantised: Matrix,
    ranges: Matrix,
    panels: Matrix,
    terms: Matrix,
    processor: Processor,
) -> None:
    for first in shared(counter, rows, ROWS_AT_ONCE):
        count, scratch = minimum(rows - first, ROWS_AT_ONCE), (quantised.from_row(first), ranges.from_row(first))
        quantise(count, *scratch, x.from_row(first))
        product(count, out.from_row(first), *scratch, panels, terms, None, processor)


def multiply_dithered(
    counter: Matrix,
    rows: Value,
    out: Matrix,
    x: Matrix,
    quantised: Matrix,
    ranges: Matrix,
    panels: Matrix,
    terms: Matrix,
    processor: Processor,
) -> None:
    """The same for rows like a softmax's, with thousands of numbers that are too small for a step."""
    for first in shared(counter, rows, ROWS_AT_ONCE):
        stop = minimum(rows, first + ROWS_AT_ONCE)
        for row in loop(stop, 1, Variable(first)):
            span = _Span()
            for part in parts(x.width):
                span.cover(x[row, part])
            levels = _Levels(across(span.low, minimum), across(span.high, maximum))
            ranges[row, LOW], ranges[row, STEP] = levels.low[0], levels.step[0]
            for part in parts(x.width):
                quantised[row, part] = levels.of(x, row, part)
        scratch = quantised.from_row(first), ranges.from_row(first)
        product(stop - first, out.from_row(first), *scratch, panels, terms, None, processor)


def multiply_transposed(
    counter: Matrix,
    rows: Value,
    out: Matrix,
    sums: Matrix,
    x: Matrix,
    quantised: Matrix,
    ranges: Matrix,
    panels: Matrix,
    terms: Matrix,
    processor: Processor,
) -> None:
    """x.T times what `pack_columns` made of as many rows, and the sums of x's columns."""
    quads = depth(rows) // 4
    quantised, panels = _as_wide(quantised, 4 * quads), _as_wide(panels, 4 * quads * processor.tile_width)
    for first in shared(counter, x.width, COLUMNS_AT_ONCE):
        columns = [Lanes(first + start) for start in range(0, COLUMNS_AT_ONCE, LANES)]
        spans, totals = [_Span() for _ in columns], [Variable(0, FLOATS) for _ in columns]
        for row in loop(rows):
            x.prefetch(row + 16, first)
            for part, span, total in zip(columns, spans, totals, strict=True):
                span.cover(x[row, part])
                total += x[row, part]
        for part, span, total in zip(columns, spans, totals, strict=True):
            sums[part], levels = total, _Levels(span.low, span.high)
            for lane in range(LANES):
                ranges[part.start + lane, LOW], ranges[part.start + lane, STEP] = levels.low[lane], levels.step[lane]
            for quad in loop(quads):
                joined = _joined([levels.of(x, minimum(quad * 4 + row, rows - 1), part) for row in range(4)])
                for lane in range(LANES):
                    quantised.quads[part.start + lane, quad] = joined[lane]
        scratch = quantised.from_row(first), ranges.from_row(first)
        product(Variable(COLUMNS_AT_ONCE), out.from_row(first), *scratch, panels, terms, None, processor)


def pack_rows(
    counter: Matrix,
    panels: Matrix,
    terms: Matrix,
    weights: Matrix,
    bias: Matrix,
    quantised: Matrix,
    row_terms: Matrix,
    processor: Processor,
) -> None:
    """For x @ weights.T + bias. The last two matrices are scratch."""
    width = processor.tile_width
    for first in shared(counter, terms.width, width):
        rows = quantised.from_row(first)
        quantise_weights(width, rows, row_terms.from_row(first), weights.from_row(first), processor)
        for row in loop(width):
            terms[SCALE, first + row], terms[TOTAL, first + row] = (row_terms[first + row, t] for t in (SCALE, TOTAL))
            terms[BIAS, first + row] = bias[first + row]
        for quad in loop(rows.quads.width):
            for column in range(width):  # a row of the weights makes a column of the output
                panels.quads[first // width, quad * width + column] = rows.quads[column, quad]


def pack_columns(
    counter: Matrix, rows: Value, panels: Matrix, terms: Matrix, weights: Matrix, processor: Processor
) -> None:
    """For x @ weights. Four rows' values for one column make a quad, so nothing needs transposing."""
    width, starts, quads = processor.tile_width, range(0, processor.tile_width, LANES), depth(rows) // 4
    panels = _as_wide(panels, 4 * quads * width)

    def padded(row: Value, column: Value) -> Value:
        return where(row < rows, weights[minimum(row, rows - 1), Lanes(column)], 0.0)

    for first in shared(counter, terms.width, width):
        highs, totals = [Variable(TINY, FLOATS) for _ in starts], [Variable(0, INTS) for _ in starts]
        for top in loop(rows, 4 * SHORT_RUN):
            for start, high in zip(starts, highs, strict=True):
                for together in SHORT_SUMS:
                    high.set(maximum(high, _bound([padded(top + row, first + start) for row in together], processor)))
        inverses = [127.0 / high for high in highs]
        for quad in loop(quads):
            for start, inverse, total in zip(starts, inverses, totals, strict=True):
                a, b, c, d = (rounded(padded(quad * 4 + row, first + start) * inverse) for row in range(4))
                total += a + b + c + d
                panels.quads[first // width, Lanes(quad * width + start)] = _joined([a & 255, b & 255, c & 255, d])
        for start, inverse, total in zip(starts, inverses, totals, strict=True):
            part = Lanes(first + start)
            terms[SCALE, part], terms[TOTAL, part], terms[BIAS, part] = 1.0 / inverse, floats(total) / inverse, 0.0


def depth(rows: Any) -> Any:
    """The terms of a sum over so many rows, with the padding."""
    return (rows + (LANES - 1)) // LANES * LANES


class _Span:
    """In each lane, from the lowest to the highest number so far. It always has zero in it."""

    def __init__(self) -> None:
        self.low, self.high = Variable(0, FLOATS), Variable(0, FLOATS)

    def cover(self, vector: Value) -> None:
        self.low.set(minimum(self.low, vector))
        self.high.set(maximum(self.high, vector))


class _Levels:
    """Bytes for a gradient, most of whose numbers are zero or nearly so.

    Their rounding errors would add up. So zero is one of the levels, and a dither rounds the rest without bias.
    """

    def __init__(self, low: Value, high: Value) -> None:
        self.step = floats(maximum((high - low) * (1 / 254), TINY))
        self.inverse = 1.0 / self.step
        self.zero = floats(rounded(0.499 - low * self.inverse))
        self.low = self.zero * self.step * -1.0

    def of(self, x: Matrix, row: Value, part: Lanes) -> Value:
        lanes = Value(INTS(list(range(LANES)))) * DITHER_ACROSS
        dither = floats(lanes + (row * DITHER_DOWN + part.start * DITHER_ACROSS))  # it wraps around
        level = fma(dither, 2.0**-32, fma(x[row, part], self.inverse, self.zero))
        return rounded(minimum(maximum(level, 0.0), 255.0))


def _bound(weights: list[Value], processor: Processor) -> Value:
    """As in `quantise_weights`, but with a lane for each column."""
    magnitudes = list(map(magnitude, weights))
    if processor.vnni:
        return reduce(maximum, magnitudes)
    return short_bound(reduce(Value.__add__, weights), reduce(Value.__add__, magnitudes))


def _joined(four: list[Value]) -> Value:
    a, b, c, d = four
    return a + (b << 8) + (c << 16) + (d << 24)


def _as_wide(matrix: Matrix, width: Value) -> Matrix:
    """With a width that follows from the batch, so that one kernel serves every batch."""
    return replace(matrix, width=width)  # type: ignore[arg-type]
