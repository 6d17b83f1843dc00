"""Batches of similar length, sized by tokens."""

import numpy as np


def batches_by_tokens(widths: np.ndarray, tokens: int, order: np.ndarray | None = None) -> list[np.ndarray]:
    """Cut the rows, widest first, into batches of at most `tokens` once padded. Equal widths keep their `order`."""
    order = np.arange(len(widths)) if order is None else order
    order = order[np.argsort(-widths[order], kind="stable")]
    batches, start = [], 0
    while start < len(order):
        rows = rows_that_fit(int(widths[order[start]]), tokens)
        batches.append(order[start : start + rows])
        start += rows
    return batches


def rows_that_fit(width: int, tokens: int) -> int:
    return max(1, tokens // width)


def coarse(widths: np.ndarray) -> np.ndarray:
    """Round up to 8, 10, 12, 14, 16, 20, 24, 28, 32, 40 ...: few shapes, at the cost of a little padding."""
    widths = np.maximum(widths, 8)
    step = 1 << (np.log2(widths).astype(np.int32) - 2)
    return -(-widths // step) * step


def sample_rows(count: int, size: int) -> np.ndarray:
    """At most `size` of `count` rows, the same whatever the training seed."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, size), replace=False))
