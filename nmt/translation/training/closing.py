"""What the end of a run will cost, so that it fits inside --minutes too."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

from nmt.hardware import Hardware
from nmt.translation.backends.choice import has_fast_path
from nmt.translation.data.prepare import Prepared
from nmt.translation.inference.engine import Engine
from nmt.translation.model.package import Package
from nmt.translation.training import last_step
from nmt.translation.training.settings import TranslationSettings, affordable_tokens
from nmt.translation.training.task import sample_pairs
from nmt.translation.training.tuning import SEARCHES

MANY_PAIRS, CHOOSING_PAIRS = 5000, 1000
FEW_PAIRS = 300  # always the same sample, so that two short runs can be compared on it
EXACT_SHARE, BLEU_SHARE, CHOOSING_SHARE = 0.03, 0.07, 0.04  # of the budget
TIMED_PAIRS = 50

# In units of the time that the float path takes to score one pair, which is measured.
FLOAT_BEAM, FAST_BEAM = 2.0, 0.4  # translating a sentence, for each beam
SHORTLISTED_BEAM, SEARCH_WEIGHTS = 0.1, 5e5  # the same in int8, where the search itself costs as so many weights do
FIXED = 400  # loading and storing the model, and learning its shortlist
FIXED_SECONDS = 2.0  # the plot, and compiling kernels
CHECKED_BEAM, TEST_BEAMS = 4, 8
SEARCHED_BEAMS = sum(beam for beam, _ in SEARCHES)
LAST_STEP_MARGIN = 1.5  # the speed of training is only estimated


class Scoring(NamedTuple):
    """How many validation pairs are behind the final scores."""

    bleu_pairs: int
    nll_pairs: int
    is_fast: bool = False  # then there is time for BLEU only on the fast path


@dataclass(frozen=True)
class Closing:
    scoring: Scoring
    choosing_pairs: int  # behind the choice of the fast path and of the search
    is_brief: bool = False  # then the fast path is checked greedily alone, and the search is the usual one
    seconds: float = 0.0
    slack: float = 1.0  # how many times noisier the check's BLEU is than on a whole sample


def plan(package: Package, data: Prepared, settings: TranslationSettings, hardware: Hardware, power: float) -> Closing:
    """A short budget gets the fast path, and then samples of the validation set. The test sets are always whole."""
    valid = len(data.valid[0])
    scored, choosing = min(settings.scored_pairs or valid, valid), min(CHOOSING_PAIRS, valid)
    scoring = Scoring(scored, scored)
    if not settings.minutes:
        return Closing(scoring, choosing)

    unit = _seconds_a_pair(package, data, hardware)
    budget, beam = 60 * settings.minutes / unit, _beam_price(package, hardware)

    models = 2 if package.parent else 1
    if not settings.scored_pairs and models * scored * (1 + FLOAT_BEAM) > EXACT_SHARE * budget:
        bleu_pairs = _as_fit(min(valid, MANY_PAIRS), models * beam, BLEU_SHARE * budget)
        scoring = Scoring(bleu_pairs, _as_fit(bleu_pairs, models, EXACT_SHARE * budget), beam < FLOAT_BEAM)
    to_translate = beam if scoring.is_fast or package.origin else FLOAT_BEAM

    to_choose = (1 + CHECKED_BEAM) * (FLOAT_BEAM + beam) + SEARCHED_BEAMS * beam
    is_brief = choosing * to_choose > CHOOSING_SHARE * budget
    if is_brief:
        to_choose = FLOAT_BEAM + beam
    checked = _as_fit(choosing, to_choose, CHOOSING_SHARE * budget)

    public, private = (len(data.lines(split, "source") or []) for split in ("public_test", "private_test"))
    to_test = beam * (1 + CHECKED_BEAM if is_brief else TEST_BEAMS)  # greedily, and with the beam
    units = FIXED + models * (scoring.nll_pairs + scoring.bleu_pairs * to_translate) + (public + private) * to_test
    if not package.origin:  # a pretrained model keeps its search
        units += checked * to_choose
    if settings.learn_validation:
        needed = LAST_STEP_MARGIN * last_step.most_tokens(data)
        share = min(last_step.SHARE, needed / affordable_tokens(settings, len(data.train[1].ids), power))
        units += FIXED + share * budget + private * to_test
    return Closing(scoring, checked, is_brief, FIXED_SECONDS + units * unit, math.sqrt(choosing / checked))


def _as_fit(pairs: int, price: float, room: float) -> int:
    """All of them, or else a few."""
    return pairs if pairs * price <= room else min(pairs, FEW_PAIRS)


def _beam_price(package: Package, hardware: Hardware) -> float:
    if not has_fast_path(package.spec, hardware):
        return FLOAT_BEAM
    if package.origin or hardware.device.type != "cpu":  # which have no shortlist
        return FAST_BEAM
    weights = sum(weight.numel() for weight in package.network.parameters())
    return min(FAST_BEAM, SHORTLISTED_BEAM + SEARCH_WEIGHTS / weights)


def _seconds_a_pair(package: Package, data: Prepared, hardware: Hardware) -> float:
    package.network.to(hardware.device).eval()
    engine, pairs = Engine(package, hardware), sample_pairs(data.valid, TIMED_PAIRS)
    times = []
    for _ in range(2):  # the first pays for starting up
        began = time.monotonic()
        engine.evaluate(*pairs)
        times.append(time.monotonic() - began)
    return min(times) / len(pairs[0])
