"""A model's weights on disk, whole or compacted."""

import json
import mmap
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from nmt.folder import CONFIG, WEIGHTS, damaged, member, read_tensors

Model = TypeVar("Model", bound=nn.Module)

SCALE = ":scale"  # after a matrix's name: the factors of its rows, where it is stored as int8

_mappings: WeakKeyDictionary[nn.Module, mmap.mmap] = WeakKeyDictionary()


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
    weights, mapping = _mapped(member(folder, WEIGHTS))
    model = without_weights(build)
    _mappings[model] = mapping
    try:
        model.load_state_dict(_expanded(weights), assign=True)
    except RuntimeError:
        raise damaged(folder / WEIGHTS, f"it does not fit {CONFIG} and the vocabulary") from None
    return model.eval()


def release_pages(model: nn.Module) -> None:
    """Give back the memory of weights that are unchanged since `with_weights`. Any that are used are read again."""
    if model in _mappings:
        _mappings[model].madvise(mmap.MADV_DONTNEED)


def compacted(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """A quarter of the size: each matrix as int8, with a factor for each row."""
    compact = dict(weights)
    for name, matrix in weights.items():
        if matrix.dim() == 2:
            scale = compact[name + SCALE] = matrix.abs().amax(1, keepdim=True).clamp_min(1e-12) / 127
            compact[name] = (matrix / scale).round().to(torch.int8)
    return compact


def _mapped(path: Path) -> tuple[dict[str, Tensor], mmap.mmap]:
    """safetensors checks the file, but does not hand out its mapping, which `release_pages` needs."""
    checked, _ = read_tensors(path)
    with path.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    header = mapping.read(int.from_bytes(mapping.read(8), "little"))
    data, places = memoryview(mapping)[mapping.tell() :], json.loads(header)
    return {
        name: torch.frombuffer(data[slice(*places[name]["data_offsets"])], dtype=tensor.dtype).view(tensor.shape)
        for name, tensor in checked.items()
        if tensor.numel()
    }, mapping


def _expanded(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * weights[name + SCALE].float() if name + SCALE in weights else tensor.float()
        for name, tensor in weights.items()
        if not name.endswith(SCALE)
    }
