"""Translation models as the subject of a study."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt.analysis.significance import PAIRED_TEST, paired_p_values
from nmt.analysis.study.subject import Measure
from nmt.analysis.study.summed import keep_items, paired_test_of_items
from nmt.errors import UserError
from nmt.folder import CONFIG, RESULTS, read_json
from nmt.text.batching import sample_rows
from nmt.text.cleaning import clean_source, clean_target
from nmt.text.lines import read_lines, write_lines
from nmt.translation.data.corpus import Corpus
from nmt.translation.data.locate import locate
from nmt.translation.data.prepare import MAX_VALID_PIECES, prepare
from nmt.translation.project import VALID_TRANSLATIONS, project_folder
from nmt.translation.training.auto import AUTO
from nmt.translation.training.settings import PRESETS, TranslationSettings

REFERENCES = "valid_references.txt"
HARDLY_TRANSLATES = 5  # BLEU
FEWEST_FOR_BLEU = 200  # pairs
NLL_TEST_PAIRS = 500  # NLL is steady enough on so many


def studies_folder() -> Path:
    """One level below the runs, so that no run of a study ever becomes the default model."""
    return project_folder("checkpoints") / "studies"


@dataclass
class TranslationSubject:
    data: list[Path]
    corpus: list[str]
    source: str | None
    target: str | None
    measures: Sequence[Measure] = (
        Measure("bleu", "BLEU", 1, floor=HARDLY_TRANSLATES, fewest_items=FEWEST_FOR_BLEU),
        Measure("nll", "NLL", 3, lower_is_better=True, scaled_by=("vocab_size", "joint_vocab")),
        Measure("accuracy", "Acc. %", 1, scale=100),
    )
    details: Sequence[Measure] = ()
    unit: str = "pairs"

    @cached_property
    def _located(self) -> Corpus:
        return locate(self.data, self.corpus, self.source, self.target, project_folder("data"))

    def fingerprint(self) -> str:
        return self._located.fingerprint()

    def resolve(self, settings: dict[str, Any]) -> dict[str, Any]:
        return asdict(_load(settings))

    def prepare(self, settings: dict[str, Any], study: Path) -> dict[str, Any]:
        summary = prepare(self._located, _load(settings), _data_folder(settings, study)).summary
        languages = {"source": self._located.source, "target": self._located.target}
        return languages | {key: summary[key] for key in ("corpus", "pairs", "credit")}

    def train(self, settings: dict[str, Any], study: Path, run: Path) -> dict[str, Any]:
        from nmt.translation.training.request import Arguments
        from nmt.translation.training.train import train_to_compare

        overrides = dict(settings)
        preset = overrides.pop("preset", PRESETS.default)  # named, since a demonstration has another default
        arguments = Arguments(
            data=self.data,
            corpus=self.corpus,
            source=self.source,
            target=self.target,
            preset=preset,
            overrides=overrides,
        )
        train_to_compare(arguments, run, _data_folder(settings, study))
        config, results = read_json(run / CONFIG), read_json(run / RESULTS)
        files = (_data_folder(settings, study) / f"valid.{config[side]}" for side in ("source", "target"))
        valid = list(zip(*map(read_lines, files), strict=True))
        scored = [valid[row] for row in sample_rows(len(valid), results["valid"]["pairs"])]
        write_lines(run / REFERENCES, (reference for _, reference in scored))
        keep_items(run, _log_probabilities(run, scored[:NLL_TEST_PAIRS], config["settings"]["device"]))
        return results | results["valid"] | {"settings": config["settings"]}

    def paired_test(self, base: Path, runs: list[Path], key: str) -> tuple[list[float | None], str]:
        references, baseline = (list(read_lines(base / name)) for name in (REFERENCES, VALID_TRANSLATIONS))
        paired = [run for run in runs if list(read_lines(run / REFERENCES)) == references]  # valid_size may differ
        if key == "nll":
            p_values, name = paired_test_of_items(base, paired, f"up to {NLL_TEST_PAIRS} of the pairs")
        else:
            systems = [list(read_lines(run / VALID_TRANSLATIONS)) for run in paired]
            p_values, name = [*paired_p_values(baseline, systems, references)], PAIRED_TEST
        return [dict(zip(paired, p_values, strict=True)).get(run) for run in runs], name


def _log_probabilities(run: Path, pairs: list[tuple[str, str]], device: str | None) -> list[float]:
    from nmt.translation.inference.engine import Engine

    engine = Engine.load(run, exact=True, device=device)
    sources = engine.source.encode([clean_source(source) for source, _ in pairs])
    targets = engine.target.encode([clean_target(target) for _, target in pairs])
    return engine.log_probabilities(*([ids[:MAX_VALID_PIECES] for ids in side] for side in (sources, targets)))


def _load(settings: dict[str, Any]) -> TranslationSettings:
    overrides = dict(settings)
    preset = overrides.pop("preset", None)
    if preset == AUTO:
        raise UserError("auto picks its settings anew for each run. Name another preset, and set what auto picked.")
    return PRESETS.load(preset, overrides=overrides)


def _data_folder(settings: dict[str, Any], study: Path) -> Path:
    """One for each way of preparing the data, which in most studies means one."""
    recipe = repr(list(_load(settings).recipe().values()))
    return study / f"data-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
