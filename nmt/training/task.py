"""What the trainer asks of a task."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor, nn


class Batch(NamedTuple):
    tensors: tuple[Tensor, ...]  # on the host
    tokens: int  # the predictions that the loss sums over


class Validation(NamedTuple):
    score: float  # higher is better; it picks the model that is kept
    metrics: dict[str, float]  # for the log; a learning curve shows `train_nll` and `valid_nll`


class Task(Protocol):
    few_shapes: bool  # whether batches come in so few shapes that a GPU can record a graph for each

    def plan(self, random: np.random.Generator) -> Sequence[np.ndarray]:
        """One epoch: the examples of each batch. Every epoch has as many batches."""

    def batch(self, examples: np.ndarray, parts: int) -> Batch:
        """The tensors for `examples`, which are one of `parts` shares of a planned batch."""

    def loss(self, model: nn.Module, *tensors: Tensor) -> Tensor:
        """Summed, not averaged: the trainer divides by the tokens of the whole update."""

    def validate(self, model: nn.Module) -> Validation: ...
