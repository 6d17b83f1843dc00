"""The product of nmt.kernels.product for what comes out of a ReLU, of which 70 to 97% is zero.

A row of x lists its other inputs. Their weights are fetched four at a time, and interleaved into quads on the way.
"""

from llvmlite import ir

from nmt.kernels.language import INTS, LANES, Value, Variable, loop, reinterpreted, shuffled, when
from nmt.kernels.matrix import Lanes, Matrix
from nmt.kernels.processor import Processor
from nmt.kernels.product import Tile, magnitude, own_share, quantise_within
from nmt.kernels.vectors import dot4, lanes_where

PANEL_WIDTH = 4 * LANES  # columns: one input's weights for them are a vector of bytes
ROWS_TO_FETCH = 3  # from which on the whole next panel is fetched meanwhile; fewer rows need little of it
BLOCK = 16  # bytes, within which every processor interleaves in one instruction


def quantise_sparse_weights(rows: Value, out: Matrix, terms: Matrix, weights: Matrix, processor: Processor) -> None:
    """Without VNNI, the products of any two may be added in 16 bits."""
    largest = 127 if processor.vnni else 64
    quantise_within(lambda vector: magnitude(vector) * (127 / largest), rows, out, terms, weights)


def nonzero(rows: Value, places: Matrix, values: Matrix, x: Matrix) -> None:
    """A row of `places` says how many of that row's bytes are not zero, and then which. Zeros fill the last quad."""
    for row in loop(rows):
        count = Variable(0)
        for start in loop(x.width, 4 * LANES):
            for lane in lanes_where(*(x[row, Lanes(start + part * LANES)] != 0 for part in range(4))):
                places[row, 1 + count], values[row, count] = start + lane, x[row, start + lane]
                count += 1
        places[row, 0] = count
        for spare in range(3):
            places[row, 1 + count + spare], values[row, count + spare] = 0, 0


def sparse_product(
    rows: Value,
    out: Matrix,
    places: Matrix,
    values: Matrix,
    ranges: Matrix,
    panels: Matrix,  # [panels, inputs * PANEL_WIDTH], the columns in the order that `_interleaved` puts right
    terms: Matrix,
    processor: Processor,
    share: Value,
    shares: Value,
) -> None:
    for panel in own_share(out.width // PANEL_WIDTH, share, shares):
        for row in loop(rows):
            with when(rows >= ROWS_TO_FETCH):
                for line in own_share(panels.width // PANEL_WIDTH, row, rows):
                    panels.prefetch(panel + 1, line * PANEL_WIDTH)
            tile = Tile(panel, [row], processor, PANEL_WIDTH)
            for first in loop(places[row, 0], 4):
                starts = [places[row, 1 + first + index] * LANES for index in range(4)]
                quads = _interleaved(*(panels.quads[panel, Lanes(start)] for start in starts))
                for total, weights in zip(tile.totals[0], quads, strict=True):
                    total.set(dot4(total, values.quads[row, first >> 2], weights, processor))
            tile.store(out, ranges, terms, None)


def _interleaved(a: Value, b: Value, c: Value, d: Value) -> list[Value]:
    """Quads with a byte of each. Result i has them for the i-th quarter of every BLOCK."""
    return [quads for ab, cd in zip(_zipped(a, b, 1), _zipped(c, d, 1), strict=True) for quads in _zipped(ab, cd, 2)]


def _zipped(a: Value, b: Value, size: int) -> list[Value]:
    """Elements of `size` bytes from a and b in turn: from the first half of every BLOCK, and from the second."""
    count, in_block = 4 * LANES // size, BLOCK // size
    a, b = (reinterpreted(side, ir.VectorType(ir.IntType(8 * size), count)) for side in (a, b))
    halves = [[at for at in range(count) if at % in_block // (in_block // 2) == half] for half in range(2)]
    return [reinterpreted(shuffled(a, b, [at + side for at in half for side in (0, count)]), INTS) for half in halves]
