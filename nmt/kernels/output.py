"""The end of a step: which pieces are a row's own, their logits, and the best few of all its logits."""

import math
import operator
from functools import reduce
from typing import NamedTuple

from nmt.kernels.language import FLOATS, INTS, LANES, Value, Variable, loop, repeat, when, where
from nmt.kernels.matrix import Lanes, Matrix, parts
from nmt.kernels.processor import Processor
from nmt.kernels.product import BIAS, LOW, SCALE, STEP, TOTAL
from nmt.kernels.vectors import across, dot4, exp, first_lanes, floats, fma, lanes_where, log, maximum, minimum, sums

FIRST, COUNT = 0, 1  # the columns of `spans`, which says where in `own_ids` each row's own pieces are
BUCKETS, HALVINGS = 16 * LANES, 10


class _Segment(NamedTuple):
    """Some of a row's logits, and which pieces they are for."""

    logits: Matrix
    start: Value
    ids: Matrix
    first_id: Value | int
    size: Value | int


def pick(
    rows: Value,
    own_ids: Matrix,  # [rows * room]
    spans: Matrix,
    guesses: Matrix,  # [rows, vocabulary]: rough logits
    highs: Matrix,  # scratch [BUCKETS]
    buckets: int,
    room: int,
) -> None:
    """Make each row's highest guesses its own pieces: those above a floor that so many `buckets` of them reach."""
    for row in loop(rows):
        for part in parts(BUCKETS):
            highs[part] = -math.inf
        for part in parts(guesses.width):
            bucket = Lanes(part.start & (BUCKETS - 1))
            highs[bucket] = maximum(highs[bucket], guesses[row, part])

        vectors = [highs[Lanes(start)] for start in range(0, BUCKETS, LANES)]
        ceiling = Variable(across(reduce(maximum, vectors), maximum))
        floor = Variable(maximum(across(reduce(minimum, vectors), minimum), ceiling - 100.0))
        for _ in loop(HALVINGS):
            middle = (floor + ceiling) * 0.5
            enough = across(reduce(operator.add, (floats(vector >= middle) for vector in vectors))) >= buckets
            floor.set(where(enough, middle, floor))
            ceiling.set(where(enough, ceiling, middle))

        count = Variable(0)
        for part in parts(guesses.width):
            for lane in lanes_where(guesses[row, part] >= floor):
                with when(count < room):
                    own_ids[row * room + count] = part.start + lane
                    count += 1
        spans[row, FIRST], spans[row, COUNT] = row * room, count


def own_logits(
    rows: Value,
    out: Matrix,  # a row every `stride` numbers, each filled up to a whole vector with -inf
    stride: Value,
    x: Matrix,
    ranges: Matrix,
    own_ids: Matrix,
    spans: Matrix,
    table: Matrix,  # [vocabulary, x.width]
    terms: Matrix,  # [vocabulary, 3]
    processor: Processor,
) -> None:
    for row in loop(rows):
        first, count = spans[row, FIRST], spans[row, COUNT]
        step, low = ranges[row, STEP], ranges[row, LOW] * (1 / LANES)  # every lane adds its share of the constant
        for part in parts(count):
            shares = []
            for lane in range(LANES):
                piece, dot = own_ids[first + minimum(count - 1, part.start + lane)], Variable(0, INTS)
                for quads in parts(x.quads.width):
                    dot.set(dot4(dot, x.quads[row, quads], table.quads[piece, quads], processor))
                constant = fma(low, terms[piece, TOTAL], terms[piece, BIAS] * (1 / LANES))
                shares.append(fma(floats(dot) * step, terms[piece, SCALE], constant))
            out[Lanes(row * stride + part.start)] = where(first_lanes(count - part.start), sums(shares), -math.inf)


def top_k(
    rows: Value,
    endings: Matrix,  # [rows]: the log-probability of the first common piece, which is EOS
    scores: Matrix,  # [rows * wanted]: those of the best other pieces
    pieces: Matrix,
    wanted: Value,
    common: Matrix,  # [rows, common pieces]: their logits
    common_ids: Matrix,
    own: Matrix,  # the result of `own_logits`
    stride: Value,
    own_ids: Matrix,
    spans: Matrix,
) -> None:
    for row in loop(rows):
        segments = [
            _Segment(common, row * common.width, common_ids, 0, common.width),
            _Segment(own, row * stride, own_ids, spans[row, FIRST], spans[row, COUNT]),
        ]
        highs, total = Variable(-math.inf, FLOATS), Variable(0, FLOATS)
        for logits, start, _, _, count in segments:
            for part in parts(count):
                highs.set(maximum(highs, logits[Lanes(start + part.start)]))
        highest, floor = across(highs, maximum), _floor(highs, wanted + 1)

        best, ending = row * wanted, common_ids[0]
        for rank in loop(wanted):
            scores[best + rank], pieces[best + rank] = -math.inf, ending
        for logits, start, ids, first_id, count in segments:
            for part in parts(count):
                vector = logits[Lanes(start + part.start)]
                total += exp(vector - highest)
                for lane in lanes_where((vector >= floor) & (vector > -math.inf)):
                    piece = ids[first_id + part.start + lane]
                    with when(piece != ending):
                        _insert(scores, pieces, best, wanted, logits[start + part.start + lane], piece)

        normaliser = highest + log(across(total))
        endings[row] = common[row, 0] - normaliser
        for rank in loop(wanted):
            scores[best + rank] -= normaliser


def _floor(highs: Value, rank: Value) -> Value:
    """The lane maximum of that rank. At least so many logits reach it, so no logit below it needs a second look."""
    left, floor = Variable(highs), Variable(math.inf)
    for _ in loop(minimum(rank, LANES + 1)):
        floor.set(across(left, maximum))
        left.set(where(left < floor, left, -math.inf))
    return floor


def _insert(scores: Matrix, pieces: Matrix, first: Value, count: Value, score: Value, piece: Value) -> None:
    """Into the `count` entries from `first` on, which stay in falling order."""
    at = Variable(first + count - 1)
    with when(score > scores[at]):
        for _ in repeat(lambda: (at > first) & (score > scores[maximum(at - 1, first)])):
            scores[at], pieces[at] = scores[at - 1], pieces[at - 1]
            at.set(at - 1)
        scores[at], pieces[at] = score, piece
