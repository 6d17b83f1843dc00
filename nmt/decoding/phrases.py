"""Steers a search towards phrases that a translation is to have, and leaves it to the model where they go.

A hypothesis starts out in debt for each phrase, and earns it back piece by piece. One that breaks off a word loses
what it had earned for it. So a hypothesis that has all its phrases ends with its true log-probability.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from nmt.decoding.search import Candidates, Decoder, Scorer, State, drop_repeats


class Node(NamedTuple):
    """How much of a phrase has been written."""

    debt: float  # in nats; 0 once it is whole
    moves: dict[int, int]  # for the pieces that go on with it, the nodes that they lead to
    fallback: int  # the node that any other piece leads to


Phrase = list[Node]  # it starts at the first


def steered(decoder: Decoder, phrases: Sequence[Sequence[Phrase]], prompt: Sequence[int]) -> Decoder:
    """For one search, given the phrases of each of its sentences. If there are any, `decoder` must be a Scorer."""
    return PhraseDecoder(cast(Scorer, decoder), phrases, prompt) if any(phrases) else decoder


class _Tables:
    """The nodes of all phrases of a batch, as arrays. Node 0 is whole, and fills up sentences with fewer phrases."""

    def __init__(self, phrases: Sequence[Sequence[Phrase]], filler: int) -> None:
        nodes = [Node(0.0, {}, 0), *chain.from_iterable(chain.from_iterable(phrases))]
        self.debts = np.array([node.debt for node in nodes], np.float32)
        self.counts = np.array([len(node.moves) for node in nodes])
        self.fallbacks = np.zeros(len(nodes), np.int64)
        self.pieces = np.full((len(nodes), max(self.counts.max(), 1)), filler)
        self.targets = np.zeros_like(self.pieces)
        self.gains = np.full(self.pieces.shape, -np.inf, np.float32)  # over falling back
        self.starts = np.zeros((len(phrases), max(map(len, phrases))), np.int64)
        first = 1
        for sentence, own in enumerate(phrases):
            for column, phrase in enumerate(own):
                self.starts[sentence, column] = first
                for row, (_, moves, fallback) in enumerate(phrase, first):
                    self.fallbacks[row] = first + fallback
                    self.pieces[row, : len(moves)] = list(moves)
                    self.targets[row, : len(moves)] = [first + target for target in moves.values()]
                first += len(phrase)
        real = np.arange(self.pieces.shape[1]) < self.counts[:, None]
        self.gains[real] = (self.debts[self.fallbacks, None] - self.debts[self.targets])[real]


@dataclass
class PhraseState:
    of_decoder: State
    nodes: np.ndarray  # [rows, phrases]
    charged: np.ndarray  # [rows]: the debt that is in each row's score
    prompt: int  # steps before the translation begins
    begun: bool = False

    def select(self, rows: np.ndarray) -> None:
        self.of_decoder.select(rows)
        self.nodes, self.charged = self.nodes.take(rows, axis=0), self.charged.take(rows)


class PhraseDecoder:
    def __init__(self, decoder: Scorer, phrases: Sequence[Sequence[Phrase]], prompt: Sequence[int]) -> None:
        self.decoder, self.prompt = decoder, prompt
        self.tables = _Tables(phrases, filler=prompt[0])

    def start(self, source: np.ndarray, beam: int, steps: int) -> PhraseState:
        nodes = self.tables.starts.repeat(beam, axis=0)
        inner = self.decoder.start(source, beam, steps)
        return PhraseState(inner, nodes, np.zeros(len(nodes), np.float32), len(self.prompt) - 1)

    def step(self, tokens: np.ndarray, state: PhraseState) -> Candidates:
        found, tables = self.decoder.step(tokens, state.of_decoder), self.tables
        if state.prompt:
            state.prompt -= 1
            return found
        if state.begun:
            self._advance(tokens, state)
        state.begun = True

        pieces, scores = found.pieces, found.scores
        if width := tables.counts[state.nodes].max():
            asked = tables.pieces[state.nodes, :width].reshape(len(tokens), -1)
            gains = tables.gains[state.nodes, :width].reshape(len(tokens), -1)
            pieces = np.concatenate([pieces, asked], axis=1)
            scores = np.concatenate([scores, self.decoder.score(asked, state.of_decoder) + gains], axis=1)
            best = (-scores).argsort(axis=1, kind="stable")[:, : 2 * found.pieces.shape[1]]
            pieces, scores = np.take_along_axis(pieces, best, 1), np.take_along_axis(scores, best, 1)
            drop_repeats(scores, pieces)
        change = state.charged - tables.debts[tables.fallbacks[state.nodes]].sum(axis=1)
        return found._replace(endings=found.endings + change, scores=scores + change[:, None], pieces=pieces)

    def _advance(self, tokens: np.ndarray, state: PhraseState) -> None:
        """A piece may go on with several phrases. It has been paid for one, and the next step makes up the rest."""
        tables, nodes = self.tables, state.nodes
        gains = np.where(tables.pieces[nodes] == tokens[:, None, None], tables.gains[nodes], -np.inf)
        moves, gained = gains.argmax(axis=2), gains.max(axis=2)
        state.charged = tables.debts[tables.fallbacks[nodes]].sum(axis=1) - gained.max(axis=1).clip(0)
        state.nodes = np.where(gained > -np.inf, tables.targets[nodes, moves], tables.fallbacks[nodes])
