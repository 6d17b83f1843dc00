"""The gradients that training computes in int8, beside those in floating point."""

import pytest
import torch
from processor_kinds import FIRST_AND_LAST, named

from nmt.layers import products
from nmt.layers.loss import CrossEntropy

pytestmark = pytest.mark.parametrize("processor", FIRST_AND_LAST, ids=named)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def error(ours, true):
    return float((ours - true).norm() / true.norm())


def test_the_weights_gradient_for_any_number_of_tokens(processor, monkeypatch):
    monkeypatch.setattr(products, "MAX_TERMS", 400)
    close = 0.04 if processor.vnni else 0.06  # on AVX2, x leaves room for sums in 16 bits
    for tokens in (1, 6, 203, 701):
        gradient = torch.randn(tokens, 1024) * torch.logspace(0, -3, tokens)[:, None] * torch.logspace(-6, 0, 1024)
        gradient *= torch.rand_like(gradient) < 0.3  # as behind a ReLU, whose zeros must add no error
        x = torch.randn(tokens, 128) + 2
        of_weight, of_bias = products.weight_gradients(gradient, x, processor)
        true = gradient.T @ x
        assert ((of_weight - true).norm(dim=1) <= close * gradient.norm(dim=0) * x.norm(dim=1).mean()).all()
        torch.testing.assert_close(of_bias, gradient.sum(0))


def test_many_small_gradients_count_beside_a_large_one(processor):
    gradient = torch.full((1024, 1024), 1e-3)
    gradient[0] = 1
    ones = torch.ones(1024, 128)
    assert error(products.weight_gradients(gradient, ones, processor)[0], gradient.T @ ones) < 0.02
    back = products.packed_columns(ones, processor)
    assert error(products.multiply(gradient.T, back, processor, dithered=True), gradient.T @ ones) < 0.02


def test_the_loss_with_a_table_of_any_size(processor):
    hidden, table = torch.randn(150, 128, requires_grad=True), (torch.randn(1100, 128) / 5).requires_grad_()
    arguments = hidden, table, torch.randint(1100, [150]), torch.arange(150) < 140
    plain, fast = (
        CrossEntropy(0.1, 0.0, kind)(*arguments, bias=torch.linspace(-3, 3, 1100)) for kind in (None, processor)
    )
    assert fast != plain and fast.item() == pytest.approx(plain.item(), rel=1e-3)
    for ours, true in zip(*(torch.autograd.grad(loss, [hidden, table]) for loss in (fast, plain)), strict=True):
        assert error(ours, true) < 0.02
