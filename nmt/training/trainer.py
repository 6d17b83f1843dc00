"""The training loop."""

import copy
import logging
import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from nmt.errors import UserError
from nmt.hardware import Hardware
from nmt.progress import bar, duration
from nmt.training import memory, ranks
from nmt.training.schedule import Schedule
from nmt.training.settings import TrainingSettings
from nmt.training.sharing import Share
from nmt.training.signals import on_signals
from nmt.training.store import Store
from nmt.training.task import Task
from nmt.training.update import Updater

log = logging.getLogger(__name__)

AVERAGE_EVERY = 8  # steps; neighbouring steps' weights hardly differ
MAX_SKIPS_IN_A_ROW = 10
ESTIMATE_AFTER = 10.0  # seconds of updates
LONG_RUN = 12 * 3600


class Trainer:
    """Trains `model` on `task` in `folder`, from the checkpoint there if it has one.

    `carried` is whatever the task hands on from one batch to the next, which a checkpoint must keep too.
    """

    def __init__(
        self,
        model: nn.Module,
        task: Task,
        settings: TrainingSettings,
        hardware: Hardware,
        folder: Path,
        carried: nn.Module | None = None,
        share: Share | None = None,
    ) -> None:
        self.model = model.to(hardware.device).train()
        self.task, self.settings, self.hardware, self.folder = task, settings, hardware, folder
        self.share = share
        self.parameters = sum(parameter.numel() for parameter in model.parameters())
        self.update = Updater(model, task, settings, hardware)
        parts = {"model": model, "optimizer": self.update.optimizer}
        if carried:
            parts["carried"] = carried
        self.kept_model = model  # the one that is validated and stored
        if settings.average:
            parts["average"] = self.kept_model = copy.deepcopy(model)
        self.store = Store(folder, parts)
        self.tally = self.store.restore()
        self.epoch, self.plan = 0, self._plan(0)
        self.schedule = Schedule(settings, len(self.plan) / (settings.accumulate * ranks.count()))

    @property
    def epochs_done(self) -> float:
        return self.tally.batches / len(self.plan)

    def fit(self) -> dict[str, Any]:
        """Train to the end and say what it took. Ctrl-C and SIGTERM save a checkpoint and raise KeyboardInterrupt."""
        tally = self.tally
        if ranks.is_main():
            start = f"from step {tally.step}, in {self.folder}"
            log.info(f"Training {self.parameters:,} parameters on {self.hardware}, {start}")
        started, skips, estimated = time.monotonic() - tally.seconds, 0, False
        look = "{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        options = {"total": 1, "initial": self._progress(), "bar_format": look, "disable": not ranks.is_main()}
        signalled = threading.Event()  # only a flag, so that a step is never cut in half
        with on_signals(lambda *_: signalled.set()), bar(None, "Training", smoothing=0, **options) as shown:
            while self._progress() < 1 and not self._has_stalled():
                began, rate = time.monotonic(), self.schedule.rate(tally.step, tally.seconds)
                self._share_cores()
                outcome = self.update(self._next_batches(), rate)
                tally.step += 1
                tally.tokens += outcome.tokens
                self._average()
                tally.update_seconds += time.monotonic() - began
                tally.seconds = ranks.broadcast(time.monotonic() - started)  # one clock, so that all stop together
                skips = 0 if math.isfinite(outcome.loss) else self._skipped(skips + 1)
                interrupted = any(ranks.all_sum(signalled.is_set()))
                if ranks.is_main():
                    self._record(rate, interrupted)
                if interrupted:
                    break
                if not estimated and tally.update_seconds > ESTIMATE_AFTER:
                    estimated = True
                    self._announce_length()
                shown.set_postfix_str(f"step {tally.step}, loss {outcome.loss:.2f}", refresh=False)
                shown.update(self._progress() - shown.n)
        if any(ranks.all_sum(signalled.is_set())):  # also one that came during the last validation
            raise KeyboardInterrupt(f"Stopped at step {tally.step}.")
        if not ranks.broadcast(tally.best_step):
            raise self._diverged()
        return {
            "hardware": str(self.hardware),
            "parameters": self.parameters,
            "steps": tally.step,
            "steps_on_fewer_threads": tally.steps_on_fewer_threads,
            "epochs": self.epochs_done,
            "best_step": tally.best_step,
            "train_seconds": tally.seconds,
            "update_seconds": tally.update_seconds,
            "seconds_per_epoch": tally.update_seconds / self.epochs_done,
            "tokens_per_second": tally.tokens / tally.update_seconds,
        }

    def _share_cores(self) -> None:
        if self.share:
            self.share.adapt()
            self.tally.steps_on_fewer_threads += self.share.threads < self.share.most

    def _progress(self) -> float:
        return self.schedule.progress(self.tally.step, self.tally.seconds)

    def _has_stalled(self) -> bool:
        return bool(ranks.broadcast(self._has_stalled_here()))

    def _has_stalled_here(self) -> bool:
        return self.schedule.has_stalled(len(self.tally.history), self.tally.validations_since_best())

    def _plan(self, epoch: int) -> Sequence[np.ndarray]:
        return self.task.plan(np.random.default_rng([self.settings.seed, epoch]))

    def _next_batches(self) -> list[tuple[int, np.ndarray]]:
        """The run is one numbered stream of batches, which the processes take in turn."""
        first = self.tally.batches
        self.tally.batches += self.settings.accumulate * ranks.count()
        batches = []
        for number in range(first + ranks.rank(), self.tally.batches, ranks.count()):
            epoch, index = divmod(number, len(self.plan))
            if epoch != self.epoch:
                self.epoch, self.plan = epoch, self._plan(epoch)
            batches.append((number, self.plan[index]))
        return batches

    @torch.no_grad()
    def _average(self) -> None:
        """A moving average whose memory grows with the run, so that it suits any length."""
        if not self.settings.average:
            return
        span = self.settings.average * self.tally.step  # in steps
        if span < AVERAGE_EVERY or self.tally.step % AVERAGE_EVERY == 0:
            weight = min(1.0, AVERAGE_EVERY / span)
            torch._foreach_lerp_([*self.kept_model.parameters()], [*self.model.parameters()], weight)

    def _skipped(self, in_a_row: int) -> int:
        log.warning("Step %d skipped: its loss or gradient is not finite.", self.tally.step)
        if in_a_row == MAX_SKIPS_IN_A_ROW:
            raise self._diverged()
        return in_a_row

    def _diverged(self) -> UserError:
        self.store.save_best(self.tally)
        kept = f"The model of step {self.tally.best_step} is kept in {self.folder}. " if self.tally.best_step else ""
        return UserError(f"Training diverged: the loss is not finite. {kept}Train again with a lower learning_rate.")

    def _record(self, rate: float, interrupted: bool) -> None:
        """Validate and save, when it is time to."""
        tally, began = self.tally, time.monotonic()
        validates = self.schedule.validates(tally.step, self._progress(), len(tally.history), tally.recording_seconds)
        if validates:
            with memory.returned():
                self._validate(rate)
        if interrupted and not tally.best_step:
            self.store.keep_as_best(self.kept_model)  # so that even this run can translate
        finished = self._progress() == 1 or self._has_stalled_here()
        if finished or interrupted or self.store.is_due(validates):
            self.store.save(tally)
        tally.recording_seconds += time.monotonic() - began

    def _validate(self, rate: float) -> None:
        tally = self.tally
        score, metrics = self.task.validate(self.kept_model)
        if not all(map(math.isfinite, metrics.values())):
            return
        if score > tally.best_score:
            tally.improved_step = tally.step
        if score >= tally.best_score:
            tally.best_score, tally.best_step = score, tally.step
            self.store.keep_as_best(self.kept_model)
        speed = tally.tokens / tally.update_seconds
        position = {"step": tally.step, "epoch": self.epochs_done, "seconds": tally.seconds, "learning_rate": rate}
        tally.history.append(position | {"tokens": tally.tokens, "tokens_per_second": speed} | metrics)
        self.store.write_log(tally)
        figures = "  ".join(f"{name} {value:.3f}" for name, value in metrics.items())
        log.info("step %d  epoch %.1f  %s  %.0f tokens/s", tally.step, self.epochs_done, figures, speed)

    def _announce_length(self) -> None:
        tally, schedule = self.tally, self.schedule
        left = min(schedule.seconds - tally.seconds, (schedule.steps - tally.step) * tally.seconds / tally.step)
        ending = "" if self.settings.budgeted else f" at most: {schedule.steps:,} steps, unless validation stalls first"
        advice = " To train for a time of your choice, give --minutes." if left > LONG_RUN else ""
        log.info("Estimated time left: %s%s.%s", duration(left), ending, advice)
