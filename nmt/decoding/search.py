"""Beam search, of which greedy search is the case with one beam."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.loops import LoopWatch
from nmt.text.subwords import BOS, EOS, PAD, UNK


class State(Protocol):
    def select(self, rows: Tensor) -> None:
        """Go on with these rows, in this order. A sentence's beams stay together, and stay as many."""


AnyState = TypeVar("AnyState", bound=State)


class Decoder(Protocol[AnyState]):
    def start(self, source: Tensor, beam: int) -> AnyState:
        """A state with `beam` rows for each sentence of `source` [sentences, length]."""

    def step(self, tokens: Tensor, state: AnyState) -> Tensor:
        """Feed one token to each row. Returns float32 log-probabilities [rows, vocabulary] of the next."""


class Hypothesis(NamedTuple):
    ids: list[int]  # without BOS and EOS
    score: float  # log-probability / length ** length_penalty, EOS counted in both


@torch.inference_mode()
def search(
    decoder: Decoder[AnyState],
    source: Tensor,
    max_lengths: Sequence[int],
    beam: int,
    length_penalty: float = 1.0,
    may_loop: Sequence[bool] | None = None,
) -> list[list[Hypothesis]]:
    """For each sentence its hypotheses, best first. A sentence is done once `beam` of them have ended."""
    state = decoder.start(source, beam)
    finished: list[list[Hypothesis]] = [[] for _ in source]
    sentences, limits = np.arange(len(source)), np.array(max_lengths)  # of those still being searched
    scores = np.full((len(source), beam), -np.inf, np.float32)
    scores[:, 0] = 0  # the beams start out alike, so only one of them counts
    history = np.full((len(source) * beam, 1), BOS)  # [rows, tokens so far]
    loops = LoopWatch(np.repeat(np.ones(len(source), bool) if may_loop is None else may_loop, beam))

    while len(sentences):
        length = history.shape[1]
        log_probabilities = decoder.step(torch.as_tensor(history[:, -1], device=source.device), state)
        _restrict(log_probabilities, length, np.repeat(limits[sentences] < length, beam), loops)
        totals, parents, tokens = _best_candidates(log_probabilities, scores)  # each [sentences, candidates]

        ends = tokens == EOS
        for index, rank in zip(*np.nonzero(ends[:, :beam] & np.isfinite(totals[:, :beam])), strict=True):
            score = float(totals[index, rank]) / length**length_penalty
            finished[sentences[index]].append(Hypothesis(history[parents[index, rank], 1:].tolist(), score))

        going_on = np.argsort(ends, axis=1, kind="stable")[:, :beam]  # the best that did not end
        totals[ends] = -np.inf
        scores, parents, tokens = (np.take_along_axis(a, going_on, axis=1) for a in (totals, parents, tokens))
        alive = np.isfinite(scores[:, 0]) & np.array([len(finished[sentence]) < beam for sentence in sentences])
        sentences, scores, rows, tokens = sentences[alive], scores[alive], parents[alive].ravel(), tokens[alive].ravel()
        if beam > 1 or not alive.all():
            state.select(torch.as_tensor(rows, device=source.device))
        history = np.column_stack([history[rows], tokens])
        loops.advance(rows, tokens)
    return [sorted(hypotheses, key=lambda hypothesis: -hypothesis.score) for hypotheses in finished]


def _restrict(log_probabilities: Tensor, length: int, must_end: np.ndarray, loops: LoopWatch) -> None:
    for token in (PAD, UNK, BOS, EOS) if length == 1 else (PAD, UNK, BOS):
        log_probabilities[:, token] = -torch.inf
    rows, tokens = loops.banned()
    if len(rows):
        log_probabilities[rows, tokens] = -torch.inf
    if must_end.any():
        log_probabilities[np.flatnonzero(must_end), EOS + 1 :] = -torch.inf


def _best_candidates(log_probabilities: Tensor, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best continuations of each sentence, best first: their scores, the rows that they continue, their tokens.

    Twice the beam of them, since every beam may end and as many must go on.
    """
    sentences, beam = scores.shape
    top = log_probabilities.topk(min(beam + 1, log_probabilities.size(1)))  # [rows, each]
    each = top.values.size(1)
    totals = (scores.reshape(-1, 1) + top.values.cpu().numpy()).reshape(sentences, beam * each)
    best = np.argsort(-totals, axis=1, kind="stable")[:, : 2 * beam]
    # With 2 beams of 3 candidates each, candidate 4 of sentence 1 continues row 1 * 2 + 4 // 3 = 3.
    parents = np.arange(sentences)[:, None] * beam + best // each
    tokens = top.indices.cpu().numpy().reshape(sentences, beam * each)
    return np.take_along_axis(totals, best, axis=1), parents, np.take_along_axis(tokens, best, axis=1)
