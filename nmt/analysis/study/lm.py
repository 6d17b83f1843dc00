"""Character language models as the subject of a study."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import nmt
from nmt.analysis.study.subject import Measure
from nmt.analysis.study.summed import SummedScores
from nmt.errors import UserError
from nmt.identity import digest
from nmt.lm.settings import PRESETS
from nmt.lm.text import Sets, read_sets, shakespeare

BLOCK = 1000  # characters; neighbours are not independent, so the paired test draws blocks of them
SAMPLE = {"length": 200, "temperature": 0.7, "seed": 1}


class LMSubject(SummedScores):
    presets, item, unit = PRESETS, f"blocks of {BLOCK:,} characters", "characters"
    measures: Sequence[Measure] = (
        Measure("perplexity", "Perplexity", 2, lower_is_better=True),
        Measure("accuracy", "Acc. %", 1, scale=100),
    )
    details: Sequence[Measure] = (
        Measure("train_perplexity", "Training perplexity", 2),
        Measure("test_perplexity", "Test perplexity", 2),
        Measure("test_accuracy", "Test acc. %", 1, scale=100),
        Measure("weights", "Weights", 0),
        Measure("operations", "Multiply-adds a character", 0),
        Measure("train_seconds", "Seconds", 0),
    )

    def __init__(self, data: list[Path]) -> None:
        if len(data) > 1:
            raise UserError("A study of language models takes one --data file.")
        self.data = data

    @cached_property
    def file(self) -> Path:
        return self.data[0] if self.data else shakespeare()

    def fingerprint(self) -> str:
        return digest(self.file)

    def training_arguments(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in super().training_arguments(settings).items() if key != "prompt"}

    def prepare(self, settings: dict[str, Any], study: Path) -> dict[str, Any]:
        return {"characters": {name: len(text) for name, text in self._sets(settings)._asdict().items()}}

    def train(self, settings: dict[str, Any], study: Path, run: Path) -> dict[str, Any]:
        nmt.train_lm(self.file, out=run, resume=True, **self.training_arguments(settings))
        model = nmt.LanguageModel.load(run, device=self.resolve(settings)["device"])
        nll = model.predictions(self._sets(settings).valid).nll
        results = self.finished(run, np.add.reduceat(nll, range(0, len(nll), BLOCK)).tolist())
        details = {
            "train_perplexity": results["train"]["perplexity"],
            "test_perplexity": results["test"]["perplexity"],
            "test_accuracy": results["test"]["accuracy"],
            "weights": results["parameters"],
            "operations": results["operations"],
            "train_seconds": results["train_seconds"],
        }
        if "prompt" in settings:
            details["sample"] = model.generate(str(settings["prompt"]), **SAMPLE)  # type: ignore[arg-type]
        return results | results["valid"] | {"pairs": len(nll), "details": details}

    def _sets(self, settings: dict[str, Any]) -> Sets:
        resolved = self.resolve(settings)
        return read_sets(self.file, resolved["encoding"], resolved["letters_only"], resolved["test_size"])
