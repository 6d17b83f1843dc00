"""The arithmetic that the kernels share."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from llvmlite import ir

from nmt.kernels.language import (
    BOOL,
    FLOAT,
    FLOATS,
    INDEX,
    INT,
    INTS,
    LANES,
    Operand,
    Value,
    Variable,
    builder,
    converted,
    intrinsic,
    reinterpreted,
    repeat,
    shuffled,
    where,
)
from nmt.kernels.processor import AVX512_VNNI, Processor

Combine = Callable[[Value, Value], Value]

LOWERED_BY = 128  # which makes an unsigned byte a signed one
HALVES = range(8), range(8, 16)  # the lanes of a vector's two AVX2 registers


def maximum(a: Value, b: Operand) -> Value:
    return where(a > b, a, b)


def minimum(a: Value, b: Operand) -> Value:
    return where(a < b, a, b)


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """a * b + c, as a vector of floats."""
    return intrinsic("fma.v16f32", FLOATS, *(converted(operand, FLOATS) for operand in (a, b, c)))


def floats(x: Operand) -> Value:
    return Value(converted(x, FLOATS))


def _ints(x: Operand) -> Value:
    return Value(converted(x, INTS))


def rounded(x: Value) -> Value:
    return intrinsic("lrint.v16i32.v16f32", INTS, x.code)


def sqrt(x: Value) -> Value:
    return intrinsic("sqrt.f32", FLOAT, x.code)


def log(x: Value) -> Value:
    return intrinsic("log.f32", FLOAT, x.code)


def exp(x: Value) -> Value:
    """For x up to 60, as 2^whole * 2^fraction: the first is put into a float's exponent, the second is a series."""
    power = maximum(x, -60.0) * math.log2(math.e)  # anything smaller could lead to denormals, which are slow
    whole = rounded(power)
    fraction, series = power - floats(whole), floats(math.log(2) ** 5 / math.factorial(5))
    for degree in reversed(range(5)):
        series = fma(series, fraction, math.log(2) ** degree / math.factorial(degree))
    return series * reinterpreted((whole + 127) << 23, FLOATS)


def folded(vector: Value, apart: int, combine: Combine = operator.add) -> Value:
    """In each lane, the sum (or maximum, or minimum) of all lanes that are a multiple of `apart` from it."""
    for distance in (distance for distance in (8, 4, 2, 1) if distance >= apart):
        vector = combine(vector, shuffled(vector, vector, [lane ^ distance for lane in range(LANES)]))
    return vector


def across(vector: Value, combine: Combine = operator.add) -> Value:
    return folded(vector, 1, combine)[0]


def sums(vectors: Sequence[Value]) -> Value:
    """Lane i is the sum of vector i. Each round folds two vectors into one: a third of the work of `across`."""
    for distance in (1, 2, 4, 8):
        own = [lane + LANES * bool(lane & distance) for lane in range(LANES)]
        other = [lane ^ distance for lane in own]
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffled(a, b, own) + shuffled(a, b, other) for a, b in pairs]
    return vectors[0]


def first_lanes(count: Value) -> Value:
    """True in the lanes before `count`."""
    return Value(INTS(list(range(LANES)))) < count


def lanes_where(*conditions: Value) -> Iterator[Value]:
    """A loop over the numbers of the lanes that are true, in up to four vectors that are put end to end."""
    bits = Variable(0)
    for index, condition in enumerate(conditions):
        bits += Value(builder.get().zext(reinterpreted(condition, ir.IntType(LANES)).code, INDEX)) << index * LANES
    for _ in repeat(lambda: bits != 0):
        yield intrinsic("cttz.i64", INDEX, bits.code, BOOL(1))
        bits.set(bits & (bits - 1))


def dot4(total: Value, unsigned: Value, signed: Value, processor: Processor) -> Value:
    """Add to each lane of `total` the dot product of its four `unsigned` bytes and its four `signed` ones."""
    if processor.is_arm:
        return lowered_dot4(total, unsigned, signed) - lowered_dot4(_ints(0), _ints(0), signed)
    unsigned = _ints(unsigned)
    if processor == AVX512_VNNI:
        return intrinsic("x86.avx512.vpdpbusd.512", INTS, total.code, unsigned.code, signed.code)
    if not processor.vnni:
        return short_dot4(total, [unsigned], [signed])
    halves = []
    for lanes in HALVES:
        so_far, a, b = (shuffled(x, x, lanes) for x in (total, unsigned, signed))
        halves.append(intrinsic("x86.avx512.vpdpbusd.256", ir.VectorType(INT, 8), so_far.code, a.code, b.code))
    return shuffled(halves[0], halves[1], range(LANES))


def short_dot4(total: Value, unsigned: Sequence[Value], signed: Sequence[Value]) -> Value:
    """Several `dot4` on AVX2, where widening costs as much as multiplying and so is done only once.

    The products of all first and second bytes must add up within 16 bits, and so must those of the third and fourth.
    """
    halves, bytes_, shorts = [], ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16)
    for lanes in HALVES:
        pairs = []
        for factors in zip(map(_ints, unsigned), signed, strict=True):
            a, b = (reinterpreted(shuffled(x, x, lanes), bytes_) for x in factors)
            pairs.append(intrinsic("x86.avx2.pmadd.ub.sw", shorts, a.code, b.code).code)
        quads = intrinsic("x86.avx2.pmadd.wd", ir.VectorType(INT, 8), reduce(builder.get().add, pairs), shorts(1))
        halves.append(Value(builder.get().add(shuffled(total, total, lanes).code, quads.code)))
    return shuffled(halves[0], halves[1], range(LANES))


def lowered_dot4(total: Value, unsigned: Value, signed: Value) -> Value:
    """`dot4` with each `unsigned` byte LOWERED_BY less. That is half the work on Arm, which multiplies signed bytes."""
    top_bits = int.from_bytes([LOWERED_BY] * 4, signed=True)
    lowered = Value(builder.get().xor(converted(unsigned, INTS), INTS(top_bits)))
    quarters, ints, bytes_ = [], ir.VectorType(INT, 4), ir.VectorType(ir.IntType(8), 16)
    for start in range(0, LANES, 4):
        so_far, *factors = (shuffled(x, x, range(start, start + 4)) for x in (total, signed, lowered))
        a, b = (reinterpreted(factor, bytes_) for factor in factors)
        quarters.append(intrinsic("aarch64.neon.sdot.v4i32.v16i8", ints, so_far.code, a.code, b.code))
    halves = shuffled(quarters[0], quarters[1], range(8)), shuffled(quarters[2], quarters[3], range(8))
    return shuffled(*halves, range(LANES))
