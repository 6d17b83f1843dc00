"""The int8 product for training, where the weights change at every step and must be packed anew, both ways round."""

from nmt.kernels.language import FLOATS, INTS, LANES, Value, Variable, loop
from nmt.kernels.matrix import Lanes, Matrix
from nmt.kernels.processor import Processor
from nmt.kernels.product import BIAS, SCALE, TINY, TOTAL, product, quantise, quantise_weights
from nmt.kernels.team import shared
from nmt.kernels.vectors import floats, maximum, minimum, rounded

ROWS_AT_ONCE = 96  # they stay in the cache from quantising to the last panel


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


def pack_columns(counter: Matrix, panels: Matrix, terms: Matrix, weights: Matrix, processor: Processor) -> None:
    """For x @ weights. Four rows' values for one column make a quad, so nothing needs transposing."""
    width, starts = processor.tile_width, range(0, processor.tile_width, LANES)
    quads = panels.quads.width // width
    for first in shared(counter, terms.width, width):
        highs, totals = [Variable(TINY, FLOATS) for _ in starts], [Variable(0, INTS) for _ in starts]
        for row in loop(4 * quads, 2):
            for start, high in zip(starts, highs, strict=True):
                one, other = weights[row, Lanes(first + start)], weights[row + 1, Lanes(first + start)]
                for bounded in [one, other] if processor.vnni else [one, other, one + other]:  # see quantise_weights
                    high.set(maximum(high, maximum(bounded, bounded * -1.0)))
        inverses = [127.0 / high for high in highs]
        for quad in loop(quads):
            for start, inverse, total in zip(starts, inverses, totals, strict=True):
                a, b, c, d = (rounded(weights[quad * 4 + row, Lanes(first + start)] * inverse) for row in range(4))
                total += a + b + c + d
                joined = (a & 255) + ((b & 255) << 8) + ((c & 255) << 16) + (d << 24)
                panels.quads[first // width, Lanes(quad * width + start)] = joined
        for start, inverse, total in zip(starts, inverses, totals, strict=True):
            part = Lanes(first + start)
            terms[SCALE, part], terms[TOTAL, part], terms[BIAS, part] = 1.0 / inverse, floats(total) / inverse, 0.0
