"""Keeps a search out of loops: no run of pieces may come three times in a row. Other repeats are free."""

from collections.abc import Sequence

import numpy as np

PERIODS = np.arange(1, 25)  # the lengths of the runs that are watched


class LoopWatch:
    def __init__(self, exempt: np.ndarray) -> None:
        self.watched = ~exempt  # [rows]
        self.recent = np.full((len(exempt), len(PERIODS)), -1)  # the tokens 1, 2, 3 ... steps ago
        self.streaks = np.zeros_like(self.recent)  # for how many steps each token has equalled the one a period before

    def advance(self, rows: np.ndarray, tokens: np.ndarray) -> None:
        recent = self.recent[rows]
        self.watched = self.watched[rows]
        self.streaks = (self.streaks[rows] + 1) * (recent == tokens[:, None])
        self.recent = np.column_stack([tokens, recent[:, :-1]])

    def banned(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and the tokens that would close a loop. After a b a b a, period 2 has a streak of 3, and b is banned."""
        rows, periods = np.nonzero((self.streaks >= 2 * PERIODS - 1) & self.watched[:, None])
        return rows, self.recent[rows, periods]


def has_loop(ids: Sequence[int]) -> bool:
    if len(ids) - len(set(ids)) < 2:
        return False
    return any(
        ids[start : start + 2 * period] == ids[start + period : start + 3 * period]
        for period in range(1, min(len(ids) // 3, len(PERIODS)) + 1)
        for start in range(len(ids) - 3 * period + 1)
        if ids[start] == ids[start + period]
    )
