"""Keeps a search out of loops: no run of pieces may come three times in a row. Other repeats are free."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

PERIODS = np.arange(1, 25, dtype=np.int32)[:, None]  # the lengths of the runs that are watched
MAX_STREAKS = 2 * PERIODS - 1  # after a b a b a, period 2 has a streak of 3, and b would close the loop


class LoopWatch:
    def __init__(self, exempt: np.ndarray) -> None:
        self.watched = ~exempt  # [rows]
        self.recent = np.full((len(PERIODS), len(exempt)), -1, np.int32)  # the tokens 1, 2, 3 ... steps ago
        self.streaks = np.zeros_like(self.recent)  # for how many steps each token has equalled the one a period before

    def select(self, rows: np.ndarray) -> None:
        self.watched = self.watched.take(rows)
        self.recent, self.streaks = self.recent.take(rows, axis=1), self.streaks.take(rows, axis=1)

    def advance(self, tokens: np.ndarray) -> None:
        latest = tokens.astype(np.int32)
        self.streaks += 1
        self.streaks *= self.recent == latest
        self.recent = np.concatenate([latest[None], self.recent[:-1]])

    def forbid(self, scores: np.ndarray, pieces: np.ndarray) -> None:
        """Set to -inf the `scores` [rows, candidates] of those `pieces` that would close a loop."""
        if np.count_nonzero(closing := self.streaks >= MAX_STREAKS):
            periods, rows = np.nonzero(closing & self.watched)
            hits, columns = np.nonzero(pieces[rows] == self.recent[periods, rows, None])
            scores[rows[hits], columns] = -np.inf


def has_loop(ids: Sequence[Hashable]) -> bool:
    """Whether a source has a loop of its own, which its translation may then have too."""
    if len(set(pairwise(ids))) >= len(ids) - 1:  # a loop repeats a pair of pieces, which is much quicker to see
        return False
    return any(
        ids[start : start + 2 * period] == ids[start + period : start + 3 * period]
        for start, piece in enumerate(ids)
        if ids.count(piece) > 2
        for period in range(1, min((len(ids) - start) // 3, len(PERIODS)) + 1)
        if piece == ids[start + period]
    )
