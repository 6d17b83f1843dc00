"""The output layer and its loss in one pass, since they are half the arithmetic of a training step."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nmt.layers.embedding import compute_dtype, look_up

LOGITS_AT_ONCE = {"cpu": 1 << 23, "mps": 1 << 26, "cuda": 1 << 28}  # on a CPU they should stay in its cache


def cross_entropy(
    hidden: Tensor,  # [tokens, d_model]
    table: Tensor,  # [vocabulary, d_model]
    targets: Tensor,  # [tokens]
    counted: Tensor,  # [tokens], false on padding
    smoothing: float = 0.0,
    stands_for: Tensor | None = None,  # [vocabulary], if `table` is a sample: how many rows each row stands for
) -> Tensor:
    """The summed cross-entropy of softmax(hidden @ table.T), without ever holding all the logits."""
    dtype = compute_dtype(table)
    with torch.autocast(table.device.type, enabled=False):
        return _CrossEntropy.apply(hidden.to(dtype), table, targets, counted, smoothing, stands_for)


def sampled_cross_entropy(
    hidden: Tensor, table: Tensor, targets: Tensor, counted: Tensor, smoothing: float, prior: Tensor, size: int
) -> Tensor:
    """An estimate of `cross_entropy` from the targets' own rows and a sample of the others, `size` rows in all.

    This is priority sampling (Duffield, Lund and Thorup, 2007): rows are drawn in proportion to `prior`, and each stands
    for as many as makes the softmax's denominator unbiased.
    """
    priority = (prior / torch.rand_like(prior).clamp_min(1e-12)).index_fill_(0, targets, torch.inf)
    size = max(size, 2 * int(priority.isinf().sum()))
    if size >= len(table):
        return cross_entropy(hidden, table, targets, counted, smoothing)
    top = priority.topk(size + 1)
    rows, threshold = top.indices[:size].sort().values, top.values[size]
    stands_for = (threshold / prior[rows]).clamp_min(1).masked_fill(priority[rows].isinf(), 1)
    sample = look_up(table, rows)
    return cross_entropy(hidden, sample, torch.searchsorted(rows, targets), counted, smoothing, stands_for)


class _CrossEntropy(torch.autograd.Function):
    """The logits' gradient is softmax - target, so each chunk's gradients are computed at once and its logits freed."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        table: Tensor,
        targets: Tensor,
        counted: Tensor,
        smoothing: float,
        stands_for: Tensor | None,
    ) -> Tensor:
        hidden = hidden * counted[:, None]  # a zero row adds nothing to the table's gradient
        rows = table.to(hidden.dtype)
        correction = None if stands_for is None else stands_for.log().to(hidden.dtype)
        losses, hidden_gradients, table_gradient = [], [], None
        chunks = -(-len(hidden) * len(table) // max(LOGITS_AT_ONCE[hidden.device.type], 512 * len(table)))
        for x, y in zip(hidden.chunk(chunks), targets[:, None].chunk(chunks), strict=True):
            logits = functional.linear(x, rows, correction)  # [chunk, vocabulary]
            target_logit = logits.gather(1, y).float()
            error = torch.softmax(logits, -1, out=logits)
            target_probability = error.gather(1, y).float()
            error.scatter_(1, y, (target_probability - (1 - smoothing)).to(error.dtype))
            losses.append(smoothing * target_logit - target_probability.clamp_min(1e-37).log())
            hidden_gradients.append(error @ rows)
            part = error.T @ x
            table_gradient = part.to(table.dtype) if table_gradient is None else table_gradient.add_(part)
        assert table_gradient is not None
        loss, hidden_gradient = torch.cat(losses)[:, 0] @ counted.float(), torch.cat(hidden_gradients)
        if smoothing:  # the share spread over all rows needs only their mean, not another sweep of the logits
            share = torch.ones_like(table[:, 0]) if stands_for is None else stands_for
            share = share * (smoothing / share.sum())
            mean_row, total_hidden = share @ table, hidden.sum(0, dtype=table.dtype)
            loss = loss - mean_row @ total_hidden
            hidden_gradient -= mean_row
            table_gradient.addr_(share, total_hidden, alpha=-1)
        ctx.save_for_backward(hidden_gradient.mul_(counted[:, None]), table_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        hidden_gradient, table_gradient = ctx.saved_tensors
        return hidden_gradient.mul_(scale), table_gradient.mul_(scale), None, None, None, None
