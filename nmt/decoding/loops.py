"""Keeps a search out of loops: no run of pieces may come three times in a row. Other repeats are free."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

LONGEST_PERIOD = 24  # pieces in a run that is watched


def forbid_loops(
    scores: np.ndarray, pieces: np.ndarray, history: np.ndarray, watched: np.ndarray, digits: Sequence[int] = ()
) -> None:
    """Set to -inf the `scores` [rows, candidates] of those `pieces` that would close a loop in `history` [rows, steps].

    After a b a b a, the last three pieces equal those a period of 2 before them, and b would close the loop.
    One of the `digits` may come five times, as in 100000. The sixth closes a loop of period 2.
    """
    longest = min((history.shape[1] + 1) // 3, LONGEST_PERIOD)
    repeated = history[:, -2 : -2 - longest : -1] == history[:, -1:]  # [rows, periods]; most steps end here
    if not np.count_nonzero(repeated):
        return
    rows, periods = repeated.nonzero()
    rows, periods = rows[:, None], periods[:, None] + 1
    back = np.minimum(np.arange(1, 2 * longest), 2 * periods - 1)
    closing = (history[rows, -back] == history[rows, -back - periods]).all(axis=1) & watched[rows[:, 0]]
    if np.count_nonzero(closing):
        closing &= (periods[:, 0] > 1) | ~np.isin(history[rows[:, 0], -1], digits)
        rows, periods = rows[closing], periods[closing]
        hits, columns = np.nonzero(pieces[rows[:, 0]] == history[rows, -periods])
        scores[rows[hits, 0], columns] = -np.inf


def has_loop(ids: Sequence[Hashable]) -> bool:
    """Whether a source has a loop of its own, which its translation may then have too."""
    if len(set(pairwise(ids))) >= len(ids) - 1:  # a loop repeats a pair of pieces, which is much quicker to see
        return False
    return any(
        ids[start : start + 2 * period] == ids[start + period : start + 3 * period]
        for start, piece in enumerate(ids)
        if ids.count(piece) > 2
        for period in range(1, min((len(ids) - start) // 3, LONGEST_PERIOD) + 1)
        if piece == ids[start + period]
    )
