import math

import pytest
import torch
from processor_kinds import named
from torch.nn import functional

from nmt.kernels.processor import measured_processor, processors, this_processor
from nmt.layers import loss
from nmt.layers.attention import Attention, attend, causal_mask, padding_mask
from nmt.layers.dropout import Dropout
from nmt.layers.linear import Linear, train_with_int8
from nmt.layers.positions import sinusoids
from nmt.training.muon import orthogonalised


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_with_gradients(ours, reference, inputs):
    torch.testing.assert_close(ours, reference)
    direction = torch.randn_like(ours)
    for one, other in zip(*(torch.autograd.grad(out, inputs, direction) for out in (ours, reference)), strict=True):
        torch.testing.assert_close(one.to_dense(), other.to_dense(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("masking", ["none", "padding", "causal"])
def test_attention_equals_torchs(masking):
    inputs = [torch.randn(3, 2, 5, 8, requires_grad=True) for _ in range(3)]
    padding = torch.arange(5) >= torch.tensor([[5], [3], [1]])
    mask = {"none": None, "padding": padding_mask(padding, torch.float32), "causal": causal_mask(5, inputs[0])}[masking]
    allowed = ~padding[:, None, None] if masking == "padding" else None
    reference = functional.scaled_dot_product_attention(*inputs, allowed, is_causal=masking == "causal")
    assert_same_with_gradients(attend(*inputs, mask)[0], reference, inputs)


def test_head_size_is_free_and_the_fused_path_equals_the_recorded_one():
    attention, x, record = Attention("encoder", d_model=12, heads=5, d_k=7), torch.randn(2, 4, 12), {}
    with torch.no_grad():
        seen = attention.keys_values(x)
        torch.testing.assert_close(attention(x, seen), attention(x, seen, record=record))
    torch.testing.assert_close(record["encoder"][0].sum(-1), torch.ones(2, 5, 4))


def test_tied_keys_and_values_come_from_one_matrix():
    attention = Attention("encoder", d_model=8, heads=2, d_k=4, tie_kv=True)
    keys, values = attention.keys_values(torch.randn(1, 3, 8))
    assert keys is values
    assert attention.key_value.weight.shape == (8, 8)


def test_a_head_that_is_switched_off_contributes_nothing():
    attention, x = Attention("encoder", d_model=8, heads=2, d_k=4), torch.randn(1, 3, 8)
    whole = attention(x, attention.keys_values(x))
    with attention.without_head(1):
        without = attention(x, attention.keys_values(x))
    assert torch.equal(attention(x, attention.keys_values(x)), whole)
    attention.output.weight.data[:, 4:] = 0
    torch.testing.assert_close(without, attention(x, attention.keys_values(x)))


def test_positions_follow_the_papers_formula():
    angle = 7 / 10000 ** (4 / 16)
    assert sinusoids(10, 16)[7, 4:6].tolist() == pytest.approx([math.sin(angle), math.cos(angle)], abs=1e-6)


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    dropout, x = Dropout(0.3), torch.ones(200, 500)
    first, second = dropout(x), dropout(x)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.09, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(x), x)


def output_layer(tokens, vocabulary):
    hidden = torch.randn(tokens, 16, requires_grad=True)
    table = (torch.randn(vocabulary, 16) / 4).requires_grad_()
    return hidden, table, torch.randint(20, (tokens,))


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_fast_loss_equals_the_plain_one(smoothing, monkeypatch):
    monkeypatch.setitem(loss.LOGITS_AT_ONCE, "cpu", 1)  # several chunks
    hidden, table, targets = output_layer(1200, 50)
    plain = functional.cross_entropy(
        hidden @ table.T, targets, ignore_index=0, reduction="sum", label_smoothing=smoothing
    )
    fast = loss.CrossEntropy(smoothing)(hidden, table, targets, targets != 0)
    assert_same_with_gradients(fast, plain, [hidden, table])


def test_consistency_adds_the_divergence_between_twin_rows(monkeypatch):
    monkeypatch.setitem(loss.LOGITS_AT_ONCE, "cpu", 1)
    hidden, table, targets = output_layer(1030, 50)
    targets = targets[::2].repeat_interleave(2)
    predicted = (hidden @ table.T).log_softmax(-1)
    p, q = predicted[::2], predicted[1::2]
    divergence = (p.exp() * (p - q) + q.exp() * (q - p)).sum(-1)[targets[::2] != 0].sum()
    plain = functional.nll_loss(predicted, targets, ignore_index=0, reduction="sum") + 0.7 * divergence
    fast = loss.CrossEntropy(consistency=0.7)(hidden, table, targets, targets != 0)
    assert_same_with_gradients(fast, plain, [hidden, table])


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_loss_takes_a_bias_and_a_frozen_table(smoothing):
    hidden, table, targets = output_layer(64, 400)
    table, bias, criterion = table.detach(), torch.randn(400), loss.CrossEntropy(smoothing)
    logits, arguments = hidden @ table.T + bias, (hidden, table, targets, targets != 0)
    plain = functional.cross_entropy(logits, targets, ignore_index=0, reduction="sum", label_smoothing=smoothing)
    samples = torch.stack([criterion.sampled(*arguments, torch.ones(400), 200, bias) for _ in range(50)])
    assert samples.mean().item() == pytest.approx(plain.item(), rel=0.01)
    assert_same_with_gradients(criterion(*arguments, bias=bias), plain, [hidden])


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_sampled_loss_and_its_gradient_average_to_the_exact_ones(smoothing):
    hidden, table, targets = output_layer(64, 2000)
    criterion, arguments, prior = loss.CrossEntropy(smoothing), (hidden, table, targets, targets != 0), torch.rand(2000)
    exact = criterion(*arguments)
    samples = torch.stack([criterion.sampled(*arguments, prior + 0.5, 300) for _ in range(300)])
    assert samples.std() > 0
    assert samples.mean().item() == pytest.approx(exact.item(), rel=0.003)
    ours, true = (torch.autograd.grad(value, table)[0].to_dense() for value in (samples.mean(), exact))
    assert (ours - true)[20:].norm() < 0.25 * true[20:].norm()  # the rows that are only sometimes drawn
    assert (ours - true).norm() < 0.03 * true.norm()


@pytest.mark.skipif(not this_processor(), reason="no kernels for this processor")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("processor", processors(), ids=named)
def test_int8_training_products_are_close_to_float_ones_whatever_the_threads(processor, dtype):
    layer = Linear(256, 320)
    x = (torch.randn(7, 29, 256) * torch.logspace(-3, 2, 29)[:, None]).to(dtype).requires_grad_()
    direction, inputs = torch.randn(7, 29, 320).to(dtype), [x, layer.weight, layer.bias]

    def results(x):
        y = layer(x)
        return [y, *torch.autograd.grad(y, inputs, direction.to(y.dtype))]

    plain = results(x.float())
    train_with_int8(layer)
    assert layer.processor == measured_processor()
    layer.processor = processor
    fast = results(x)
    close = 0.02 if processor.vnni else 0.03  # AVX2's weights leave room for sums in 16 bits
    tolerances = close, close, 0.04, 0.02  # for the weights' gradient, tokens of all sizes share one scale
    for ours, reference, tolerance in zip(fast, plain, tolerances, strict=True):
        assert ((ours - reference).norm(dim=-1) < tolerance * reference.norm(dim=-1)).all()
    assert not torch.equal(fast[0], plain[0].to(dtype))
    assert torch.equal(layer(x[:1]), fast[0][:1])  # one thread's share alone


def test_muon_keeps_a_matrixs_directions_and_evens_out_their_lengths():
    matrices = torch.randn(3, 16, 64)
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)
    core = u.mT @ orthogonalised(matrices) @ vh.mT
    lengths = core.diagonal(dim1=1, dim2=2)
    assert ((lengths > 0.6) & (lengths < 1.3)).all()
    torch.testing.assert_close(core, lengths.diag_embed(), atol=1e-3, rtol=0)
