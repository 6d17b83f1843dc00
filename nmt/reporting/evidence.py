"""The result files that a report may speak of: one run's, and only such analyses as belong with it."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.analysis import heads as heads_analysis
from nmt.analysis.study.summary import SUMMARY
from nmt.analysis.study.translation import studies_folder
from nmt.errors import UserError
from nmt.folder import CONFIG, METRICS, RESULTS, WEIGHTS, member, read_json
from nmt.identity import digest
from nmt.text.lines import read_lines
from nmt.translation.project import PRIVATE_TRANSLATIONS
from nmt.translation.training.runs import resume_command

log = logging.getLogger(__name__)

Json = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    folder: Path
    config: Json
    results: Json
    metrics: list[Json]
    private_lines: int | None  # how many private test sentences were translated
    study: Json | None
    heads: Json | None


def gather(run: Path, study: Path | None, heads: Path | None) -> Evidence:
    config = read_json(member(run, CONFIG))
    if not (run / RESULTS).exists():
        raise UserError(f"{run}: training has not finished. Finish it with `{resume_command(run)}`.")
    translations = run / PRIVATE_TRANSLATIONS
    return Evidence(
        folder=run,
        config=config,
        results=read_json(member(run, RESULTS)),
        metrics=[json.loads(line) for line in read_lines(member(run, METRICS))],
        private_lines=sum(1 for _ in read_lines(translations)) if translations.exists() else None,
        study=_study(study, config["data"]["fingerprint"]),
        heads=_heads(heads, run),
    )


def stamp(run: Path) -> str:
    """Stands for a run's weights, scores and private translations together. A report carries it inside its PDF."""
    return digest(*(path for name in (WEIGHTS, RESULTS, PRIVATE_TRANSLATIONS) if (path := run / name).exists()))


def _study(given: Path | None, fingerprint: str) -> Json | None:
    """The given study, or else the latest one in checkpoints/studies/ on the run's data."""
    if given:
        path = given / SUMMARY if given.is_dir() else given
        if _fingerprint(summary := read_json(path)) != fingerprint:
            raise UserError(f"{path}: not a study of this run's data. Run `nmt study` with the run's --data.")
        return summary
    for path in sorted(studies_folder().glob(f"*/{SUMMARY}"), key=lambda path: path.stat().st_mtime, reverse=True):
        if _fingerprint(summary := read_json(path)) == fingerprint:
            log.info("Using the study in %s.", path.parent)
            return summary
        log.info("Leaving out the study in %s: it is of other data.", path.parent)
    return None


def _fingerprint(study: Json) -> str | None:
    return (study.get("data") or {}).get("fingerprint") if "variants" in study else None


def _heads(given: Path | None, run: Path) -> Json | None:
    place = given or run / heads_analysis.FOLDER
    path = place / heads_analysis.SUMMARY if place.is_dir() else place
    if not (given or path.exists()):
        return None
    if (summary := read_json(path)).get("model") == digest(member(run, WEIGHTS)):
        return summary
    problem = f"{path}: not an analysis of this model's heads. Run `nmt heads --model {run}`."
    if given:
        raise UserError(problem)
    log.warning(problem)
    return None
