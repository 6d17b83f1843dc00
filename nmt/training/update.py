"""One update of the weights: forward, backward, clip, step."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from nmt.errors import UserError
from nmt.graphs import Graphed
from nmt.hardware import Hardware
from nmt.layers.linear import train_with_int8
from nmt.training import ranks
from nmt.training.optimizer import Optimizer
from nmt.training.settings import TrainingSettings
from nmt.training.task import Task

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    loss: float  # a token; not finite if the update was skipped
    tokens: int


class _Objective(nn.Module):
    """A task's loss as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, model: nn.Module, task: Task) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, *tensors: Tensor) -> Tensor:
        return self.task.loss(self.model, *tensors)


class Updater:
    def __init__(self, model: nn.Module, task: Task, settings: TrainingSettings, hardware: Hardware) -> None:
        self.task, self.settings, self.hardware = task, settings, hardware
        if settings.int8 and hardware.device.type == "cpu":
            train_with_int8(model)
        self.parameters = list(model.parameters())
        self.optimizer = Optimizer(model, settings, hardware)
        self.objective: nn.Module = _Objective(model, task)
        if ranks.count() > 1:
            self.objective = DistributedDataParallel(self.objective)
        self.parts = 1  # each batch is cut into this many, to fit the GPU's memory
        self._use_graphs(hardware.device.type == "cuda" and task.few_shapes and ranks.count() == 1)

    def __call__(self, batches: Sequence[tuple[int, np.ndarray]], rate: float) -> Outcome:
        """Update from this process's `batches`, each with its number in the run."""
        loss, tokens = ranks.all_sum(*self._gradients_within_memory(batches))
        scale = ranks.count() / tokens  # DistributedDataParallel has taken the mean of the processes' sums
        norm = scale * float(self.norm())
        if not math.isfinite(loss + norm):
            self._clear_gradients()
            return Outcome(math.nan, int(tokens))
        if 0 < self.settings.clip_norm < norm:
            scale *= self.settings.clip_norm / norm
        self.optimizer.rate.fill_(rate)
        self.step(torch.tensor(scale))
        return Outcome(loss / tokens, int(tokens))

    def _gradients_within_memory(self, batches: Sequence[tuple[int, np.ndarray]]) -> tuple[float, int]:
        while True:
            try:
                return self._gradients(batches)
            except torch.OutOfMemoryError:
                if ranks.count() > 1 or self.parts >= max(len(examples) for _, examples in batches):
                    raise UserError(
                        "Out of GPU memory. Lower batch_tokens or max_pieces, or the model's size."
                    ) from None
            self.parts *= 2
            log.warning("Out of GPU memory: each batch is now computed in %d parts.", self.parts)
            self._use_graphs(False)  # they hold on to memory
            self._clear_gradients()

    def _gradients(self, batches: Sequence[tuple[int, np.ndarray]]) -> tuple[float, int]:
        loss, tokens = 0.0, 0
        for number, examples in batches:
            # Randomness follows from the batch's number, so a resumed or distributed run draws the same.
            self.hardware.seed(hash((self.settings.seed, number)) % 2**32)
            exchanges = ranks.count() == 1 or number == batches[-1][0]
            for part in np.array_split(examples, min(self.parts, len(examples))):
                batch = self.task.batch(part, self.parts)
                with nullcontext() if exchanges else self.objective.no_sync():  # type: ignore[operator]
                    loss += float(self.backward(*batch.tensors))
                tokens += batch.tokens
        return loss, tokens

    def _use_graphs(self, graphed: bool) -> None:
        self.graphed = graphed
        self.backward: Callable[..., Tensor] = Graphed(self._backward) if graphed else self._backward
        self.norm: Callable[[], Tensor] = Graphed(self._norm) if graphed else self._norm
        self.step: Callable[[Tensor], None] = Graphed(self._step) if graphed else self._step

    def _backward(self, *tensors: Tensor) -> Tensor:
        with self.hardware.autocast():
            loss = self.objective(*(tensor.to(self.hardware.device) for tensor in tensors))
        loss.backward()
        return loss.detach()

    def _norm(self) -> Tensor:
        return nn.utils.get_total_norm(self._present_gradients(), foreach=self.hardware.device.type != "mps")

    def _step(self, scale: Tensor) -> None:
        torch._foreach_mul_(self._present_gradients(), scale)
        self.optimizer.step()
        self._clear_gradients()

    def _present_gradients(self) -> list[Tensor]:
        """Every number of the gradient once; of a sparse one, only the rows that it has."""
        gradients = []
        for parameter in self.parameters:
            if parameter.grad is not None and parameter.grad.is_sparse:
                parameter.grad = parameter.grad.coalesce()
                gradients.append(parameter.grad.values())
            elif parameter.grad is not None:
                gradients.append(parameter.grad)
        return gradients

    def _clear_gradients(self) -> None:
        if self.graphed:  # a graph writes to the addresses that it recorded
            torch._foreach_zero_(self._present_gradients())
        else:
            for parameter in self.parameters:
                parameter.grad = None
