"""Kernels that go through a matrix row by row."""

from nmt.kernels.language import FLOATS, LANES, Value, Variable, loop
from nmt.kernels.matrix import Lanes, Matrix, parts
from nmt.kernels.vectors import across, fma, sqrt


def embed(
    rows: Value, out: Matrix, ids: Matrix, table: Matrix, scale: float, positions: Matrix, encodings: Matrix | None
) -> None:
    for row in loop(rows):
        piece, position = ids[row], positions[row]
        for part in parts(out.width):
            out[row, part] = fma(table[piece, part], scale, encodings[position, part] if encodings else 0.0)


def add(rows: Value, out: Matrix, x: Matrix, y: Matrix) -> None:
    for part in parts(rows * out.width):
        out[part] = x[part] + y[part]


def multiply(rows: Value, out: Matrix, x: Matrix, y: Matrix) -> None:
    for part in parts(rows * out.width):
        out[part] = x[part] * y[part]


def append(rows: Value, cache: Matrix, used: Value, x: Matrix) -> None:
    for part in parts(rows * x.width):
        cache[used, part] = x[part]


def rotate(rows: Value, x: Matrix, positions: Matrix, sinusoids: Matrix, heads: int, head_width: int) -> None:
    """Rotary positions, in place, for the first `heads` heads. `sinusoids` is [positions, d_k], sines first."""
    half = sinusoids.width // 2
    whole = half % LANES == 0
    at = Lanes if whole else lambda column: column
    for row in loop(rows):
        for column in loop(half, LANES if whole else 1):
            sine, cosine = sinusoids[positions[row], at(column)], sinusoids[positions[row], at(half + column)]
            for start in loop(heads * head_width, head_width):
                first, second = at(start + column), at(start + half + column)
                a, b = x[row, first], x[row, second]
                x[row, first], x[row, second] = a * cosine - b * sine, a * sine + b * cosine


def rms_norm(rows: Value, out: Matrix, x: Matrix, gain: Matrix, size: int, epsilon: float) -> None:
    for row in loop(rows):
        squares = Variable(0, FLOATS)
        for part in parts(x.width):
            squares.set(fma(x[row, part], x[row, part], squares))
        factor = 1.0 / sqrt(across(squares) * (1 / size) + epsilon)
        for part in parts(x.width):
            out[row, part] = x[row, part] * factor * gain[part]


def layer_norm(rows: Value, out: Matrix, x: Matrix, gain: Matrix, bias: Matrix, size: int, epsilon: float) -> None:
    """The columns from `size` on are padding, and hold zeros in every matrix."""
    for row in loop(rows):
        total, squares = Variable(0, FLOATS), Variable(0, FLOATS)
        for part in parts(x.width):
            total += x[row, part]
        mean = across(total) * (1 / size)
        for part in parts(x.width):
            squares.set(fma(x[row, part] - mean, x[row, part] - mean, squares))
        variance = (across(squares) - mean * mean * float(x.width - size)) * (1 / size)
        factor = 1.0 / sqrt(variance + epsilon)
        for part in parts(x.width):
            out[row, part] = fma((x[row, part] - mean) * factor, gain[part], bias[part])


def scale_columns(rows: Value, out: Matrix, x: Matrix, factors: Matrix) -> None:
    for row in loop(rows):
        for part in parts(x.width):
            out[row, part] = x[row, part] * factors[part]
