"""The output layer and its loss in one pass, since they are half the arithmetic of a training step."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from nmt.kernels.processor import Processor
from nmt.layers.embedding import compute_dtype, look_up
from nmt.layers.output_products import FloatProducts, Int8Products

LOGITS_AT_ONCE = {"cpu": 1 << 23, "mps": 1 << 26, "cuda": 1 << 28}  # on a CPU they should stay in its cache
MIN_ROWS_AT_ONCE = 512  # with fewer, adding up the table's gradient would cost more than computing it


@dataclass(frozen=True)
class CrossEntropy:
    """The summed cross-entropy of softmax(hidden @ table.T + bias), without ever holding all the logits."""

    smoothing: float = 0.0
    # Rows 2i and 2i + 1 are one token under two dropouts, and each adds this much of its KL divergence from the other.
    consistency: float = 0.0
    processor: Processor | None = None  # with one, the products are int8 where that is faster

    def __call__(
        self,
        hidden: Tensor,  # [tokens, d_model]
        table: Tensor,  # [vocabulary, d_model]
        targets: Tensor,  # [tokens]
        counted: Tensor,  # [tokens], false on padding
        stands_for: Tensor | None = None,  # [vocabulary], if `table` is a sample: how many rows each row stands for
        bias: Tensor | None = None,  # [vocabulary]; it gets no gradient
    ) -> Tensor:
        hidden = hidden.to(compute_dtype(table))
        with torch.autocast(table.device.type, enabled=False):
            return _WithGradients.apply(hidden, table, targets, counted, stands_for, bias, self)

    def sampled(
        self,
        hidden: Tensor,
        table: Tensor,
        targets: Tensor,
        counted: Tensor,
        prior: Tensor,
        size: int,
        bias: Tensor | None = None,
    ) -> Tensor:
        """An estimate from the targets' own rows and a sample of the others, `size` rows in all.

        This is priority sampling: rows are drawn in proportion to `prior` [vocabulary], and each stands for as many as
        makes the softmax's denominator unbiased.
        """
        priority = (prior / torch.rand_like(prior).clamp_min(1e-12)).index_fill_(0, targets, torch.inf)
        size = max(size, 2 * int(priority.isinf().sum()))
        if size >= len(table):
            return self(hidden, table, targets, counted, bias=bias)
        top = priority.topk(size + 1, sorted=False)
        threshold, lowest = top.values.min(0)
        rows = top.indices[top.indices != top.indices[lowest]].sort().values
        stands_for = (threshold / prior[rows]).clamp_min(1).masked_fill(priority[rows].isinf(), 1)
        bias = None if bias is None else bias[rows]
        return self(hidden, look_up(table, rows), torch.searchsorted(rows, targets), counted, stands_for, bias)

    def products(self, table: Tensor, offsets: Tensor | None, dtype: torch.dtype) -> FloatProducts | Int8Products:
        if self.processor and Int8Products.suit(table):
            return Int8Products(table, offsets, self.processor)
        return FloatProducts(table, offsets, dtype)

    def of_logits(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's loss and the logits' gradient, but for what smoothing spreads over all. `logits` is used up."""
        target_logits = logits.gather(1, targets).float()
        gaps = logits - _twins(logits) if self.consistency else None
        gradient = torch.softmax(logits, -1, out=logits)
        losses = self.smoothing * target_logits - gradient.gather(1, targets).float().clamp_min(1e-37).log()
        if gaps is not None:  # summed over two twins, KL(p, q) + KL(q, p) is E_p[gap] + E_q[-gap]
            mean_gaps = gaps.mul_(gradient).sum(1, keepdim=True)
            losses += self.consistency * mean_gaps
            gaps -= _twins(gradient)
            gradient.mul_(1 + self.consistency * (1 - mean_gaps)).add_(gaps, alpha=self.consistency)
        gradient.scatter_(1, targets, (gradient.gather(1, targets).float() - (1 - self.smoothing)).to(gradient.dtype))
        return losses[:, 0], gradient


def _twins(rows: Tensor) -> Tensor:
    return rows.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)


class _WithGradients(torch.autograd.Function):
    """Each chunk's gradients are computed at once, in the forward pass, so that its logits can be freed."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        table: Tensor,
        targets: Tensor,
        counted: Tensor,
        stands_for: Tensor | None,
        bias: Tensor | None,
        criterion: CrossEntropy,
    ) -> Tensor:
        hidden = hidden * counted[:, None]  # a zero row adds nothing to the table's gradient
        learns = ctx.needs_input_grad[1]
        offsets = bias
        if stands_for is not None:
            offsets = stands_for.log() if bias is None else stands_for.log() + bias
        products = criterion.products(table, offsets, hidden.dtype)
        chunks = -(-len(hidden) // max(LOGITS_AT_ONCE[hidden.device.type] // len(table), MIN_ROWS_AT_ONCE))
        size = 2 * -(-len(hidden) // (2 * chunks))  # even, so that twins stay together
        losses, hidden_gradients, table_gradient = [], [], None
        for x, y in zip(hidden.split(size), targets[:, None].split(size), strict=True):
            loss, gradient = criterion.of_logits(products.logits(x), y)  # [chunk, vocabulary]
            losses.append(loss)
            of_hidden, part = products.gradients(gradient, x, y, learns)
            hidden_gradients.append(of_hidden)
            if part is not None:
                table_gradient = part.to(table.dtype) if table_gradient is None else table_gradient.add_(part)
        loss, hidden_gradient = torch.cat(losses) @ counted.float(), torch.cat(hidden_gradients)
        if criterion.smoothing:  # the share spread over all rows needs only their mean, not another sweep of the logits
            share = torch.ones_like(table[:, 0]) if stands_for is None else stands_for
            share = share * (criterion.smoothing / share.sum())
            mean_row, total_hidden = share @ table, hidden.sum(0, dtype=table.dtype)
            loss = loss - mean_row @ total_hidden
            if bias is not None:
                loss = loss - share @ bias * counted.sum()
            hidden_gradient -= mean_row
            if table_gradient is not None:
                table_gradient.addr_(share, total_hidden, alpha=-1)
        ctx.save_for_backward(hidden_gradient.mul_(counted[:, None]), table_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        hidden_gradient, table_gradient = ctx.saved_tensors
        if table_gradient is not None:
            table_gradient.mul_(scale)
        return hidden_gradient.mul_(scale), table_gradient, None, None, None, None, None
