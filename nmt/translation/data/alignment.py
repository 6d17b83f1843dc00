"""Find a stretch of pairs whose sides are off by some lines, from the lengths of the lines alone.

A long sentence has a long translation. So for each offset, every source line gives evidence for or against the target
line at that offset being its translation rather than the one beside it. A stretch in which that evidence adds up is
shifted. Pairs that are merely wrong fit no other offset either, and raise no alarm.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nmt.errors import UserError
from nmt.translation.data.corpus import HELD_OUT, Corpus, Part
from nmt.translation.data.survey import Survey

log = logging.getLogger(__name__)

MAX_OFFSET = 50  # lines
CORRELATION = 0.85  # assumed between the lengths of a sentence and its translation
NEIGHBOURS = 41  # a length is measured against the mean of this many, since corpora may be sorted or pooled
MOST_EVIDENCE = 2.0  # from one pair; all evidence is in nats
HANDICAP = 0.1  # for each pair, so that chance alone adds up to nothing however long the corpus
ENOUGH_EVIDENCE = 20.0  # chance has been seen to reach 12, in a corpus sorted by length
NEAR_THE_END = 10  # lines, which is about how well the end of a stretch can be told
HARMLESS_SHARE = 0.005  # of the pairs; corpora that a program has aligned often have such stretches


@dataclass(frozen=True)
class Shift:
    first: int  # rows of the source
    last: int
    offset: int  # from a source row to its translation
    evidence: float

    def is_harmless(self, pairs: int) -> bool:
        return self.last - self.first < HARMLESS_SHARE * pairs


def require_aligned(corpus: Corpus, survey: Survey) -> None:
    for part, lines, lengths in _measured_parts(corpus, survey):
        if shift := find_shift(lengths):
            found = _describe(shift, part, lines, corpus)
            if not shift.is_harmless(len(lengths)):
                raise UserError(
                    f"{found}\nLook for a missing or a spare line at both places. To train all the same, use "
                    "--set check_alignment=false."
                )
            log.warning(f"{found} So few pairs do little harm, and are kept.")


def find_shift(lengths: np.ndarray) -> Shift | None:
    """The first shifted stretch that does harm, or else the first, given the characters of each side as [pairs, 2]."""
    reach = min(MAX_OFFSET, len(lengths) // 2)
    if not reach:
        return None
    source, target = _standardised(lengths[:, 0]), _standardised(lengths[:, 1])
    # Another offset must beat both the present pairing and there being no translation at all.
    to_beat = np.maximum(_evidence(source, target), 0) + HANDICAP
    shifts = []
    for offset in [*range(1, reach + 1), *range(-reach, 0)]:
        first, last, evidence = _best_stretch(_evidence_at(offset, source, target) - to_beat)
        if evidence > ENOUGH_EVIDENCE:
            shifts.append(Shift(first, last, offset, evidence))
    # In text that repeats itself, several offsets fit one stretch.
    unrivalled = [shift for shift in shifts if not any(_outweighs(other, shift) for other in shifts)]
    widened = (_widened(shift, source, target) for shift in unrivalled)
    return min(widened, key=lambda shift: (shift.is_harmless(len(lengths)), shift.first), default=None)


def _measured_parts(corpus: Corpus, survey: Survey) -> Iterator[tuple[Part, np.ndarray, np.ndarray]]:
    """Each part that has two sides, with the line number and the lengths of each pair."""
    for part, own in survey.ranges():
        yield part, survey.lines[own], survey.characters[own]
    for split in HELD_OUT:
        for part in corpus.splits.get(split, ()):
            if part.has_targets:
                rows = [(line, len(source), len(target)) for line, source, target in part.rows(survey.encoding)]
                table = np.array(rows).reshape(-1, 3)
                yield part, table[:, 0], table[:, 1:]


def _standardised(lengths: np.ndarray) -> np.ndarray:
    logs = np.log(lengths + 5.0)
    padded = np.pad(logs, NEIGHBOURS // 2, mode="reflect")
    centred = logs - np.convolve(padded, np.full(NEIGHBOURS, 1 / NEIGHBOURS), mode="valid")
    return (centred / max(centred.std(), 0.01)).astype(np.float32)


def _evidence(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of two standard normal lengths being correlated, against their being independent."""
    unexplained = 1 - CORRELATION**2
    surprise = (target - CORRELATION * source) ** 2 / unexplained
    ratio = (target**2 - surprise - math.log(unexplained)) / 2
    return ratio.clip(-MOST_EVIDENCE, MOST_EVIDENCE)


def _evidence_at(offset: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each source row, with the target that many rows on. The rows that run off one end meet the other."""
    return _evidence(source, np.roll(target, -offset))


def _best_stretch(gains: np.ndarray) -> tuple[int, int, float]:
    """The first and last index of the stretch with the largest sum, and that sum."""
    totals = _totals(gains)
    rises = totals - np.minimum.accumulate(totals)
    end = int(rises.argmax())
    return int(totals[: end + 1].argmin()), end - 1, float(rises[end])


def _totals(gains: np.ndarray) -> np.ndarray:
    """The sums of the first 0, 1, 2 and so on."""
    return np.concatenate([[0], np.cumsum(gains, dtype=np.float64)])


def _widened(shift: Shift, source: np.ndarray, target: np.ndarray) -> Shift:
    """Now that the shift is certain, it extends as far as its offset fits better than none."""
    gains = _evidence_at(shift.offset, source, target) - _evidence(source, target) - HANDICAP
    before = _totals(gains[: shift.first][::-1]).argmax()
    after = _totals(gains[shift.last + 1 :]).argmax()
    return replace(shift, first=shift.first - int(before), last=shift.last + int(after))


def _outweighs(one: Shift, other: Shift) -> bool:
    middle = (other.first + other.last) // 2
    return one.evidence > other.evidence and one.first <= middle <= one.last


def _describe(shift: Shift, part: Part, lines: np.ndarray, corpus: Corpus) -> str:
    files = " and ".join(map(str, part.files))
    end = f"about line {lines[shift.last]}"
    if len(lines) - shift.last <= abs(shift.offset) + NEAR_THE_END:
        end = f"the end, at line {lines[-1]}"
    distance = "1 line" if abs(shift.offset) == 1 else f"{abs(shift.offset)} lines"
    direction = "late" if shift.offset > 0 else "early"
    return (
        f"{files}: the sides are shifted from about line {lines[shift.first]} to {end}. There, going by their lengths, "
        f"the {corpus.target} lines stand {distance} too {direction}."
    )
