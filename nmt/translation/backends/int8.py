"""The Transformer on a CPU as two recorded programs of int8 kernels: its encoder, and one step of its decoder."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from nmt.decoding.search import SPARE, Candidates
from nmt.kernels.language import LANES
from nmt.kernels.output import own_logits, top_k
from nmt.kernels.processor import Processor
from nmt.kernels.program import Buffer, Number
from nmt.kernels.rowwise import embed
from nmt.layers.embedding import Embedding
from nmt.layers.int8 import Chains, Int8Cache, Int8Linear, Recording, Rows, Weights, as_array, padded, with_stand_ins
from nmt.text.sequences import Sequences
from nmt.text.subwords import PAD
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.transformer import Transformer

ENCODER_NUMBERS = 48_000  # source pieces times d_model in one run, so that what passes between layers stays in L2


class Int8Model:
    """The packed weights, which all workers share."""

    def __init__(self, model: Transformer, shortlist: Shortlist, processor: Processor) -> None:
        self.shortlist, self.processor, self.source_size = shortlist, processor, len(shortlist.linked)
        self.structure: Any = with_stand_ins(model, processor)
        self.positions = Buffer.of(padded(as_array(model.positions)))
        self.source = self._table(model.source_embedding or model.target_embedding)
        self.target = self._table(model.target_embedding)
        output = Weights.quantised(as_array(model.output_table), processor)
        self.output = Buffer.of(output.values), Buffer.of(output.terms)
        common = Weights(*(part[shortlist.common] for part in output))
        self.common = Int8Linear(common, np.zeros(len(shortlist.common)), processor, padding_bias=-math.inf)
        self.common_ids = Buffer.of(padded(shortlist.common))

    @staticmethod
    def _table(embedding: Embedding) -> tuple[Buffer, float]:
        return Buffer.of(padded(as_array(embedding.weight))), embedding.scale


@dataclass
class Int8State:
    # For each row: its last entry in the caches, its sentence's last in the memories, where its own pieces are.
    table: np.ndarray  # [rows, 4]
    position: int = 0

    def select(self, rows: np.ndarray) -> None:
        self.table = self.table.take(rows, axis=0)


class Int8Decoder:
    """One worker's programs and buffers. It serves one search at a time."""

    def __init__(self, model: Int8Model) -> None:
        self.model, self.longest = model, len(model.positions.array)
        # What the programs read: each row's piece and position, and what it sees in the three kinds of attention.
        self.ids, self.positions = Buffer("int64"), Buffer("int64")
        self.in_source, self.to_source, self.in_target = (Chains(Buffer("int64"), Buffer("int64")) for _ in range(3))
        self.encoded, self.decoded = Number(), Number()  # the entries so far in the memories, and in the caches
        # The sentences' own shortlists, and the candidates that a step writes. nmt.kernels.output has their layout.
        self.own_ids, self.spans = Buffer("int64"), Buffer("int64", 2)
        self.own, self.stride = Buffer("float32"), Number()
        self.endings, self.scores, self.pieces = Buffer("float32"), Buffer("float32"), Buffer("int64")
        self.wanted = Number()

        self.encoder, self.decoder = (Recording(model.processor, self.longest) for _ in range(2))
        memories = model.structure.read(self._embedded(self.encoder, *model.source), self.in_source)
        self.memories = [Int8Cache(self.encoded).extended(memory) for memory in memories]
        self.caches = [Int8Cache(self.decoded) for _ in memories]
        x = self._embedded(self.decoder, *model.target)
        self._choose(model.structure.write(x, self.in_target, self.memories, self.to_source, self.caches))

    def start(self, source: np.ndarray, beam: int, steps: int) -> Int8State:
        if max(source.shape[1], steps) > self.longest or not 0 <= source.min() <= source.max() < self.model.source_size:
            raise IndexError("A sentence is too long for the model, or has a piece that is not in its vocabulary.")
        real = source != PAD
        sentences = Sequences(source[real], real.sum(axis=1))
        last = self._encode(sentences)
        own = self.model.shortlist.of(sentences)
        self.own_ids.fill(own.ids)
        self.stride.value, self.wanted.value, self.decoded.value = int(own.lengths.max()) + LANES, beam + SPARE, 0

        rows = len(source) * beam
        for buffer in (self.ids, self.positions, self.in_target.last, self.to_source.last, self.spans, self.endings):
            buffer.reserve(rows)
        for buffer in (self.in_target.previous, *(cache.buffer for cache in self.caches)):
            buffer.reserve(rows * steps)
        for buffer, each in ((self.own, self.stride), (self.scores, self.wanted), (self.pieces, self.wanted)):
            buffer.reserve(rows * each.value)
        table = np.array([np.full(len(source), -1), last, own.starts, own.lengths]).T
        return Int8State(table.repeat(beam, axis=0))

    def step(self, tokens: np.ndarray, state: Int8State) -> Candidates:
        rows, used = len(tokens), self.decoded.value
        last_decoded, last_encoded, spans = state.table[:, 0], state.table[:, 1], state.table[:, 2:]
        self.ids.array[:rows], self.positions.array[:rows] = tokens, state.position
        self.in_target.previous.array[used : used + rows] = last_decoded
        self.in_target.last.array[:rows] = last_decoded[:] = np.arange(used, used + rows)
        self.to_source.last.array[:rows], self.spans.array[:rows] = last_encoded, spans
        self.decoder.run_on(rows)
        self.decoded.value += rows
        state.position += 1
        found = rows * self.wanted.value
        scores, pieces = self.scores.array[:found].reshape(rows, -1), self.pieces.array[:found].reshape(rows, -1)
        return Candidates(self.endings.array[:rows], scores, pieces)

    def _encode(self, sentences: Sequences) -> np.ndarray:
        """Fill the memories, a few whole sentences at a time. Returns each sentence's last entry."""
        total, ends = len(sentences.ids), sentences.lengths.cumsum()
        positions = np.arange(total) - sentences.starts.repeat(sentences.lengths)
        previous, last = np.where(positions, np.arange(-1, total - 1), -1), (ends - 1).repeat(sentences.lengths)
        self.to_source.previous.fill(previous)
        for memory in self.memories:
            memory.buffer.reserve(total)
        cuts = (last[:: max(ENCODER_NUMBERS // self.model.positions.width, 1)][1:] + 1).tolist()
        for first, end in pairwise(sorted({0, *cuts, total})):
            self.ids.fill(sentences.ids[first:end])
            self.positions.fill(positions[first:end])
            self.in_source.last.fill(last[first:end] - first)
            self.in_source.previous.fill(previous[first:end] - first)
            self.encoded.value = first
            self.encoder.run_on(end - first)
        return ends - 1

    def _embedded(self, recording: Recording, table: Buffer, scale: float) -> Rows:
        return Rows(recording, table.width, embed, self.ids, table, scale, self.positions, self.model.positions)

    def _choose(self, hidden: Rows) -> None:
        model, record, rows = self.model, self.decoder.record, self.decoder.rows
        common, own, whose = model.common(hidden), (self.own, self.stride), (self.own_ids, self.spans)
        record(own_logits, rows, *own, *hidden.quantised, *whose, *model.output, model.processor)
        results = self.endings, self.scores, self.pieces, self.wanted
        record(top_k, rows, *results, common.buffer, model.common_ids, *own, *whose)
