"""A run of any task, from claiming its folder to storing its results or saying how to go on after a stop."""

import logging
import math
import shutil
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import torch
from torch import nn

from nmt import threads as cores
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
from nmt.hardware import Hardware
from nmt.training import memory, ranks
from nmt.training.presets import Settings
from nmt.training.request import Request, read_request
from nmt.training.sharing import Share, giving_way
from nmt.training.signals import on_signals
from nmt.training.task import Task
from nmt.training.trainer import Trainer

log = logging.getLogger(__name__)

Results = Mapping[str, Any]


@dataclass(frozen=True)
class Run(Generic[Settings]):
    """What a task's work is given. Every process does that work, and only the main one may write."""

    folder: Path
    asked: Settings
    hardware: Hardware
    started: float  # the time of day at which its first command began
    first_device: str  # whatever follows from the device follows from this one, wherever the run goes on
    deadline: float  # on the monotonic clock: the end of this command's minutes
    share: Share | None = None  # of the cores; without one, the number of threads is fixed

    def resolved(self, fit: Callable[[Settings], Settings]) -> Settings:
        """The settings with none left at auto: those that config.json has from the run's start, or else `fit`'s."""
        if (self.folder / CONFIG).exists():
            return fit(build(type(self.asked), read_json(self.folder / CONFIG)["settings"]))
        return fit(self.asked)

    def train(
        self,
        model: nn.Module,
        task: Task,
        settings: Settings,
        stage: str = "",
        carried: nn.Module | None = None,
        closing_seconds: Callable[[], float] | None = None,
    ) -> dict[str, Any]:
        """Train to the end, in the subfolder `stage`, and say what it took.

        With `closing_seconds`, which prices the work after training, the minutes are those of the whole command.
        """
        (self.folder / stage).mkdir(exist_ok=True)
        with memory.kept(sum(parameter.numel() for parameter in model.parameters())):
            trainer = Trainer(model, task, settings, self.hardware, self.folder / stage, carried, self.share)
            tally = trainer.tally
            if closing_seconds and settings.minutes and not tally.step:  # a resumed run keeps the time that it had
                tally.allowed_seconds = ranks.broadcast(self._seconds_left(closing_seconds()))
            if tally.allowed_seconds:
                trainer.schedule.fit_into(tally.allowed_seconds)
            return trainer.fit()

    def _seconds_left(self, reserved: float) -> float:
        left = self.deadline - time.monotonic() - reserved
        if left < 1:
            log.warning("Preparing has used up the budget, so training gets one second. Give more --minutes.")
        return max(left, 1.0)


def conduct(
    request: Request[Settings],
    work: Callable[[Run[Settings]], Results | None],
    place: Path | Callable[[], Path],
    *,
    resume: bool = False,
    threads: int | None = None,
    began: float | None = None,
    go_on: Callable[[Path], str] = lambda folder: "the same command and --resume",
    then: Callable[[Path], None] | None = None,
) -> Path:
    """Do `work` in a folder, or in the new one that `place` makes, and store the main process's results.

    With `resume`, a run that is there goes on. `began` is when the command did, on the monotonic clock. The main
    process calls `then` once the run has finished.
    """
    settings = request.settings
    deadline = (began or time.monotonic()) + 60 * (settings.minutes or math.inf)
    hardware = Hardware.for_training(settings.device, settings.precision, threads)
    gives_way = hardware.device.type == "cpu" and hardware.threads > 1 and not (threads or cores.is_chosen())
    gpus = range(torch.cuda.device_count() if hardware.device.type == "cuda" else 0)
    with ranks.joined(hardware), hardware.in_use(), torch.random.fork_rng(gpus), ExitStack() as stack:
        folder = Path()
        if ranks.is_main():
            folder = place if isinstance(place, Path) else stack.enter_context(_made(place))
            if resume and (folder / REQUEST).exists():
                request.require_same(folder, ranks.count())
                stack.enter_context(locked(folder))
                remove_partial_files(folder)  # only here: in a new run's folder, hidden files are not ours
            else:
                stack.enter_context(_claimed(folder, request.record(hardware.device.type, ranks.count())))
            stack.enter_context(_stoppable(go_on(folder)))
        folder = Path(ranks.broadcast_text(str(folder)))

        if (folder / RESULTS).exists():
            log.info("%s has finished already.", folder)
        else:
            record = read_request(folder)
            first_device = record["device"] or hardware.device.type
            with giving_way(hardware.threads) if gives_way else nullcontext() as share:
                results = work(Run(folder, settings, hardware, record["started"], first_device, deadline, share))
            if results is not None:
                write_json(folder / RESULTS, results)  # last: it is what marks a run as finished
        if ranks.is_main():
            (folder / CHECKPOINT).unlink(missing_ok=True)  # three times the model's size, and now of no use
            if then:
                then(folder)
    return folder


@contextmanager
def _made(new_folder: Callable[[], Path]) -> Iterator[Path]:
    folder = new_folder()
    try:
        yield folder
    finally:
        if not (folder / REQUEST).exists():  # no run came of it
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _claimed(folder: Path, record: Mapping[str, Any]) -> Iterator[None]:
    _require_free(folder)  # before the lock too, which would leave a file in somebody else's folder
    with locked(folder):
        _require_free(folder)
        write_json(folder / REQUEST, record)
        try:
            yield
        except UserError:
            # With nothing else made yet, the data was refused: leave the folder free for the next attempt.
            if {path.name for path in folder.glob("[!.]*")} <= {REQUEST, "data"}:
                shutil.rmtree(folder / "data", ignore_errors=True)
                (folder / REQUEST).unlink()
            raise


def _require_free(folder: Path) -> None:
    resumable = (folder / REQUEST).exists() and not (folder / RESULTS).exists()
    require_empty(folder, f"{'Add --resume to continue its run, or choose' if resumable else 'Choose'} another --out.")


@contextmanager
def _stoppable(go_on: str) -> Iterator[None]:
    try:
        with on_signals(signal.default_int_handler):  # outside the trainer there is nothing to save first
            yield
    except KeyboardInterrupt as stop:
        log.info("%s Go on with: %s", str(stop) or "Stopped.", go_on)
        raise
