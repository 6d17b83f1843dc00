"""x @ W.T + bias in 8-bit integers.

A row of x becomes low + step * q, with q from 0 to 255 and its own low and step. A row of W becomes scale * w, with w
signed. Their product is then step * scale * (q · w) + low * scale * sum(w), and only q · w is real work.
"""

import math

from nmt.kernels.activations import ACTIVATIONS
from nmt.kernels.language import FLOATS, INTS, LANES, Lanes, Matrix, Value, Variable, loop, parts, shuffled
from nmt.kernels.processor import Processor
from nmt.kernels.vectors import across, dot4, floats, fma, maximum, minimum, rounded

LOW, STEP = 0, 1  # the columns of a quantised x's `ranges`
SCALE, TOTAL, BIAS = 0, 1, 2  # the three `terms` of a row of W; its total is scale * sum(w)
TINY = 1e-20  # stands in for the step of a row that is all one number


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
    """Without VNNI, two neighbours' products are first added in 16 bits, so their sum too must fit into a byte."""
    for row in loop(rows):
        highs, total = Variable(TINY, FLOATS), Variable(0, INTS)
        for part in parts(weights.width):
            vector = weights[row, part]
            neighbours = shuffled(vector, vector, [lane ^ 1 for lane in range(LANES)])
            for bounded in [vector] if processor.vnni else [vector, vector + neighbours]:
                highs.set(maximum(highs, maximum(bounded, bounded * -1.0)))
        scale = across(highs, maximum) * (1 / 127)
        for part in parts(weights.width):
            out[row, part] = whole = rounded(weights[row, part] * (1.0 / scale))
            total += whole
        terms[row, SCALE], terms[row, TOTAL] = scale, scale * across(total)


def product(
    rows: Value,
    out: Matrix,
    x: Matrix,
    ranges: Matrix,
    panels: Matrix,
    terms: Matrix,
    activation: str | None,
    processor: Processor,
) -> None:
    """A row of `panels` has the weights for `tile_width` columns of `out`, in the order in which a tile reads them.

    `terms` is [3, out.width].
    """

    def tile(panel: Value, tile_rows: list[Value]) -> None:
        starts = range(0, processor.tile_width, LANES)
        totals = [[Variable(0, INTS) for _ in starts] for _ in tile_rows]
        for quad in loop(x.quads.width):
            weights = [panels.quads[panel, Lanes(quad * processor.tile_width + start)] for start in starts]
            for row, row_totals in zip(tile_rows, totals, strict=True):
                inputs = x.quads[row, quad]
                for total, weight in zip(row_totals, weights, strict=True):
                    total.set(dot4(total, inputs, weight, processor))
        for start, column_totals in zip(starts, zip(*totals, strict=True), strict=True):
            part = Lanes(panel * processor.tile_width + start)
            scale, weight_total, bias = (terms[term, part] for term in (SCALE, TOTAL, BIAS))
            for row, total in zip(tile_rows, column_totals, strict=True):
                y = fma(floats(total), scale * ranges[row, STEP], fma(weight_total, ranges[row, LOW], bias))
                out[row, part] = ACTIVATIONS[activation](y)

    for panel in loop(out.width // processor.tile_width):
        done = Variable(0)
        for height in processor.tile_heights:
            for first in loop(rows - (height - 1), height, done):
                tile(panel, [first + row for row in range(height)])
