"""How a Transformer learns where its pieces stand."""

import torch
from torch import Tensor


def sinusoids(length: int, d_model: int) -> Tensor:
    """[length, d_model]: sin(position / 10000^(2i / d_model)) in column 2i, and the cosine in column 2i + 1."""
    positions, columns = torch.arange(length, device="cpu"), torch.arange(0, d_model, 2, device="cpu")
    angles = positions[:, None] / 10000 ** (columns / d_model)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :d_model]
