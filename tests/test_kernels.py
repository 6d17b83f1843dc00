"""Each kernel against the plain formula, for every instruction set that this processor can run."""

import math
import operator

import numpy as np
import pytest
import torch
from processor_kinds import named

from nmt.kernels.processor import processors, this_processor

if not this_processor():
    pytest.skip("there are no kernels for this processor", allow_module_level=True)

from nmt.kernels import compiler, replay, rowwise, team
from nmt.kernels.attention import Heads, attention
from nmt.kernels.language import LANES, Variable, loop, when
from nmt.kernels.matrix import Lanes
from nmt.kernels.output import own_logits, top_k
from nmt.kernels.product import quantise
from nmt.kernels.program import Buffer, Number, Program
from nmt.kernels.sparse import quantise_sparse_weights
from nmt.layers.attention import attend
from nmt.layers.int8 import Int8Linear, Recording, Rows, SparseLinear, Weights
from nmt.layers.linear import Linear

PLAINEST = processors()[-1]


@pytest.fixture(params=processors(), ids=named)
def processor(request):
    return request.param


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def run(processor, kernel, rows, *arguments):
    """Arrays are passed as they are, so the kernel writes into them."""
    program = Program(processor)
    program.record(kernel, Number(rows), *(Buffer.of(x) if isinstance(x, np.ndarray) else x for x in arguments))
    program.run()


def quantised(processor, x):
    values, ranges = np.zeros(x.shape, np.int8), np.zeros((len(x), 2), np.float32)
    run(processor, quantise, len(x), values, ranges, x)
    return values, ranges, ranges[:, :1] + ranges[:, 1:] * values.view(np.uint8)


def restored(weights):
    return weights.values * weights.terms[:, :1]


def test_quantising_is_off_by_half_a_step_at_most(processor):
    x = normal(4, 64) * np.float32([[1], [1e4], [1e-4], [0]])
    assert (np.abs(quantised(processor, x)[2] - x) <= np.ptp(x, axis=1, keepdims=True) / 509).all()
    error = np.abs(restored(Weights.quantised(x, processor)) - x)
    short_sums = [side.clip(0).reshape(4, -1, 4, 2, 2).sum(axis=(2, 4)).reshape(4, -1) for side in (x, -x)]
    largest, half_steps = (np.abs(x), 253) if processor.vnni else (np.maximum(*short_sums), 239)
    assert (error <= largest.max(axis=1, keepdims=True) / half_steps).all()


@pytest.mark.parametrize("relu", [None, "relu"])
def test_product(processor, relu):
    x, weight, bias = normal(17, 64), normal(100, 64), normal(100)
    x[0, 1:], weight[0], weight[1] = 9, 1, -1  # the largest bytes on both sides, where a 16-bit sum could saturate
    weight[2:9] = 1 + normal(7, 64) / 20  # and where rounding could add to it
    recording = Recording(processor)
    inputs = Rows(recording, 64, rowwise.add, Buffer.of(x), Buffer.of(0 * x))
    result = Int8Linear.of(weight, bias, processor)(inputs, relu)
    expected = quantised(processor, x)[2] @ restored(Weights.quantised(weight, processor)).T + bias
    for rows in range(1, 18):
        recording.run_on(rows)
        found = result.buffer.array[:rows]
        np.testing.assert_allclose(found[:, :100], (expected.clip(0) if relu else expected)[:rows], atol=1e-3)
        assert not found[:, 100:].any()


def test_sparse_product(processor):
    x, weight, bias = (normal(6, 128) - [[9], [2], [1], [0], [-9], [0]]).clip(0), normal(100, 128), normal(100)
    x[5], weight[0], weight[1] = np.arange(128) % 16 == 0, np.arange(128) % 16 == 0, -1  # the largest bytes, far apart
    x = x.astype(np.float32)
    recording = Recording(processor)
    result = SparseLinear(weight, bias, processor)(Rows(recording, 128, rowwise.add, Buffer.of(x), Buffer.of(0 * x)))
    recording.run_on(6)
    rough = restored(Weights.quantised(weight, processor, kernel=quantise_sparse_weights))
    np.testing.assert_allclose(rough, weight, atol=0.04)
    expected = np.pad(quantised(processor, x)[2] @ rough.T + bias, [(0, 0), (0, 28)])
    np.testing.assert_allclose(result.buffer.array, expected, atol=1e-3)


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("kind", [Int8Linear.of, SparseLinear], ids=["dense", "sparse"])
def test_threads_do_not_change_a_product(processor, threads, kind):
    x, recording = (normal(9, 128) - 1).clip(0), Recording(processor)
    inputs = Rows(recording, 128, rowwise.add, Buffer.of(x), Buffer.of(0 * x))
    result = kind(normal(100, 128), normal(100), processor)(inputs)
    recording.run_on(9)
    expected = result.buffer.array.copy()
    result.buffer.array[:] = 0
    recording.run_on(9, threads)
    assert expected[:, :100].all()
    np.testing.assert_array_equal(result.buffer.array, expected)


@pytest.mark.parametrize(("team_seconds", "expected"), [(0.005, [1, 4, 4, 4]), (0.1, [1, 4, 1, 1])])
def test_a_team_is_kept_while_it_saves_time(monkeypatch, team_seconds, expected):
    used = []
    for clock in ("perf_counter", "thread_time"):
        monkeypatch.setattr(replay, clock, lambda: 1 + sum(0.01 if each == 1 else team_seconds for each in used))
    pace = replay.Pace()
    pace.start(4)
    for _ in expected:
        pace.step(used.append)
    assert used == expected


def test_layer_norm_ignores_padding(processor):
    x, gain, bias = (np.pad(array, [(0, 0), (0, 27)]) for array in (normal(5, 37) + 3, *normal(2, 1, 37)))
    out = np.ones_like(x)
    run(processor, rowwise.layer_norm, 5, out, x, gain[0], bias[0], 37, 1e-5)
    expected = torch.nn.functional.layer_norm(torch.tensor(x[:, :37]), [37]).numpy() * gain[:, :37] + bias[:, :37]
    np.testing.assert_allclose(out, np.pad(expected, [(0, 0), (0, 27)]), atol=1e-4)


def test_attention_follows_the_chain(processor):
    queries, cache, out = normal(4, 192) * 3, normal(80, 320).astype(np.float16), np.ones((4, 192), np.float32)
    last, previous = np.array([0, 30, 33, 79]), np.arange(80) - 2  # two chains, of odd and of even entries
    scratch = np.zeros(64, np.int32), np.zeros((64, 4), np.float32)
    heads = Heads(5, 32**-0.5, 32, 160)
    run(processor, attention, 4, out, queries, cache, last, previous, None, None, *scratch, heads, None, 0)
    for query, end, found in zip(queries, last, out, strict=True):
        keys, values = torch.tensor(cache[end % 2 : end + 1 : 2]).float().view(-1, 2, 5, 32).permute(1, 2, 0, 3)
        expected, _ = attend(torch.tensor(query[:160]).view(5, 1, 32), keys, values, None)
        np.testing.assert_allclose(found, np.pad(expected.flatten(), (0, 32)), atol=1e-4)


@pytest.mark.parametrize("wanted", [1, 6, 40])
def test_the_likeliest_of_common_and_own_pieces(processor, wanted):
    values, ranges, x = quantised(processor, normal(3, 64))
    table, common, common_ids = Weights.quantised(normal(300, 64) / 4, processor), normal(3, 64) * 2, np.arange(3, 67)
    own_ids, spans, own = np.arange(299, 200, -2), np.array([[0, 33], [33, 0], [33, 16]]), np.zeros(3 * 48, np.float32)
    run(processor, own_logits, 3, own, Number(48), values, ranges, own_ids, spans, *table, processor)
    endings, scores, pieces = np.zeros(3, np.float32), np.zeros(3 * wanted, np.float32), np.zeros(3 * wanted, np.int64)
    results = endings, scores, pieces, Number(wanted)
    run(processor, top_k, 3, *results, common, common_ids, own, Number(48), own_ids, spans)
    for row, (first, count) in enumerate(spans):
        ids = np.concatenate([common_ids, own_ids[first : first + count]])
        expected = torch.tensor(np.concatenate([common[row], restored(table)[ids[64:]] @ x[row]])).log_softmax(0)
        top = expected[1:].topk(wanted)
        assert pieces.reshape(3, -1)[row].tolist() == ids[1:][top.indices.numpy()].tolist()
        np.testing.assert_allclose(scores.reshape(3, -1)[row], top.values, atol=1e-4)
        assert endings[row] == pytest.approx(float(expected[0]), abs=1e-4)


def test_a_kernel_is_compiled_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    def compilations():
        compiler._linked.cache_clear()  # as in a new process
        before, x, out = len(calls), normal(1, 16), np.zeros((1, 16), np.float32)
        run(PLAINEST, rowwise.add, 1, out, x, x)
        assert (out == 2 * x).all()
        return len(calls) - before

    calls, compile_ = [], compiler._compile
    monkeypatch.setattr(compiler, "_compile", lambda *arguments: calls.append(1) or compile_(*arguments))
    monkeypatch.setenv("NMT_CACHE", str(tmp_path))
    assert [compilations(), compilations()] == [2, 0]  # the kernel, and the loop that calls it
    file = next((tmp_path / "kernels").glob("add_*"))
    file.write_bytes(file.read_bytes()[:-100])
    assert [compilations(), compilations()] == [1, 0]
    monkeypatch.setenv("NMT_CACHE", str(file))  # no folder can be made there
    assert compilations() == 2


def poke(counter, array, other, row, column, writes, processor):
    """Read or write one vector through views of `array`, on whichever thread comes first."""
    view = array.from_row(row).quads
    for _ in team.shared(counter, 1, 1):
        with when(writes == 1):
            view[Lanes(column)] = other[Lanes(0)]
        with when(writes == 0):
            other[Lanes(0)] = view[Lanes(column)]


def poke_in_program(array, other, *numbers):
    program = Program(PLAINEST)
    program.record(poke, Buffer("int64", rows=1), Buffer.of(array), Buffer.of(other), *map(Number, numbers), PLAINEST)
    program.run()


def poke_in_team(array, other, *numbers):
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        team.run(poke, PLAINEST, torch.from_numpy(array), torch.from_numpy(other), *numbers)
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize("call", [poke_in_program, poke_in_team])
@pytest.mark.parametrize("writes", [False, True], ids=["read", "write"])
def test_an_access_outside_an_array_is_stopped(call, writes):
    memory, other = np.zeros((4, 64), np.int8), np.ones(LANES, np.int32)
    array = memory[1:3]
    for row, column in [(1, 1), (2, 0), (0, -1), (-1, 0), (2**40, 0)]:
        with pytest.raises(IndexError, match=r"`poke` .* `array`"):
            call(array, other, row, column, writes)
    with pytest.raises(IndexError, match=r"`poke` .* `array`"):
        call(array[:0], other, 0, 0, writes)
    assert not memory.any() and other.all()
    for row in (0, 1):
        call(array, other, row, 0, writes)
        assert (array[row].view(np.int32) == other).all()


def test_a_program_stops_at_its_first_fault_and_runs_once_the_buffer_has_grown():
    x, doubled, out = Buffer.of(normal(2, 16)), Buffer("float32", 16, rows=1), Buffer("float32", 16, rows=2)
    program = Program(PLAINEST)
    program.record(rowwise.add, Number(2), doubled, x, x)
    program.record(rowwise.append, Number(1), out, Number(0), x)
    with pytest.raises(IndexError, match=r"`add` .* `out`"):
        program.run()
    assert not out.array.any()
    doubled.reserve(2)
    program.run()
    assert (doubled.array == 2 * x.array).all() and (out.array[0] == x.array[0]).all()


def test_checked_and_unchecked_code_give_the_same_bits(processor, monkeypatch):
    layer = Linear(128, 128)
    layer.processor = processor

    def results():
        x = torch.tensor(normal(101, 128), requires_grad=True)
        y = layer(x)
        y.square().sum().backward()
        return [array.tobytes() for array in (y.detach().numpy(), x.grad.numpy(), *quantised(processor, normal(4, 64)))]

    def code():
        return compiler.compiled(rowwise.add, (1, *[compiler.Parameter("float32", 16)] * 3), processor)

    checked_results, checked_code = results(), code()
    monkeypatch.delenv("NMT_CHECK_KERNELS")
    assert results() == checked_results
    assert code() != checked_code


@pytest.mark.parametrize("array", [torch.zeros(64, 2).T, torch.zeros(2, 64, device="meta")], ids=["strided", "meta"])
def test_a_team_takes_only_contiguous_tensors_on_the_cpu(array):
    with pytest.raises(ValueError, match="`poke` takes only contiguous tensors on the CPU"):
        team.run(poke, PLAINEST, array, torch.zeros(LANES, dtype=torch.int32), 0, 0, 0)


def evaluate(rows, out, xs, ys, expressions, vectors):
    for row in loop(rows, LANES if vectors else 1):
        index = Lanes(row) if vectors else row
        for number, expression in enumerate(expressions):
            out[number, index] = expression(xs[index], ys[index])


def evaluated(expressions, xs, ys, vectors=False):
    out = np.zeros((len(expressions), len(xs)), np.float32)
    run(PLAINEST, evaluate, len(xs), out, xs, ys, expressions, vectors)
    return out


def in_place(operation, constant):
    def expression(x, _):
        if isinstance(x, int | float):
            return operation(x, constant)
        variable = Variable(x)
        operation(variable, constant)
        return variable

    return expression


INTEGERS = np.array([-9, -8, -1, 3, 7, 8, 1000, -1001])
REALS = np.float32([-9, -2.5, -0.25, 3, 7.5, 8, math.inf, math.nan])
ON_ALL_NUMBERS = (
    *(operator.add, operator.sub, operator.mul, operator.truediv),
    *(operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne),
    lambda x, y: 3 - x,
    lambda x, y: 3 / x,
    lambda x, y: x / 2,
    lambda x, y: 0.5 * x,
    lambda x, y: x < 7.5,
    lambda x, y: (x < y) & (x > 0),
    lambda x, y: (x < y) + (x > 0),
    *(in_place(operation, 3) for operation in (operator.iadd, operator.isub, operator.imul)),
)
ON_INTEGERS = (
    operator.and_,
    lambda x, y: 6 & x,
    lambda x, y: x // 3,
    lambda x, y: x // 4,
    lambda x, y: x >> 2,
    lambda x, y: x << 2,
    *(in_place(operation, 3) for operation in (operator.ifloordiv, operator.iand, operator.ilshift, operator.irshift)),
)


@pytest.mark.parametrize("vectors", [False, True], ids=["numbers", "vectors"])
@pytest.mark.parametrize(
    ("left", "right", "expressions"),
    [
        (INTEGERS, INTEGERS, ON_ALL_NUMBERS + ON_INTEGERS),
        (INTEGERS, REALS, ON_ALL_NUMBERS),
        (REALS, REALS, (*ON_ALL_NUMBERS, in_place(operator.itruediv, 3))),
    ],
    ids=["integers", "mixed", "floats"],
)
def test_operators_mean_what_they_mean_in_python(left, right, expressions, vectors):
    xs, ys = np.repeat(left, len(right)), np.tile(right, len(left))
    expected = [list(map(expression, xs.tolist(), ys.tolist())) for expression in expressions]
    np.testing.assert_array_equal(evaluated(expressions, xs, ys, vectors), np.float32(expected))


@pytest.mark.parametrize(
    "expression",
    [
        lambda integer, real: real // 2,
        lambda integer, real: real & 1,
        lambda integer, real: real << 1,
        lambda integer, real: real >> 1,
        lambda integer, real: integer // 0,
        lambda integer, real: integer // -2,
        lambda integer, real: integer // integer,
        lambda integer, real: integer % 2,
        lambda integer, real: integer >> 64,
        lambda integer, real: integer << -1,
        lambda integer, real: integer << integer,
        lambda integer, real: integer == "1",
        lambda integer, real: 1 if integer == 0 else 2,
        lambda integer, real: operator.itruediv(Variable(integer), 2),
    ],
)
def test_operators_that_would_mean_something_else_are_refused(expression):
    with pytest.raises(TypeError):
        evaluated((expression,), INTEGERS, REALS)
