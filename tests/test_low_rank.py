"""Low-rank updates of frozen layers."""

import pytest
import torch
from torch import nn

from nmt.layers.linear import Linear, train_with_int8
from nmt.layers.low_rank import add_low_rank, merged, observing


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(Linear(128, 256, bias=False), nn.ReLU(inplace=True), Linear(256, 128))


def test_they_start_at_nothing_and_merge_into_plain_layers(model):
    x, names = torch.randn(3, 50, 128), list(model.state_dict())
    before = model(x)
    add_low_rank(model, 4, 128, torch.float32)
    with observing(model, 150):
        model(x.flatten(0, 1)).square().sum().backward()
    torch.testing.assert_close(model(x), before)

    for layer in model[::2]:
        nn.init.normal_(layer.up)
    assert (model(x) - before).norm() > 0.1 * before.norm()
    assert list(merged(model).state_dict()) == names
    torch.testing.assert_close(merged(model)(x), model(x), atol=1e-4, rtol=1e-4)


def test_an_update_spares_the_inputs_that_were_observed(model):
    protected, other = torch.randn(2, 500, 128)
    protected[:, 64:] = other[:, :64] = 0
    protected[:, 64:] += 0.01 * torch.randn(500, 64)
    protected[:, :8] *= 10
    add_low_rank(model, 16, 128, torch.float32)
    with observing(model, 500):
        model(protected).square().sum().backward()
    nn.init.normal_(model[0].up)
    moved = [(model[0](x) - model[0].frozen(x)).norm() / x.norm() for x in (protected, other)]
    assert moved[0] < 0.1 * moved[1]


def test_frozen_int8_layers_pass_on_the_gradient(model):
    add_low_rank(model, 4, 128, torch.float32)
    x, direction = torch.randn(2, 40, 128)
    plain = torch.autograd.grad(model(x), model[0].up, direction)[0]
    train_with_int8(model)
    for _ in range(2):  # the second time from the weights as they were packed
        assert (torch.autograd.grad(model(x), model[0].up, direction)[0] - plain).norm() < 0.15 * plain.norm()
