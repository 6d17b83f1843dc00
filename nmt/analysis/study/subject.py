"""What a study needs to know of a task. The rest of this package holds for any task."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    digits: int
    scale: float = 1  # 100 shows a share as a percentage
    lower_is_better: bool = False
    floor: float = 0  # below this it is too coarse to tell models apart
    fewest_items: int = 0  # and on fewer, too noisy
    scaled_by: Sequence[str] = ()  # settings that change what it counts, so that it cannot compare across them

    def shown(self, value: float | None) -> str:
        return "" if value is None else f"{value * self.scale:,.{self.digits}f}"


class Subject(Protocol):
    measures: Sequence[Measure]  # of the validation set; variants are judged by the first that can tell them apart
    details: Sequence[Measure]  # shown in a table of their own, and never judged by
    unit: str  # what the validation set is counted in

    def fingerprint(self) -> str:
        """A hash of the data."""

    def resolve(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Every setting, checked, with the preset's values filled in."""

    def prepare(self, settings: dict[str, Any], study: Path) -> dict[str, Any]:
        """Make the data that the runs share, and describe it without quoting it."""

    def train(self, settings: dict[str, Any], study: Path, run: Path) -> dict[str, Any]:
        """Train or resume one run. Returns the measures, and: settings, hardware, parameters, steps, epochs,
        train_seconds, seconds_per_epoch, and pairs (how many validation items were scored, which `scored_pairs` may
        limit). Whatever it returns under `details` is kept with the run."""

    def paired_test(self, base: Path, runs: list[Path], key: str) -> tuple[list[float | None], str]:
        """The p-value of each finished run's difference from `base` in that measure, and the name of the test."""
