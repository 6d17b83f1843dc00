"""Is a difference between two configurations more than training again with another seed would give?"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import variance

LEVEL = 0.05
# Student's t at that level, two-sided, for 1 to 10 degrees of freedom. With more, the last one errs towards "noise".
CRITICAL_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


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
        """The largest difference between two means that a t-test still puts down to the seeds."""
        t = CRITICAL_T[min(self.freedom, len(CRITICAL_T)) - 1]
        return t * self.deviation * math.sqrt(1 / seeds + 1 / other_seeds)
