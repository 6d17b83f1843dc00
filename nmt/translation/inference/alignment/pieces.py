"""Links between a model's pieces: [target pieces, source pieces], without prefixes and end marks.

What a row lacks of 1 is attention that went to no piece of the text.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nmt.decoding.search import Hypothesis
from nmt.text.sequences import Sequences
from nmt.translation.backends.int8_attention import Watcher
from nmt.translation.inference.alignment.heads import Mixture, word_lists
from nmt.translation.model.options import SearchOptions

if TYPE_CHECKING:
    from nmt.translation.inference.engine import Engine

PAIRS_AT_ONCE = 64  # in a pass by torch, which gives every head of every kind of attention


class Aligner:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._prompt = [engine.specials.bos, *engine.target_prefix]

    @cached_property
    def mixture(self) -> Mixture:
        """Found when it is first needed, which is quicker than loading the model was."""
        engine = self._engine
        sources = word_lists(engine.source, engine.package.source)
        targets = [ranked[0].ids if ranked else [] for ranked in engine.search(sources, SearchOptions(beam=1))]
        every_head = range(sum(layer.heads for layer in engine.network.attentions()["cross"]))
        attention = dict(self._forced(sources, targets, list(every_head)))
        return Mixture.learn(sources, targets, [attention[row] for row in range(len(sources))])

    def links(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[np.ndarray]:
        """Of given pairs."""
        mixture = self.mixture
        found = {row: mixture.links(attention) for row, attention in self._forced(sources, targets, mixture.heads)}
        return [found[row] for row in range(len(sources))]

    def add_links(self, found: list[list[Hypothesis]], best: int, watcher: Watcher) -> None:
        """To the `best` hypotheses of each sentence in the batch that was just searched."""
        for sentence, ranked in enumerate(found):
            for rank, hypothesis in enumerate(ranked[:best]):
                attention = watcher.attention(sentence, self._prompt + hypothesis.ids)
                ranked[rank] = hypothesis._replace(links=self.mixture.links(self._of_text(attention)))

    def _forced(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]], heads: list[int]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each pair's row and attention. A backend without torch may be in a forked worker, so it does this itself."""
        engine = self._engine
        if engine.backend.uses_torch:
            for first in range(0, len(sources), PAIRS_AT_ONCE):
                rows = slice(first, first + PAIRS_AT_ONCE)
                for row, maps in enumerate(engine.attention(sources[rows], targets[rows]), first):
                    yield row, self._of_text(np.concatenate(maps["cross"])[heads])
            return
        pad, _, _, eos = engine.specials
        source = Sequences.from_lists(sources).prefixed(engine.source_prefix)
        target = Sequences.from_lists(targets).prefixed(self._prompt)
        with engine.backend.decoder() as decoder, watching(decoder, heads) as watcher:
            assert watcher
            for batch in engine.backend.batches(np.maximum(source.lengths + 1, target.lengths), 1, None):
                read = target.padded(batch, eos, pad=pad).T[:-1]
                state = decoder.start(source.padded(batch, eos, pad=pad), 1, len(read))
                for tokens in read:
                    decoder.step(tokens, state)
                for sentence, row in enumerate(batch.tolist()):
                    yield row, self._of_text(watcher.attention(sentence, self._prompt + targets[row]))

    def _of_text(self, attention: np.ndarray) -> np.ndarray:
        return attention[:, len(self._engine.target_prefix) :, len(self._engine.source_prefix) : -1]


@contextmanager
def watching(decoder: Any, heads: list[int]) -> Iterator[Watcher | None]:
    """None without `heads`, or for a decoder that cannot keep its attention."""
    if not heads or not hasattr(decoder, "watcher"):
        yield None
        return
    decoder.watcher = Watcher(decoder.cross_attention, heads)
    try:
        yield decoder.watcher
    finally:
        decoder.watcher.stop()
        decoder.watcher = None
