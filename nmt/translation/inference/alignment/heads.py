"""Finding the heads that align best, with no labelled data and in any language.

The model translates random lists of a few dozen words of its own vocabulary. A piece that it writes when one of those
words is there, and hardly otherwise, translates that word. The best heads are those that look at it.

A head may look there while the piece is being chosen, or a step later, when the decoder reads it (Chen et al., 2020).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from nmt.text.languages import is_written_in_latin
from nmt.translation.model.tokenizer import Vocabulary

LISTS, WORDS_A_LIST, DIFFERENT_WORDS = 96, 5, 80
FREQUENT = 1500  # words to draw from; vocabularies list the frequent pieces first
SELDOM = 2  # lists; a piece that is in no more tells nothing
LEAST_DICE, LEAST_LEAD = 0.7, 0.15  # how well a piece must go with a word, and by how much better than with any other
MOST_HEADS, SHARPNESS = 8, 3  # a head's weight is its score to this power

Ids = Sequence[Sequence[int]]


class Mixture(NamedTuple):
    heads: list[int]  # numbered through all layers
    weights: np.ndarray  # [2, heads]: while a piece is chosen, and when it is read

    @classmethod
    def learn(cls, sources: Ids, targets: Ids, attention: Sequence[np.ndarray]) -> Self:
        """`attention` has all heads [heads, target pieces + 1, source pieces] for each pair."""
        scores = np.zeros((2, len(attention[0])))
        scores[0] = 1e-3  # if the model has learnt nothing, any head will do
        for row, target, source in _sure_links(sources, targets):
            scores += attention[row][:, target : target + 2, source].T
        scores[scores < np.sort(scores, axis=None)[-MOST_HEADS:][0]] = 0
        heads = np.flatnonzero(scores.any(axis=0))
        weights = scores[:, heads] ** SHARPNESS
        return cls(heads.tolist(), (weights / weights.sum()).astype(np.float32))

    def links(self, attention: np.ndarray) -> np.ndarray:
        """From its heads' attention to [target pieces, source pieces]."""
        chosen, read = (self.weights @ attention.reshape(len(attention), -1)).reshape(2, *attention.shape[1:])
        return chosen[:-1] + read[1:]


def word_lists(vocabulary: Vocabulary, language: str) -> list[list[int]]:
    """Always the same ones. A script without spaces has no piece that starts a word, and then any letters do."""
    pieces = vocabulary.pieces(range(min(len(vocabulary), 10 * FREQUENT)))
    lettered = [id_ for id_, piece in enumerate(pieces) if piece.lstrip("▁").isalpha()]
    if not is_written_in_latin(language):  # a joint vocabulary has the target's words too
        lettered = [id_ for id_ in lettered if not pieces[id_].lstrip("▁").isascii()] or lettered
    words = [id_ for id_ in lettered if pieces[id_][0] in "▁Ġ" and len(pieces[id_]) > 4]
    if len(words) < DIFFERENT_WORDS:
        words = lettered or list(range(len(pieces)))
    random = np.random.default_rng(0)
    drawn = random.permutation(words[:FREQUENT])[:DIFFERENT_WORDS]
    return [random.permutation(drawn)[:WORDS_A_LIST].tolist() for _ in range(LISTS)]


def _sure_links(sources: Ids, targets: Ids) -> Iterator[tuple[int, int, int]]:
    """The row, the place in its target, and the place in its source."""
    read = Counter(word for source in sources for word in source)
    rows_with: dict[int, set[int]] = defaultdict(set)
    for row, target in enumerate(targets):
        for piece in target:
            rows_with[piece].add(row)
    for piece, rows in rows_with.items():
        together = Counter(word for row in rows for word in sources[row])
        dice = Counter({word: 2 * count / (read[word] + len(rows)) for word, count in together.items()})
        (word, best), (_, second) = [*dice.most_common(2), (0, 0.0)][:2]
        if len(rows) > SELDOM and best >= max(LEAST_DICE, second + LEAST_LEAD):
            for row in sorted(rows):
                if word in sources[row]:
                    yield row, targets[row].index(piece), sources[row].index(word)
