"""Muon (Jordan et al., 2024): momentum whose singular values are all set to about one."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5
ADAM_RMS = 0.2  # the typical size of Adam's update, matched so that both can share a learning rate


def orthogonalised(matrices: Tensor) -> Tensor:
    """[count, rows, columns] with rows <= columns: nearly U Vᵀ for each U S Vᵀ, from products alone."""
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    for a, b, c in NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Unlike torch's, it handles all matrices of one shape in one product, and in a precision that the hardware has."""

    def __init__(self, matrices: list[Tensor], lr: Tensor | float, weight_decay: float, dtype: torch.dtype):
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": same} for same in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices, rate = group["params"], group["lr"]
            gradients = torch.stack([matrix.grad for matrix in matrices])  # [count, rows, columns]
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            ahead = gradients.lerp_(state["momentum"].lerp_(gradients, 1 - MOMENTUM), MOMENTUM).to(self.dtype)
            _, rows, columns = ahead.shape
            update = orthogonalised(ahead) if rows <= columns else orthogonalised(ahead.mT).mT
            update = gradients.copy_(update).mul_(rate * ADAM_RMS * math.sqrt(max(rows, columns)))
            if group["weight_decay"]:
                torch._foreach_mul_(matrices, 1 - rate * group["weight_decay"])
            torch._foreach_sub_(matrices, update.unbind())
