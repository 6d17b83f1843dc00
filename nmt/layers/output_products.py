"""The output layer's three products in training: the logits, and from their gradient those of both factors."""

import torch
from torch import Tensor
from torch.nn import functional

from nmt.kernels.processor import Processor
from nmt.layers.products import MAX_TERMS, is_worthwhile, multiply, packed, packed_columns, weight_gradients

ROWS_STEP = 256  # a table is padded to a multiple, so that samples of many sizes share their kernels
NEVER = -1e4  # the logit of that padding


class FloatProducts:
    def __init__(self, table: Tensor, offsets: Tensor | None, dtype: torch.dtype) -> None:
        self.table = table.to(dtype)
        self.offsets = None if offsets is None else offsets.to(dtype)

    def logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.table, self.offsets)

    def gradients(
        self, gradient: Tensor, hidden: Tensor, targets: Tensor, learns: bool
    ) -> tuple[Tensor, Tensor | None]:
        """Of `hidden` [rows, d_model], and if it `learns` of the table. `gradient` is the logits', and is used up."""
        return gradient @ self.table, gradient.T @ hidden if learns else None


class Int8Products:
    def __init__(self, table: Tensor, offsets: Tensor | None, processor: Processor) -> None:
        self.size, self.processor = len(table), processor
        padding = -self.size % ROWS_STEP
        self.table = functional.pad(table, (0, 0, 0, padding)) if padding else table
        offsets = functional.pad(torch.zeros(self.size) if offsets is None else offsets, (0, padding), value=NEVER)
        self.onward, self.back = packed(self.table, offsets, processor), packed_columns(self.table, processor)

    @staticmethod
    def suit(table: Tensor) -> bool:
        return is_worthwhile(table.size(1)) and 4 * ROWS_STEP <= len(table) <= MAX_TERMS

    def logits(self, hidden: Tensor) -> Tensor:
        return multiply(hidden, self.onward, self.processor)

    def gradients(
        self, gradient: Tensor, hidden: Tensor, targets: Tensor, learns: bool
    ) -> tuple[Tensor, Tensor | None]:
        # The target's entry is as large as all others together. In floating point, it leaves them every level.
        own, rows = gradient.gather(1, targets).float(), targets[:, 0]
        gradient.scatter_(1, targets, 0)
        of_hidden = multiply(gradient, self.back, self.processor, dithered=True).addcmul_(own, self.table[rows])
        if not learns:
            return of_hidden, None
        of_table, _ = weight_gradients(gradient, hidden, self.processor)
        return of_hidden, of_table[: self.size].index_add_(0, rows, own * hidden)
