"""Fits a study into a given time, from short timed trials of its base."""

import logging
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.analysis.study.subject import Subject
from nmt.progress import duration

log = logging.getLogger(__name__)

FEWEST_STEPS = 10
FEWEST_PAIRS = 50
GROWTH = 4  # of the scored pairs, from one trial to the next
SHORTEST_TRIAL, LONGEST_TRIAL = 0.001, 0.25  # minutes of training
# Shares of the study's time.
TRIAL, CHEAP_TRIAL = 0.005, 0.1
RESERVE = 0.07  # for variants that are slower than the base, and for the significance tests
OVERHEAD = 0.4  # the most that building, validating and saving should take


@dataclass(frozen=True)
class Timing:
    a_step: float  # seconds
    overhead: float  # seconds for all the rest of a run
    pairs: int  # validation pairs that were scored

    def run_seconds(self, steps: int) -> float:
        return self.overhead + steps * self.a_step


def fit(
    subject: Subject, base: dict[str, Any], folder: Path, runs: int, minutes: float, deadline: float
) -> dict[str, int]:
    """The `steps` and `scored_pairs` with which `runs` runs end by `deadline`."""

    def trial(pairs: int) -> Timing:
        length = max(SHORTEST_TRIAL, min(TRIAL * minutes, LONGEST_TRIAL))
        budget = {"steps": None, "minutes": length, "scored_pairs": pairs}
        run = folder / "trial"
        began = time.monotonic()
        shutil.rmtree(run, ignore_errors=True)
        result = subject.train(base | budget, folder, run)
        shutil.rmtree(run)
        stepping = result["seconds_per_epoch"] * result["epochs"]
        return Timing(stepping / result["steps"], time.monotonic() - began - stepping, result["pairs"])

    log.info("Timing short trials, to fit the study into %g minutes.", minutes)
    seconds = 60 * minutes
    given = base.get("scored_pairs")
    pairs = given or FEWEST_PAIRS
    timing = trial(pairs)
    if timing.overhead < CHEAP_TRIAL * seconds:  # the first also paid for imports and for warming the device up
        timing = trial(pairs)
    # Translating a whole validation set can take a CPU longer than the training does.
    while not given and timing.pairs == pairs and GROWTH * timing.overhead < OVERHEAD * seconds / runs:
        pairs *= GROWTH
        timing = trial(pairs)

    a_run = (deadline - time.monotonic() - RESERVE * seconds) / runs
    steps = max(FEWEST_STEPS, int((a_run - timing.overhead) / timing.a_step))
    each = timing.run_seconds(steps)
    log.info("%d runs of %d steps, scored on %d pairs: about %s each.", runs, steps, timing.pairs, duration(each))
    if steps < base["steps"]:
        needed = duration(runs * timing.run_seconds(base["steps"]))
        log.warning("Short runs favour whatever learns fastest. The file's %d steps need %s.", base["steps"], needed)
    return {"steps": steps, "scored_pairs": pairs}
