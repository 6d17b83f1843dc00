"""The chosen optimizer behind one face, with state that can be stored as plain tensors."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from nmt.hardware import Hardware
from nmt.layers.embedding import Embedding
from nmt.layers.positions import RelativeBias
from nmt.training.muon import Muon
from nmt.training.settings import TrainingSettings

ADAM_BETAS = (0.9, 0.98)
TABLES = (Embedding, nn.Embedding, nn.EmbeddingBag)


class Optimizer:
    def __init__(self, model: nn.Module, settings: TrainingSettings, hardware: Hardware) -> None:
        on_gpu = hardware.device.type == "cuda"
        # One tensor that every part reads, so that a CUDA graph of the update sees it change.
        self.rate = torch.zeros((), device=hardware.device if on_gpu else "cpu")
        self.table_rate, self.table_factor = self.rate.clone(), settings.table_rate
        matrices = [m.weight for m in model.modules() if isinstance(m, nn.Linear) and m.weight.requires_grad]
        for_muon = matrices if settings.optimizer == "muon" else []
        self.tables: list[Any] = [m.weight for m in model.modules() if isinstance(m, TABLES)]
        taken = {*for_muon, *self.tables}
        rest = [parameter for parameter in model.parameters() if parameter not in taken]
        biases = {m.weight for m in model.modules() if isinstance(m, RelativeBias)} | {p for p in rest if p.dim() == 1}
        table_decay = settings.weight_decay / settings.table_rate  # so that they shrink no faster than the rest
        groups: list[dict[str, Any]] = [
            {"params": self.tables, "lr": self.table_rate, "weight_decay": table_decay, "eps": settings.table_epsilon},
            {"params": [p for p in rest if p not in biases], "weight_decay": settings.weight_decay},
            {"params": [p for p in rest if p in biases], "weight_decay": 0.0},
        ]
        self.zeros: dict[nn.Parameter, Tensor] = {}
        self.parts: list[torch.optim.Optimizer]
        match settings.optimizer:
            case "sgd":
                self.parts = [torch.optim.SGD(groups, self.rate, momentum=0.9, fused=True)]
            case "rmsprop":
                self.parts = [torch.optim.RMSprop(groups, self.rate, capturable=on_gpu)]
            case _:
                self.parts = [torch.optim.AdamW(groups, self.rate, ADAM_BETAS, fused=True, capturable=on_gpu)]
        if for_muon:
            self.parts.append(Muon(for_muon, self.rate, settings.weight_decay, hardware.dtype))

    def step(self) -> None:
        # The optimizers want dense gradients, so a sparse one's rows are written into kept zeros, then wiped again.
        sparse = {table: table.grad for table in self.tables if table.grad is not None and table.grad.is_sparse}
        for table, gradient in sparse.items():
            if table not in self.zeros:
                self.zeros[table] = torch.zeros_like(table)
            table.grad = self.zeros[table].index_copy_(0, gradient.indices()[0], gradient.values())
        torch.mul(self.rate, self.table_factor, out=self.table_rate)
        for part in self.parts:
            part.step()
        for table, gradient in sparse.items():
            self.zeros[table].index_fill_(0, gradient.indices()[0], 0)

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": tensor
            for number, part in enumerate(self.parts)
            for index, state in part.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        states: list[dict[int, dict[str, Tensor]]] = [defaultdict(dict) for _ in self.parts]
        for key, tensor in tensors.items():
            number, index, name = key.split(".")
            states[int(number)][int(index)][name] = tensor
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(part.state_dict() | {"state": state})
            for group in part.param_groups:
                group["lr"] = self.rate  # loading made a copy
        self.parts[0].param_groups[0]["lr"] = self.table_rate
