"""A model's weights on disk, whole or compacted."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from nmt.folder import CONFIG, WEIGHTS, damaged, member, read_tensors

Model = TypeVar("Model", bound=nn.Module)

SCALE = ":scale"  # after a matrix's name: the factors of its rows, where it is stored as int8


class _NoNormalDraws(TorchFunctionMode):
    """On the meta device, drawing an embedding's first values imports torch's compiler, which takes a second."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return kwargs["tensor"] if func is nn.init.normal_ else func(*args, **(kwargs or {}))


def without_weights(build: Callable[[], Model]) -> Model:
    """The model's structure, which takes no memory or time, whatever sizes its configuration claims."""
    with torch.device("meta"), _NoNormalDraws():
        return build()


def with_weights(build: Callable[[], Model], folder: Path) -> Model:
    """The model that `build` makes, with the weights in `folder`: on the CPU, in float32, ready to use."""
    weights, _ = read_tensors(member(folder, WEIGHTS))
    model = without_weights(build)
    try:
        model.load_state_dict(_expanded(weights), assign=True)
    except RuntimeError:
        raise damaged(folder / WEIGHTS, f"it does not fit {CONFIG} and the vocabulary") from None
    return model.eval()


def compacted(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """A quarter of the size: each matrix as int8, with a factor for each row."""
    compact = dict(weights)
    for name, matrix in weights.items():
        if matrix.dim() == 2:
            scale = compact[name + SCALE] = matrix.abs().amax(1, keepdim=True).clamp_min(1e-12) / 127
            compact[name] = (matrix / scale).round().to(torch.int8)
    return compact


def _expanded(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * weights[name + SCALE].float() if name + SCALE in weights else tensor.float()
        for name, tensor in weights.items()
        if not name.endswith(SCALE)
    }
