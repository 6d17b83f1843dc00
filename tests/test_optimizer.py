import pytest
import torch
from torch import nn

from nmt.hardware import Hardware
from nmt.training.optimizer import Optimizer
from nmt.training.settings import TrainingSettings


def test_table_epsilon_shortens_the_steps_of_tables_alone():
    model = nn.ModuleList([nn.EmbeddingBag(1, 1), nn.Linear(1, 1)])
    optimizer = Optimizer(model, TrainingSettings(table_epsilon=3e-4), Hardware.choose("cpu"))
    for parameter in model.parameters():
        nn.init.zeros_(parameter).grad = torch.full_like(parameter, -1e-4)
    optimizer.rate.fill_(1)
    optimizer.step()
    assert [parameter.item() for parameter in model.parameters()] == pytest.approx([0.25, 1, 1], rel=1e-3)


def test_table_rate_lengthens_the_steps_of_tables_alone_also_after_resuming():
    model = nn.ModuleList([nn.EmbeddingBag(1, 1), nn.Linear(1, 1)])
    optimizer = Optimizer(model, TrainingSettings(table_rate=3), Hardware.choose("cpu"))
    optimizer.load_state_dict(optimizer.state_dict())
    for parameter in model.parameters():
        nn.init.zeros_(parameter).grad = torch.full_like(parameter, -1)
    optimizer.rate.fill_(0.5)
    optimizer.step()
    assert [parameter.item() for parameter in model.parameters()] == pytest.approx([1.5, 0.5, 0.5], rel=1e-3)
