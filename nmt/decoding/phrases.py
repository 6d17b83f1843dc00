"""Steers a search towards phrases that a translation is to have, and leaves it to the model where they go.

A hypothesis runs into debt for each phrase as its place draws near, and earns that back piece by piece. One that breaks
off a word loses what it had earned for it. So a hypothesis that has all its phrases ends with its true log-probability.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from nmt.decoding.search import Candidates, Decoder, Scorer, State, drop_repeats

LEAD = 4  # steps over which a debt grows. Owed from the start, it would lure a phrase to the front of its sentence.


class Node(NamedTuple):
    """How much of a phrase has been written."""

    debt: float  # in nats; 0 once it is whole
    moves: dict[int, int]  # for the pieces that go on with it, the nodes that they lead to
    fallback: int  # the node that any other piece leads to


class Phrase(NamedTuple):
    nodes: list[Node]  # it starts at the first
    due: int = 0  # the length of the translation from which on all of its debt is owed


def steered(decoder: Decoder, phrases: Sequence[Sequence[Phrase]], prompt: Sequence[int]) -> Decoder:
    """For one search, given the phrases of each of its sentences. If there are any, `decoder` must be a Scorer."""
    return PhraseDecoder(cast(Scorer, decoder), phrases, prompt) if any(phrases) else decoder


class _Tables:
    """The nodes of all phrases of a batch, as arrays. Node 0 is whole, and fills up sentences with fewer phrases."""

    def __init__(self, phrases: Sequence[Sequence[Phrase]], filler: int) -> None:
        nodes = [Node(0.0, {}, 0), *(node for phrase in chain.from_iterable(phrases) for node in phrase.nodes)]
        self.debts = np.array([node.debt for node in nodes], np.float32)
        self.counts = np.array([len(node.moves) for node in nodes])
        self.fallbacks, self.dues = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.float32)
        self.pieces = np.full((len(nodes), max(self.counts.max(), 1)), filler)
        self.targets = np.zeros_like(self.pieces)
        self.starts = np.zeros((len(phrases), max(map(len, phrases))), np.int64)
        first = 1
        for sentence, own in enumerate(phrases):
            for column, phrase in enumerate(own):
                self.starts[sentence, column] = first
                for row, (_, moves, fallback) in enumerate(phrase.nodes, first):
                    self.fallbacks[row], self.dues[row] = first + fallback, phrase.due
                    self.pieces[row, : len(moves)] = list(moves)
                    self.targets[row, : len(moves)] = [first + target for target in moves.values()]
                first += len(phrase.nodes)
        self.is_move = np.arange(self.pieces.shape[1]) < self.counts[:, None]

    def owed(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """What each node owes if it falls back, and how much less after each of its moves, or -inf for no move."""
        debts = self.debts * (1 + (length - self.dues) / LEAD).clip(0, 1)
        fallen = debts[self.fallbacks]
        return fallen, np.where(self.is_move, fallen[:, None] - debts[self.targets], -np.inf)


@dataclass
class PhraseState:
    of_decoder: State
    nodes: np.ndarray  # [rows, phrases]
    length: int  # of the translations; below 0 while the decoder reads the prompt

    def select(self, rows: np.ndarray) -> None:
        self.of_decoder.select(rows)
        self.nodes = self.nodes.take(rows, axis=0)


class PhraseDecoder:
    def __init__(self, decoder: Scorer, phrases: Sequence[Sequence[Phrase]], prompt: Sequence[int]) -> None:
        self.decoder, self.prompt = decoder, prompt
        self.tables = _Tables(phrases, filler=prompt[0])

    def start(self, source: np.ndarray, beam: int, steps: int) -> PhraseState:
        nodes = self.tables.starts.repeat(beam, axis=0)
        return PhraseState(self.decoder.start(source, beam, steps), nodes, -len(self.prompt))

    def step(self, tokens: np.ndarray, state: PhraseState) -> Candidates:
        found, tables = self.decoder.step(tokens, state.of_decoder), self.tables
        state.length += 1
        if state.length < 0:
            return found
        charged = self._advance(tokens, state) if state.length else 0  # the debt that is in each row's score

        fallen, gains = tables.owed(state.length)
        pieces, scores = found.pieces, found.scores
        if width := tables.counts[state.nodes].max():
            asked = tables.pieces[state.nodes, :width].reshape(len(tokens), -1)
            helped = self.decoder.score(asked, state.of_decoder) + gains[state.nodes, :width].reshape(asked.shape)
            pieces, scores = np.concatenate([pieces, asked], axis=1), np.concatenate([scores, helped], axis=1)
            best = (-scores).argsort(axis=1, kind="stable")[:, : 2 * found.pieces.shape[1]]
            pieces, scores = np.take_along_axis(pieces, best, 1), np.take_along_axis(scores, best, 1)
            drop_repeats(scores, pieces)
        scores = scores + (charged - fallen[state.nodes].sum(axis=1))[:, None]
        endings = found.endings + charged - tables.debts[tables.fallbacks[state.nodes]].sum(axis=1)
        return found._replace(endings=endings, scores=scores, pieces=pieces)

    def _advance(self, tokens: np.ndarray, state: PhraseState) -> np.ndarray:
        """Returns what the last step charged. It paid a piece for one phrase, even if it goes on with several."""
        tables, nodes = self.tables, state.nodes
        fallen, gains = tables.owed(state.length - 1)
        gains = np.where(tables.pieces[nodes] == tokens[:, None, None], gains[nodes], -np.inf)
        moves, gained = gains.argmax(axis=2), gains.max(axis=2)
        state.nodes = np.where(gained > -np.inf, tables.targets[nodes, moves], tables.fallbacks[nodes])
        return fallen[nodes].sum(axis=1) - gained.max(axis=1).clip(0)
