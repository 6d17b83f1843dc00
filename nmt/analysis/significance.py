"""Does a difference hold up when the sentences are drawn again?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from sacrebleu.metrics import BLEU, CHRF

LEVEL = 0.05
RESAMPLES = 1000
SEED = 12345  # sacreBLEU's, so that its command line draws the same sentences
PAIRED_TEST = f"sacreBLEU's paired bootstrap with {RESAMPLES:,} resamples"


@dataclass(frozen=True)
class Resampled:
    """A system's score on a test set, and on each resample of it."""

    score: float
    scores: np.ndarray

    @property
    def interval(self) -> tuple[float, float]:
        """It holds 95% of the resamples."""
        ordered, tail = np.sort(self.scores), int(RESAMPLES * LEVEL / 2)
        return float(ordered[tail]), float(ordered[-1 - tail])

    def p_value(self, other: "Resampled") -> float:
        """Of the difference from a system that was resampled with this one."""
        difference, differences = abs(self.score - other.score), abs(self.scores - other.scores)
        if not difference:  # no resample would differ by more, so equal systems would get the least p
            return 1.0
        return float(1 + (differences - differences.mean() > difference).sum()) / (RESAMPLES + 1)


def resample(metric: "BLEU | CHRF", systems: list[list[str]], references: list[list[str]]) -> list[Resampled]:
    """As sacreBLEU does it, but one resample at a time: all of them at once take 80 kB a line."""
    from nmt.translation.scoring import line_statistics

    statistics = np.stack([np.array(line_statistics(metric, lines, references), float) for lines in systems])
    lines = statistics.shape[1]

    def scores(times_drawn: np.ndarray) -> list[float]:
        totals = (times_drawn @ statistics).astype(int).tolist()
        return [metric._compute_score_from_stats(each).score for each in totals]

    random = np.random.default_rng(SEED)
    drawn = np.array([scores(np.bincount(random.choice(lines, lines), minlength=lines)) for _ in range(RESAMPLES)])
    return [Resampled(score, each) for score, each in zip(scores(np.ones(lines)), drawn.T, strict=True)]


def paired_p_values(baseline: list[str], systems: list[list[str]], references: list[str]) -> list[float]:
    """Of each system's difference from the baseline in BLEU."""
    from nmt.translation.scoring import bleu_metric

    first, *others = resample(bleu_metric([references]), [baseline, *systems], [references])
    return [other.p_value(first) for other in others]


def bootstrap_p_value(differences: np.ndarray) -> float:
    """Two-sided, for a score that is a sum over items. `differences` holds two systems' difference on each."""
    random = np.random.default_rng(0)
    means = np.array([random.choice(differences, len(differences)).mean() for _ in range(RESAMPLES)])
    return float(1 + (abs(means - differences.mean()) >= abs(differences.mean())).sum()) / (RESAMPLES + 1)
