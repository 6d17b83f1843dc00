"""What studies of taggers and of language models share: data that needs no preparing, and scores that add up."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from nmt.analysis.significance import RESAMPLES, bootstrap_p_value
from nmt.folder import CONFIG, RESULTS, read_json, write_json
from nmt.training.presets import Presets

ITEMS = "valid_items.json"


class SummedScores:
    presets: Presets[Any]
    item: str  # what the paired test draws

    def resolve(self, settings: dict[str, Any]) -> dict[str, Any]:
        overrides = self.training_arguments(settings)
        return asdict(self.presets.load(overrides.pop("preset", None), overrides=overrides))

    def training_arguments(self, settings: dict[str, Any]) -> dict[str, Any]:
        """These tasks are quick enough to score all of the validation set, whatever a time limit asks."""
        return {key: value for key, value in settings.items() if key != "scored_pairs"}

    def finished(self, run: Path, items: Sequence[float]) -> dict[str, Any]:
        """Keep each validation item's score for the paired test, and give the run's results."""
        keep_items(run, items)
        return read_json(run / RESULTS) | {"settings": read_json(run / CONFIG)["settings"]}

    def paired_test(self, base: Path, runs: list[Path], key: str) -> tuple[list[float | None], str]:
        return paired_test_of_items(base, runs, self.item)


def keep_items(run: Path, items: Sequence[float]) -> None:
    write_json(run / ITEMS, {"scores": items})


def paired_test_of_items(base: Path, runs: list[Path], item: str) -> tuple[list[float | None], str]:
    """For a measure that is a sum of the scores that each run has kept."""
    files = [run / ITEMS for run in [base, *runs]]
    first, *others = (np.array(read_json(file)["scores"] if file.exists() else []) for file in files)
    p_values = [bootstrap_p_value(other - first) if len(other) == len(first) > 1 else None for other in others]
    return p_values, f"a paired bootstrap over {item} with {RESAMPLES:,} resamples"
