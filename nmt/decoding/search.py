"""Beam search, of which greedy search is the case with one beam."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from nmt.decoding.loops import forbid_loops
from nmt.text.subwords import BOS

SPARE = 2  # candidates beyond the beam, to stand in for those that would close a loop


class Candidates(NamedTuple):
    """All that a search needs of a step's log-probabilities. It may overwrite them."""

    endings: np.ndarray  # [rows], of EOS
    scores: np.ndarray  # [rows, about beam + SPARE], of the likeliest ordinary pieces
    pieces: np.ndarray  # the same shape: which those are


class State(Protocol):
    def select(self, rows: np.ndarray) -> None:
        """Go on with these rows, in this order. A sentence's beams stay together, and stay as many."""


AnyState = TypeVar("AnyState", bound=State)


class Decoder(Protocol[AnyState]):
    def start(self, source: np.ndarray, beam: int, steps: int) -> AnyState:
        """A state with `beam` rows for each sentence of `source` [sentences, length], good for `steps` steps."""

    def step(self, tokens: np.ndarray, state: AnyState) -> Candidates:
        """Feed one token to each row, and say what may come next. A sentence's beams all get the same first one."""


class Scorer(Decoder[AnyState], Protocol[AnyState]):
    """A decoder that can also be asked about pieces that it did not propose, as ensembles and constraints need."""

    def score(self, pieces: np.ndarray, state: AnyState) -> np.ndarray:
        """The log-probabilities of ordinary `pieces` [rows, any number] at the last step, whose result is untouched."""


class Hypothesis(NamedTuple):
    ids: list[int]  # without BOS and EOS
    score: float  # log-probability / length ** length_penalty, EOS counted in both
    links: np.ndarray | None = None  # [ids, source pieces], for a caller that has watched the decoder's attention


def search(
    decoder: Decoder[AnyState],
    source: np.ndarray,
    max_lengths: np.ndarray,
    beam: int,
    length_penalty: float = 1.0,
    may_loop: Sequence[bool] | None = None,
    prompt: Sequence[int] = (BOS,),
    digits: Sequence[int] = (),
) -> list[list[Hypothesis]]:
    """For each sentence its hypotheses, best first.

    A sentence is done once `beam` of them have ended, and none that goes on scores better so far. Where a model is
    sure, all beams but one are poor, and they may all end before it does.

    The decoder reads the `prompt` before it chooses anything, and the hypotheses are without it. The pieces
    in `digits` may repeat for longer than others.
    """
    shortest, steps = int(max_lengths.min()), int(max_lengths.max()) + 1
    state = decoder.start(source, beam, len(prompt) - 1 + steps)
    for token in prompt[:-1]:
        decoder.step(np.full(len(source) * beam, token), state)
    finished: list[list[Hypothesis]] = [[] for _ in source]
    missing = np.full(len(source), beam)  # how many more hypotheses each sentence needs
    to_beat = np.full(len(source), -np.inf, np.float32)  # the score of each sentence's best
    overdue = False  # whether one goes on though enough have ended
    sentences = np.arange(len(source))  # those still being searched
    scores = np.full((len(source), beam), -np.inf, np.float32)
    scores[:, 0] = 0  # the beams start out alike, so only one of them counts
    tokens = np.full(len(source) * beam, prompt[-1])
    history = np.zeros((len(tokens), steps), np.int32)
    watched = ~np.repeat(np.zeros(len(source), bool) if may_loop is None else may_loop, beam)

    for length in count(1):
        candidates = decoder.step(tokens, state)
        forbid_loops(candidates.scores, candidates.pieces, history[:, : length - 1], watched, digits)
        if length == 1:
            candidates.endings[:] = -np.inf
        at_a_limit = length > shortest
        if at_a_limit:
            candidates.scores[np.repeat(max_lengths[sentences] < length, beam)] = -np.inf
        endings = scores + candidates.endings.reshape(-1, beam)
        scores, rows, tokens = _best_continuations(candidates, scores)

        dropping = False
        if at_a_limit or overdue or np.count_nonzero(endings > scores[:, -1:]):
            ended = _rows_that_end(endings, scores)
            owners, totals = sentences[ended // beam], endings.ravel()[ended] / length**length_penalty
            texts = history[ended, : length - 1].tolist()
            for sentence, ids, score in zip(owners.tolist(), texts, totals.tolist(), strict=True):
                finished[sentence].append(Hypothesis(ids, score))
            np.subtract.at(missing, owners, 1)
            np.maximum.at(to_beat, owners, totals)
            has_enough = missing[sentences] <= 0
            alive = scores[:, 0] / length**length_penalty > np.where(has_enough, to_beat[sentences], -np.inf)
            dropping, overdue = not alive.all(), (alive & has_enough).any()
            if dropping:
                live_rows = alive.repeat(beam)
                sentences, scores = sentences[alive], scores[alive]
                rows, tokens, watched = rows[live_rows], tokens[live_rows], watched[live_rows]
                if not len(sentences):
                    break
        if beam > 1 or dropping:
            state.select(rows)
            history = history.take(rows, axis=0)
        history[:, length - 1] = tokens
    return [sorted(hypotheses, key=lambda hypothesis: -hypothesis.score) for hypotheses in finished]


def drop_repeats(scores: np.ndarray, pieces: np.ndarray) -> None:
    """Where a row has a piece several times, set all its `scores` but the first to -inf."""
    earlier = np.tri(pieces.shape[1], k=-1, dtype=bool)
    scores[((pieces[:, :, None] == pieces[:, None, :]) & earlier).any(axis=2)] = -np.inf


def _best_continuations(candidates: Candidates, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each sentence, best first: the new scores [sentences, beam], the rows that they continue, their tokens."""
    (sentences, beam), each = scores.shape, candidates.scores.shape[1]
    if beam == 1:  # the same in half the time, which counts for a single sentence and a small model
        rows, best = np.arange(sentences), candidates.scores.argmax(axis=1)
        return scores + candidates.scores[rows, best, None], rows, candidates.pieces[rows, best]
    totals = (scores.reshape(-1, 1) + candidates.scores).reshape(sentences, beam * each)
    best = (-totals).argsort(axis=1, kind="stable")[:, :beam]
    # With 2 beams of 3 candidates each, candidate 4 of sentence 1 is number 1 * 6 + 4 = 10, and continues row 10 // 3.
    best = (best + np.arange(0, totals.size, beam * each)[:, None]).ravel()
    return totals.take(best).reshape(sentences, beam), best // each, candidates.pieces.take(best)


def _rows_that_end(endings: np.ndarray, continuations: np.ndarray) -> np.ndarray:
    """A row ends if that is one of the `beam` best things that its sentence can do. Both are [sentences, beam]."""
    beam = endings.shape[1]
    bar = np.sort(np.concatenate([endings, continuations], axis=1))[:, beam : beam + 1]
    return np.flatnonzero((endings >= bar) & (endings > -np.inf))
