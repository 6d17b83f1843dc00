"""The Transformer on a CPU as two recorded programs of int8 kernels: its encoder, and one step of its decoder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from nmt import threads
from nmt.decoding.search import Candidates
from nmt.kernels.processor import Processor
from nmt.kernels.program import Buffer, Number
from nmt.kernels.replay import Pace
from nmt.layers.int8 import (
    Chains,
    Ids,
    Int8Cache,
    KeptWeights,
    Recording,
    with_stand_ins,
)
from nmt.layers.positions import MAX_POSITIONS
from nmt.text.sequences import Sequences
from nmt.translation.backends.base import Backend
from nmt.translation.backends.int8_attention import Watcher
from nmt.translation.backends.int8_output import Chooser, Int8Output
from nmt.translation.model.network import Network
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.sketch import Sketch
from nmt.translation.model.spec import TRANSFORMERS, Support

# A narrow model's weights stay in the processor's cache, so its batches are as small as keeps the rest there too.
BATCH_TOKENS, BATCH_ROWS = 2048, 256
BATCH_NUMBERS = 1 << 19  # tokens times d_model, where that allows more
ENCODER_NUMBERS = 48_000  # source pieces times d_model in one run
# A wide model's weights come from memory at every step. More rows share that cost, and more cores fetch them faster.
WIDE = 512
WIDE_BATCH_TOKENS, WIDE_ENCODER_TOKENS = 4096, 192
MOST_THREADS = 8


class Int8(Backend):
    """The packed weights, which all workers share."""

    uses_torch = False
    supports: ClassVar[Support] = TRANSFORMERS

    def __init__(
        self,
        network: Network,
        shortlist: Shortlist | Sketch | None,
        processor: Processor,
        release: Callable[[], None] = lambda: None,  # called whenever some more of the float weights are done with
    ) -> None:
        self.spec, self.processor = network.spec, processor
        self.output = Int8Output(network, shortlist, processor)
        release()
        self.network: Any = with_stand_ins(network, processor, release)
        width = self.spec.d_model
        self.wide = width >= WIDE
        self.encoder_tokens = WIDE_ENCODER_TOKENS if self.wide else ENCODER_NUMBERS // width
        super().__init__(WIDE_BATCH_TOKENS if self.wide else max(BATCH_NUMBERS // width, BATCH_TOKENS), BATCH_ROWS)

    def new_decoder(self) -> "Int8Decoder":
        return Int8Decoder(self)


@dataclass
class Int8State:
    beam: int
    last_decoded: np.ndarray  # [rows]: each row's last entry in the caches
    last_encoded: np.ndarray  # [rows]: its sentence's last entry in the memories
    spans: np.ndarray  # [rows, 2]: where its sentence's own shortlist starts, and its length
    position: int = 0

    def select(self, rows: np.ndarray) -> None:
        self.last_decoded, self.last_encoded = self.last_decoded.take(rows), self.last_encoded.take(rows)
        self.spans = self.spans.take(rows, axis=0)


class Int8Decoder:
    """One worker's programs and buffers. It serves one search at a time."""

    def __init__(self, model: Int8) -> None:
        self.model = model
        # What the programs read: each row's piece and position, and what it sees in the three kinds of attention.
        self.ids, self.positions = Buffer("int64"), Buffer("int64")
        self.in_source, self.to_source, self.in_target = (Chains(Buffer("int64"), Buffer("int64")) for _ in range(3))
        self.encoded, self.decoded = Number(), Number()  # the entries so far in the memories, and in the caches

        self.encoder, self.decoder = Recording(model.processor), Recording(model.processor)
        memories = model.network.encode(Ids(self.encoder, self.ids), self.positions, self.in_source)
        self.memories = [Int8Cache(self.encoded).extended(memory) for memory in memories]
        self.caches = [Int8Cache(self.decoded) for _ in memories]
        ids = Ids(self.decoder, self.ids)
        self.cross_attention: list[KeptWeights] = []
        self.watcher: Watcher | None = None
        seen = self.in_target, self.memories, self.to_source, self.caches, {"cross": self.cross_attention}
        self.chooser = Chooser(model.output, model.network.decode(ids, self.positions, None, *seen))
        self.encoder.compile()
        self.decoder.compile()
        self.pace = Pace()

    def start(self, source: np.ndarray, beam: int, steps: int) -> Int8State:
        spec = self.model.spec
        if max(source.shape[1], steps) > MAX_POSITIONS or not 0 <= source.min() <= source.max() < spec.source_size:
            raise IndexError("A sentence is too long for the model, or has a piece that is not in its vocabulary.")
        self.pace.start(min(threads.count(), MOST_THREADS) if self.model.wide else 1)
        real = source != spec.pad_id
        sentences = Sequences(source[real], real.sum(axis=1))
        last = self._encode(sentences)
        spans = self.chooser.start(sentences, beam)
        self.decoded.value = 0
        if self.watcher:
            self.watcher.start(sentences.lengths, beam)

        rows = len(source) * beam
        for buffer in (self.ids, self.positions, self.in_target.last, self.to_source.last):
            buffer.reserve(rows)
        for buffer in (self.in_target.previous, *(cache.buffer for cache in self.caches)):
            buffer.reserve(max(rows * steps, 4 * self.model.tokens))  # growing would touch new pages
        return Int8State(beam, np.full(rows, -1), last.repeat(beam), spans.repeat(beam, axis=0))

    def step(self, tokens: np.ndarray, state: Int8State) -> Candidates:
        if state.position or state.beam == 1:
            return self._step(tokens, state)
        state.select(np.arange(0, len(tokens), state.beam))  # the beams start out the same, so one stands for all
        candidates = self._step(tokens[:: state.beam], state)
        state.select(np.arange(len(tokens)) // state.beam)
        return Candidates(*(each.repeat(state.beam, axis=0) for each in candidates))

    def _step(self, tokens: np.ndarray, state: Int8State) -> Candidates:
        rows, used = len(tokens), self.decoded.value
        self.ids.array[:rows] = tokens
        self.positions.array[:rows] = state.position
        self.in_target.previous.array[used : used + rows] = state.last_decoded
        self.in_target.last.array[:rows] = state.last_decoded = np.arange(used, used + rows)
        self.to_source.last.array[:rows] = state.last_encoded
        self.chooser.spans.array[:rows] = state.spans
        self.pace.step(partial(self.decoder.run_on, rows))
        if self.watcher:
            self.watcher.note(tokens, self.in_target.previous.array[used : used + rows], state.last_encoded)
        self.decoded.value += rows
        state.position += 1
        return self.chooser.candidates(rows)

    def score(self, pieces: np.ndarray, state: Int8State) -> np.ndarray:
        return self.chooser.score(pieces.reshape(self.decoder.rows.value, -1)).reshape(pieces.shape)

    def _encode(self, sentences: Sequences) -> np.ndarray:
        """Fill the memories, a few whole sentences at a time. Returns each sentence's last entry."""
        total, ends = len(sentences.ids), sentences.lengths.cumsum()
        positions = np.arange(total) - sentences.starts.repeat(sentences.lengths)
        previous = np.where(positions, np.arange(-1, total - 1), -1)
        last = (ends - 1).repeat(sentences.lengths)
        self.to_source.previous.fill(previous)
        for memory in self.memories:
            memory.buffer.reserve(max(total, self.model.tokens))
        cuts = (last[:: self.model.encoder_tokens][1:] + 1).tolist()
        for first, end in pairwise(sorted({0, *cuts, total})):
            self.ids.fill(sentences.ids[first:end])
            self.positions.fill(positions[first:end])
            self.in_source.last.fill(last[first:end] - first)
            self.in_source.previous.fill(previous[first:end] - first)
            self.encoded.value = first
            self.encoder.run_on(end - first, self.pace.threads)
        return ends - 1
