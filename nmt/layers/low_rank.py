"""Low-rank updates of frozen linear layers (Hu et al., 2021), in coordinates where every direction is equally risky.

A change D of a layer's weights moves the model's predictions on some text by a KL divergence of about tr(Dᵀ G D A) / 2,
where A is the second moment of the layer's inputs there, and G that of its outputs' gradients (Martens and Grosse,
2015). Both factors of the update are whitened by these. So the optimizer takes long steps where that text would hardly
notice, and short ones where it would, and one learning rate suits weights of any scale.
"""

import copy
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from nmt.layers.linear import Linear

Model = TypeVar("Model", bound=nn.Module)

DAMPING = 0.15  # of each variance, as a few thousand tokens leave many directions unseen
DOWN_PACE = 3.0  # a step changes `down` by this many times the learning rate, relative to its first size


class Whitening(nn.Module):
    """Of one side of a layer. A wide side is cut into blocks that count as independent, which is far cheaper."""

    matrices: Tensor  # [blocks, width, width]

    def __init__(self, size: int, widest: int, dtype: torch.dtype) -> None:
        super().__init__()
        blocks = next(count for count in range(math.ceil(size / widest), size + 1) if size % count == 0)
        self.register_buffer("matrices", torch.eye(size // blocks, dtype=dtype).repeat(blocks, 1, 1))
        self.moments: Tensor | None = None

    def forward(self, factor: Tensor) -> Tensor:
        """[rank, size], from whitened coordinates to the layer's own."""
        return (self._blocks(factor) @ self.matrices).transpose(0, 1).flatten(1)

    def observe(self, rows: Tensor) -> None:
        blocks = self._blocks(rows.detach())
        moments = (blocks.mT @ blocks).float()
        self.moments = moments if self.moments is None else self.moments.add_(moments)

    def fit(self, tokens: int) -> None:
        """To what it has observed."""
        assert self.moments is not None
        moments, self.moments = self.moments.cpu() / tokens, None
        variances = moments.diagonal(dim1=1, dim2=2)
        if variances.any():
            variances += DAMPING * (variances + variances[variances > 0].median())
            identity = torch.eye(moments.size(1))
            self.matrices.copy_(torch.linalg.solve_triangular(torch.linalg.cholesky(moments), identity, upper=False))

    def _blocks(self, rows: Tensor) -> Tensor:
        return rows.to(self.matrices.dtype).unflatten(1, (len(self.matrices), -1)).transpose(0, 1)


class LowRank(nn.Module):
    """Stands in for `frozen`, and at first computes the same."""

    def __init__(self, frozen: Linear, rank: int, widest: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / DOWN_PACE)
        self.up = nn.Parameter(torch.zeros(rank, frozen.out_features))
        self.inputs = Whitening(frozen.in_features, widest, dtype)
        self.outputs = Whitening(frozen.out_features, widest, dtype)

    def factors(self) -> tuple[Tensor, Tensor]:
        """[rank, inputs] and [rank, outputs]."""
        down, up = self.down * (DOWN_PACE / self.down.size(1) ** 0.5), self.up / self.up.numel() ** 0.5
        return self.inputs(down), self.outputs(up)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        y = self.frozen(rows)
        down, up = (factor.to(y.dtype) for factor in self.factors())
        y = y.addmm_(rows @ down.T, up)
        return y if x.dim() == 2 else y.unflatten(0, x.shape[:-1])  # an activation in place would copy a view

    @torch.no_grad()
    def merged(self) -> Linear:
        frozen = self.frozen
        down, up = (factor.float() for factor in self.factors())
        layer = Linear(frozen.in_features, frozen.out_features, device="meta")
        layer.weight, layer.bias = nn.Parameter(frozen.weight.addmm(up.T, down)), frozen.bias
        return layer


def add_low_rank(model: nn.Module, rank: int, widest: int, dtype: torch.dtype) -> None:
    """Freeze the model, and give each of its linear layers an update to train. `widest` limits a whitening's blocks."""
    model.requires_grad_(False)
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, Linear):
                setattr(parent, name, LowRank(layer, rank, widest, dtype))


@contextmanager
def observing(model: nn.Module, tokens: int) -> Iterator[None]:
    """Whiten the updates for the `tokens` whose summed loss the block backpropagates."""

    def observe(layer: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        layer.inputs.observe(inputs[0].flatten(0, -2))
        output.register_hook(lambda gradient: layer.outputs.observe(gradient.flatten(0, -2)))
        return output

    with ExitStack() as hooks:
        for layer in _updates(model):
            hooks.enter_context(layer.register_forward_hook(observe))
        yield
    for layer in _updates(model):
        layer.inputs.fit(tokens)
        layer.outputs.fit(tokens)
    model.zero_grad()


def merged(model: Model) -> Model:
    """The model with its updates added to its weights. The other weights are shared with it."""
    if not _updates(model):
        return model
    copies: dict[int, Any] = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    return copy.deepcopy(model, copies | {id(layer): layer.merged() for layer in _updates(model)})


def _updates(model: nn.Module) -> list[LowRank]:
    return [layer for layer in model.modules() if isinstance(layer, LowRank)]
