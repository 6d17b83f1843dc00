"""A run's hold on its folder, from claiming it to the message that says how to go on after a stop."""

import dataclasses
import logging
import shutil
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import (
    CHECKPOINT,
    CONFIG,
    REQUEST,
    RESULTS,
    locked,
    read_json,
    remove_partial_files,
    require_empty,
    write_json,
)
from nmt.training.presets import differences
from nmt.training.settings import TrainingSettings
from nmt.training.signals import on_signals

log = logging.getLogger(__name__)


def run_in(
    folder: Path, settings: TrainingSettings, fingerprint: str, resume: bool, work: Callable[[], Mapping[str, Any]]
) -> None:
    """Do `work` and store its results, for tasks that are resumed by repeating their command with --resume."""
    request = {"fingerprint": fingerprint, "settings": dataclasses.asdict(settings)}
    continuing = resume and (folder / REQUEST).exists()
    if continuing:
        before = read_json(folder / REQUEST)
        if before["fingerprint"] != fingerprint:
            raise UserError(f"{folder}: cannot resume, the run began on other data. Give that, or another --out.")
        if changes := differences(build(type(settings), before["settings"]), settings, request["settings"]):
            raise UserError(f"{folder}: cannot resume with other settings: {changes}. Give the run's own options.")
    with held(folder, None if continuing else request, "the same command and --resume"):
        if not has_finished(folder):
            write_json(folder / RESULTS, work())


def has_finished(folder: Path) -> bool:
    if finished := (folder / RESULTS).exists():
        log.info("%s has finished already.", folder)
    return finished


@contextmanager
def held(folder: Path, request: Mapping[str, Any] | None, go_on: str) -> Iterator[None]:
    """Keep `folder` for a new run of `request`, or with None for the run that is in it."""
    with _claimed(folder, request) if request else locked(folder):
        if not request:  # in a new run's folder, hidden files are not ours
            remove_partial_files(folder)
        try:
            with on_signals(signal.default_int_handler):  # outside the trainer there is nothing to save first
                yield
        except KeyboardInterrupt as stop:
            log.info("%s Go on with: %s", str(stop) or "Stopped.", go_on)
            raise
        (folder / CHECKPOINT).unlink(missing_ok=True)  # three times the model's size, and now of no use


@contextmanager
def _claimed(folder: Path, request: Mapping[str, Any]) -> Iterator[None]:
    _require_free(folder)  # before the lock too, which would leave a file in somebody else's folder
    with locked(folder):
        _require_free(folder)
        write_json(folder / REQUEST, request)
        try:
            yield
        except UserError:
            if not (folder / CONFIG).exists():  # the data was refused: leave the folder free for the next attempt
                shutil.rmtree(folder / "data", ignore_errors=True)
                (folder / REQUEST).unlink()
            raise


def _require_free(folder: Path) -> None:
    resumable = (folder / REQUEST).exists() and not (folder / RESULTS).exists()
    require_empty(folder, f"{'Add --resume to continue its run, or choose' if resumable else 'Choose'} another --out.")
