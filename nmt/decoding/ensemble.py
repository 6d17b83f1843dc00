"""Several decoders as one, which gives each piece the mean of their probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmt.decoding.search import Candidates, Scorer, State, drop_repeats


@dataclass
class EnsembleState:
    of_members: list[State]

    def select(self, rows: np.ndarray) -> None:
        for state in self.of_members:
            state.select(rows)


@dataclass
class EnsembleDecoder:
    """Each member proposes its likeliest pieces, and all members score all of those."""

    members: Sequence[Scorer]

    def start(self, source: np.ndarray, beam: int, steps: int) -> EnsembleState:
        return EnsembleState([member.start(source, beam, steps) for member in self.members])

    def step(self, tokens: np.ndarray, state: EnsembleState) -> Candidates:
        found = [member.step(tokens, own) for member, own in zip(self.members, state.of_members, strict=True)]
        pieces = np.concatenate([each.pieces for each in found], axis=1)
        scores = self.score(pieces, state)
        scores[np.concatenate([each.scores for each in found], axis=1) == -np.inf] = -np.inf  # mere padding
        drop_repeats(scores, pieces)
        return found[0]._replace(endings=_mean([each.endings for each in found]), scores=scores, pieces=pieces)

    def score(self, pieces: np.ndarray, state: EnsembleState) -> np.ndarray:
        return _mean([member.score(pieces, own) for member, own in zip(self.members, state.of_members, strict=True)])


def _mean(log_probabilities: list[np.ndarray]) -> np.ndarray:
    return np.logaddexp.reduce(log_probabilities) - math.log(len(log_probabilities))
