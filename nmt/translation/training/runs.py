"""A run among the others in checkpoints/: where it goes, which one to resume, and whether it takes their place."""

import itertools
import logging
import shlex
import shutil
import time
from pathlib import Path

from nmt.folder import REQUEST, RESULTS, replacing
from nmt.training.request import upgraded_request
from nmt.translation.inference.default import choose_default
from nmt.translation.project import PRIVATE_TRANSLATIONS, project_folder, runs_with

log = logging.getLogger(__name__)


def new_run(label: str) -> Path:
    """A new, empty folder that no other process can have been given."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    for number in itertools.count(1):
        folder = project_folder("checkpoints") / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def unfinished_runs(fingerprint: str | None = None) -> list[Path]:
    """Latest first; with a `fingerprint`, only those on that data."""
    runs = []
    for folder, stored in runs_with(REQUEST):
        if "corpus" in stored and not (folder / RESULTS).exists():  # taggers and language models name no corpus
            request = upgraded_request(stored, folder)
            if fingerprint in (None, request["inputs"]["data"]):
                runs.append((request["started"], folder))
    return [folder for _, folder in sorted(runs, reverse=True)]


def resume_command(folder: Path) -> str:
    return f"nmt train --resume --out {_quoted(folder)}"


def report_default(run: Path) -> None:
    """Say which model translates from now on, and why."""
    default = choose_default()
    if default and default.folder.resolve() == run.resolve():
        log.info(f"The default model is now {default.folder}: {default.reason}.")
    elif default:
        log.info(f"The default model is {default.folder}: {default.reason}. For this run, give --model {_quoted(run)}.")


def hand_in(run: Path, submission: Path) -> None:
    """Copy the run's private translations to `submission`, unless they would replace those of a better model."""
    translations = run / PRIVATE_TRANSLATIONS
    if not translations.exists():
        return
    best = choose_default(including=run)
    if submission.exists() and not (best and best.folder.resolve() == run.resolve()):
        better = best.folder if best else "its parent"  # only a run that is worse than that leaves no default
        log.info(f"Left {submission} as it is, since {better} comes before this run, which has {translations}.")
        return
    with replacing(submission) as partial:
        shutil.copyfile(translations, partial)
    log.info(f"Copied {translations} to {submission}.")


def _quoted(folder: Path) -> str:
    return shlex.quote(str(folder))
