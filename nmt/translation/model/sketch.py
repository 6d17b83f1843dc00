"""A low-rank copy of the output layer. It picks the pieces that a step scores in full, as a shortlist would."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from nmt.folder import damaged, read_tensors, write_tensors
from nmt.layers.embedding import OutputLayer
from nmt.translation.model.spec import Spec

SKETCH = "sketch.safetensors"
PICKED = 160  # pieces at each step, or about so many
RANK_SHARE = 3 / 8  # of d_model
SHRINKAGE = 0.2  # of the covariance towards its diagonal, since it comes from few and made-up sentences


@dataclass(frozen=True, eq=False)
class Sketch:
    """A hidden state h is taken to be mean + up @ down @ (h - mean)."""

    mean: Tensor  # [d_model]
    down: Tensor  # [rank, d_model]
    up: Tensor  # [d_model, rank]

    @classmethod
    def fit(cls, output: OutputLayer, states: Tensor) -> Self:
        """Keep the directions in which hidden `states` [count, d_model] move the logits most."""
        covariance = states.double().T.cov()
        variances = covariance.diag() + 1e-6 * covariance.diag().mean()  # a channel may never change
        root = torch.linalg.cholesky(covariance.lerp(variances.diag(), SHRINKAGE))
        centre = output.table.mean(0)  # what all logits share does not matter
        spread = (output.table.T @ output.table).double() / len(output.table) - centre.outer(centre)
        _, directions = torch.linalg.eigh(root.T @ spread @ root)
        kept = directions[:, -round(RANK_SHARE * len(centre)) :]
        return cls(states.mean(0), (kept.T @ root.inverse()).float(), (root @ kept).float())

    @torch.no_grad()
    def rough(self, output: OutputLayer) -> tuple[Tensor, Tensor]:
        """The table and bias from down @ (h - mean) to the logits, roughly, but for a term that they all share."""
        table = output.table @ self.up
        table -= table.mean(0)
        return table.mul_(output.scale), output.logits(self.mean)

    def missed(self, output: OutputLayer, states: Tensor) -> float:
        """The probability of the best few pieces that it does not pick, on average over `states`."""
        rough, missed = self.rough(output), []
        for some in states.split(64):
            guesses = torch.nn.functional.linear((some - self.mean) @ self.down.T, *rough)  # [states, vocabulary]
            floor = guesses.topk(min(PICKED, guesses.size(1))).values[:, -1:]
            probabilities, best = output.logits(some).softmax(1).topk(4)
            missed.append((probabilities * (guesses.gather(1, best) < floor)).sum(1))
        return float(torch.cat(missed).mean())

    def save(self, path: Path) -> None:
        write_tensors(path, vars(self), {})

    @classmethod
    def load(cls, path: Path, spec: Spec) -> Self:
        tensors, _ = read_tensors(path)
        width, rank = spec.d_model, round(RANK_SHARE * spec.d_model)
        shapes = {"mean": (width,), "down": (rank, width), "up": (width, rank)}
        if {name: tensor.shape for name, tensor in tensors.items()} != shapes:
            raise damaged(path, "it does not fit the model")
        return cls(**{name: tensor.to(torch.float32, copy=True) for name, tensor in tensors.items()})
