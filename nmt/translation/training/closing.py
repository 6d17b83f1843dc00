"""What the end of a run will cost, so that it fits inside --minutes too."""

import math
import time
from dataclasses import dataclass

from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.translation.data.prepare import Prepared
from nmt.translation.inference.engine import Engine
from nmt.translation.model.package import Package
from nmt.translation.training import last_step
from nmt.translation.training.settings import TranslationSettings
from nmt.translation.training.task import sample_pairs
from nmt.translation.training.tuning import SEARCHES

CHOOSING_PAIRS = 1000
FEW_PAIRS = 300  # always the same sample, so that two short runs can be compared on it
SCORING_SHARE, CHOOSING_SHARE = 0.03, 0.04  # of the budget
TIMED_PAIRS = 50

# In units of the time that the float path takes to score one pair, which is measured.
FLOAT_BEAM, FAST_BEAM = 2.0, 0.4  # translating a sentence, for each beam
FIXED = 400  # loading and storing the model, and learning its shortlist
FIXED_SECONDS = 2.0  # the plot, and compiling kernels
CHECKED_BEAM, TEST_BEAMS = 4, 8
SEARCHED_BEAMS = sum(beam for beam, _ in SEARCHES)


@dataclass(frozen=True)
class Closing:
    scored_pairs: int  # behind the final validation scores
    choosing_pairs: int  # behind the choice of the fast path and of the search
    is_brief: bool = False  # then the fast path is checked greedily alone, and the search is the usual one
    seconds: float = 0.0
    slack: float = 1.0  # how many times noisier the check's BLEU is than on a whole sample


def plan(package: Package, data: Prepared, settings: TranslationSettings, hardware: Hardware) -> Closing:
    """A short budget gets a small sample of the validation set. The test sets are always translated whole."""
    valid = len(data.valid[0])
    scored, choosing = min(settings.scored_pairs or valid, valid), min(CHOOSING_PAIRS, valid)
    if not settings.minutes:
        return Closing(scored, choosing)

    unit = _seconds_a_pair(package, data, hardware)
    budget = 60 * settings.minutes / unit
    has_fast_path = package.spec.architecture == "transformer" and (this_processor() or hardware.device.type == "cuda")
    beam = FAST_BEAM if has_fast_path else FLOAT_BEAM

    to_score = 1 + (beam if package.origin else FLOAT_BEAM)
    if package.parent:
        to_score *= 2
    if not settings.scored_pairs and scored * to_score > SCORING_SHARE * budget:
        scored = min(FEW_PAIRS, valid)

    to_choose = (1 + CHECKED_BEAM) * (FLOAT_BEAM + beam) + SEARCHED_BEAMS * beam
    is_brief = choosing * to_choose > CHOOSING_SHARE * budget
    if is_brief:
        to_choose = FLOAT_BEAM + beam
    slack = 1.0
    if choosing > FEW_PAIRS and choosing * to_choose > CHOOSING_SHARE * budget:
        choosing, slack = FEW_PAIRS, math.sqrt(choosing / FEW_PAIRS)

    tests = sum(len(data.lines(split, "source") or []) for split in ("public_test", "private_test"))
    units = FIXED + scored * to_score + tests * TEST_BEAMS * beam
    if not package.origin:  # a pretrained model keeps its search
        units += choosing * to_choose
    if settings.learn_validation:
        units += FIXED + last_step.SHARE * budget + tests * TEST_BEAMS * beam
    return Closing(scored, choosing, is_brief, FIXED_SECONDS + units * unit, slack)


def _seconds_a_pair(package: Package, data: Prepared, hardware: Hardware) -> float:
    package.network.to(hardware.device).eval()
    engine, pairs = Engine(package, hardware), sample_pairs(data.valid, TIMED_PAIRS)
    times = []
    for _ in range(2):  # the first pays for starting up
        began = time.monotonic()
        engine.evaluate(*pairs)
        times.append(time.monotonic() - began)
    return min(times) / len(pairs[0])
