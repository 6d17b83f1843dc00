"""Is a difference between two configurations more than training again with another seed would give?"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import variance

from nmt.analysis.significance import LEVEL


@dataclass(frozen=True)
class SeedNoise:
    deviation: float
    freedom: int

    @classmethod
    def pooled(cls, samples: Iterable[Sequence[float]]) -> "SeedNoise | None":
        """The spread of all configurations that have several seeds; it also stands in for those that have one."""
        repeated = [sample for sample in samples if len(sample) > 1]
        freedom = sum(len(sample) - 1 for sample in repeated)
        if not freedom:
            return None
        return cls(math.sqrt(sum((len(sample) - 1) * variance(sample) for sample in repeated) / freedom), freedom)

    def margin(self, seeds: int, other_seeds: int) -> float:
        """The largest difference between two means that a two-sided t-test still puts down to the seeds."""
        from scipy import stats

        critical = float(stats.t.isf(LEVEL / 2, self.freedom))
        return critical * self.deviation * math.sqrt(1 / seeds + 1 / other_seeds)
