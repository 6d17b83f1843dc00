"""The end of an int8 step: from hidden states to a few candidates, scoring as little of the vocabulary as it can."""

import math

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.search import SPARE, Candidates
from nmt.kernels import rowwise
from nmt.kernels.language import LANES
from nmt.kernels.output import BUCKETS, own_logits, pick, top_k
from nmt.kernels.processor import Processor
from nmt.kernels.product import BIAS, SCALE, TOTAL
from nmt.kernels.program import Buffer, Number, Program
from nmt.layers.blocks import RMSNorm
from nmt.layers.int8 import Int8Linear, Rows, Weights, as_array, padded
from nmt.text.sequences import Sequences
from nmt.translation.model.network import Network
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.sketch import PICKED, Sketch

PICKED_ROOM = 4 * PICKED


class Int8Output:
    """The packed output layer. With a sketch, EOS is the only common piece, and each step picks a row's own."""

    @torch.no_grad()
    def __init__(self, network: Network, shortlist: Shortlist | Sketch | None, processor: Processor) -> None:
        table, bias, scale = network.output_layer
        smoothing = _smoothing(network)
        self.smoothing = None if smoothing is None else Buffer.of(padded(as_array(1 / smoothing)))
        self.sketch = None
        if isinstance(shortlist, Sketch):
            self.sketch = _packed(shortlist, network, smoothing, processor)
            shortlist = Shortlist.nothing(network.spec)
        self.shortlist = shortlist or Shortlist.everything(network.spec)

        table = table if smoothing is None else table * smoothing
        weights = Weights.quantised(as_array(table), processor, None if bias is None else as_array(bias))
        weights.terms[:, [SCALE, TOTAL]] *= scale
        self.table, self.terms = Buffer.of(weights.values), Buffer.of(weights.terms)
        common = self.shortlist.common
        self.common = Int8Linear(Weights(weights.values[common], weights.terms[common]), processor, -math.inf)
        self.common_ids = Buffer.of(padded(common))


class Chooser:
    """One decoder's kernels after `hidden`, and their buffers. nmt.kernels.output has their layout."""

    def __init__(self, output: Int8Output, hidden: Rows) -> None:
        self.output = output
        self.own_ids, self.spans = Buffer("int64"), Buffer("int64", 2)
        self.own, self.stride = Buffer("float32"), Number()
        self.endings, self.scores, self.pieces = Buffer("float32"), Buffer("float32"), Buffer("int64")
        self.wanted = Number()

        record, rows, processor = hidden.recording.record, hidden.recording.rows, hidden.recording.processor
        own, whose = (self.own, self.stride), (self.own_ids, self.spans)
        if output.smoothing:
            hidden = hidden.then(rowwise.scale_columns, output.smoothing)
        if output.sketch:
            down, up = output.sketch
            guesses = up(down(hidden), dtype="float16")
            buckets = round(BUCKETS * (1 - math.exp(-PICKED / BUCKETS)))  # as many as those pieces fall into
            record(pick, rows, *whose, guesses.buffer, Buffer("float32", rows=BUCKETS), buckets, PICKED_ROOM)
        common = output.common(hidden)
        record(own_logits, rows, *own, *hidden.quantised, *whose, output.table, output.terms, processor)
        results = self.endings, self.scores, self.pieces, self.wanted
        record(top_k, rows, *results, common.buffer, output.common_ids, *own, *whose)
        self.common, self.asked = common, AskedLogits(output, hidden)

    def start(self, sentences: Sequences, beam: int) -> np.ndarray:
        """Make room for a search. Returns the spans [sentences, 2] of their own pieces."""
        own, rows = self.output.shortlist.of(sentences), len(sentences) * beam
        self.own_ids.fill(own.ids)
        self.stride.value, self.wanted.value = int(own.lengths.max()) + LANES, beam + SPARE
        if self.output.sketch:
            self.stride.value += PICKED_ROOM
            self.own_ids.reserve(rows * PICKED_ROOM)
        self.spans.reserve(rows)
        self.endings.reserve(rows)
        for buffer, each in ((self.own, self.stride), (self.scores, self.wanted), (self.pieces, self.wanted)):
            buffer.reserve(rows * each.value)
        scores, pieces = (
            each.array[: rows * self.wanted.value].reshape(rows, -1) for each in (self.scores, self.pieces)
        )
        self._all = Candidates(self.endings.array, scores, pieces)
        return np.array([own.starts, own.lengths]).T

    def candidates(self, rows: int) -> Candidates:
        endings, scores, pieces = self._all
        return Candidates(endings[:rows], scores[:rows], pieces[:rows])

    def score(self, pieces: np.ndarray) -> np.ndarray:
        """On the candidates' scale. The normaliser may have left a piece out, so its probability is held to 1."""
        rows = len(pieces)
        normalisers = self.common.buffer.array[:rows, 0] - self.endings.array[:rows]
        return np.minimum(self.asked.logits(pieces) - normalisers[:, None], 0)


class AskedLogits:
    """A program of its own, to run after a step: the logits of any pieces, on the shortlist or not."""

    def __init__(self, output: Int8Output, hidden: Rows) -> None:
        self.hidden, self.vocabulary = hidden, len(output.table.array)  # while `hidden` is held, so are its buffers
        self.ids, self.spans = Buffer("int64"), Buffer("int64", 2)
        self.out, self.stride, self.rows = Buffer("float32"), Number(), Number()
        self.program = Program(hidden.recording.processor)
        arguments = *hidden.quantised, self.ids, self.spans, output.table, output.terms, hidden.recording.processor
        self.program.record(own_logits, self.rows, self.out, self.stride, *arguments)

    def logits(self, pieces: np.ndarray) -> np.ndarray:
        if not 0 <= pieces.min() <= pieces.max() < self.vocabulary:
            raise IndexError("A piece is not in the model's vocabulary.")
        rows, count = pieces.shape
        self.rows.value, self.stride.value = rows, count + LANES
        self.ids.fill(pieces.ravel())
        self.spans.fill(np.stack([np.arange(rows) * count, np.full(rows, count)], axis=1))
        self.out.reserve(rows * self.stride.value)
        self.program.run()
        return self.out.array[: rows * self.stride.value].reshape(rows, -1)[:, :count]


def _smoothing(network: Network) -> Tensor | None:
    """A factor for each channel to move from the hidden state to the table, as in SmoothQuant (Xiao et al., 2023).

    T5's last norm makes a few channels so large that 8 bits would leave the others hardly any.
    """
    norm = getattr(network, "decoder_norm", None)
    if not isinstance(norm, RMSNorm):
        return None
    sizes = norm.weight.abs(), network.output_layer.table.norm(dim=0)
    hidden, table = ((size / size.mean()).clamp_min(0.01) for size in sizes)
    return (hidden / table).sqrt()


def _packed(
    sketch: Sketch, network: Network, smoothing: Tensor | None, processor: Processor
) -> tuple[Int8Linear, Int8Linear]:
    down = sketch.down if smoothing is None else sketch.down * smoothing
    table, bias = sketch.rough(network.output_layer)
    up = Weights.quantised(as_array(table), processor, as_array(bias - bias.max()))  # float16 is finest near 0
    up.terms[list(network.spec.specials), BIAS] = -math.inf
    return (
        Int8Linear.of(as_array(down), as_array(-sketch.down @ sketch.mean), processor),
        Int8Linear(up, processor, padding_bias=-math.inf),
    )
