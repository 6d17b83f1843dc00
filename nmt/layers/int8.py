"""Stand-ins for a model's layers. Run through them, its own code computes nothing but records a program of kernels."""

import copy
import math
import weakref
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from nmt.kernels import rowwise
from nmt.kernels.attention import GROUP, Heads, attention
from nmt.kernels.language import LANES
from nmt.kernels.processor import Processor
from nmt.kernels.product import BIAS, product, quantise, quantise_weights
from nmt.kernels.program import Buffer, Number, Program
from nmt.kernels.sparse import PANEL_WIDTH, nonzero, quantise_sparse_weights, sparse_product
from nmt.layers.attention import Attention
from nmt.layers.blocks import FeedForward, RMSNorm
from nmt.layers.embedding import Embedding, InputLayer
from nmt.layers.positions import MAX_POSITIONS, RelativeBias, Rotary

WIDTH_STEP = 4 * LANES  # every width is padded with zeros to a multiple of this: a vector of bytes
SPARSE_WIDTH = 1024  # in a narrower feed-forward layer, looking for zeros costs more than skipping them saves

Model = TypeVar("Model", bound=nn.Module)


class Recording(Program):
    """A program for any number of rows, with the buffers that its kernels pass on to one another."""

    def __init__(self, processor: Processor) -> None:
        super().__init__(processor)
        self.rows = Number()
        self._buffers: list[Buffer] = []
        self._free: dict[tuple[str, int], list[Buffer]] = defaultdict(list)
        self._room = 0

    def buffer(self, owner: object, dtype: str, width: int) -> Buffer:
        """It is handed out again once `owner` is gone, so that a few buffers serve all layers and stay in the cache."""
        free = self._free[dtype, width]
        if not free:
            free.append(Buffer(dtype, width))
            self._buffers += free
        buffer = free.pop()
        weakref.finalize(owner, free.append, buffer)
        return buffer

    def run_on(self, rows: int, threads: int = 1) -> None:
        if rows > self._room:
            self._room = rows
            for buffer in self._buffers:
                buffer.reserve(rows)
        self.rows.value = rows
        self.run(threads)


class Rows:
    """Stands in for a tensor [rows, width]: the result of `kernel`, once the recording runs."""

    def __init__(self, recording: Recording, width: int, kernel: Any, *arguments: object, dtype: str = "float32"):
        self.recording, self.buffer = recording, recording.buffer(self, dtype, width)
        recording.record(kernel, recording.rows, self.buffer, *arguments, shared=kernel in (product, sparse_product))

    def then(self, kernel: Any, *arguments: object) -> "Rows":
        return Rows(self.recording, self.buffer.width, kernel, self.buffer, *arguments)

    def __add__(self, other: "Rows") -> "Rows":
        return self.then(rowwise.add, other.buffer)

    def __mul__(self, other: "Rows") -> "Rows":
        return self.then(rowwise.multiply, other.buffer)

    @cached_property
    def quantised(self) -> tuple[Buffer, Buffer]:
        recording = self.recording
        result = recording.buffer(self, "int8", self.buffer.width), recording.buffer(self, "float32", 2)
        recording.record(quantise, recording.rows, *result, self.buffer)
        return result


class Ids(NamedTuple):
    """Stands in for a tensor of pieces, the first thing that a recording reads."""

    recording: Recording
    buffer: Buffer  # [rows]


class Chains(NamedTuple):
    """Stands in for a mask. nmt.kernels.attention explains it."""

    last: Buffer  # [rows]
    previous: Buffer  # [entries]
    positions: Buffer | None = None
    biases: Buffer | None = None


class Int8Cache:
    """Stands in for a cache: keys and values that outlive a run. Each run adds its rows from entry `used` on."""

    def __init__(self, used: Number) -> None:
        self.used = used

    def extended(self, new: Rows) -> "Int8Cache":
        self.buffer = Buffer(new.buffer.array.dtype.name, new.buffer.width)
        new.recording.record(rowwise.append, new.recording.rows, self.buffer, self.used, new.buffer)
        return self


class KeptWeights:
    """Stands in for one layer's weights in a Record. A run writes them only when there is room."""

    def __init__(self, heads: int) -> None:
        self.heads, self._groups = heads, math.ceil(heads / GROUP)
        self.buffer, self.keys = Buffer("float32"), Number()

    def keep(self, rows: int, keys: int) -> None:
        self.keys.value = math.ceil(keys / GROUP) * GROUP
        self.buffer.reserve(rows * self._groups * self.keys.value * GROUP)

    def of(self, head: int, rows: int) -> np.ndarray:
        """[rows, keys], each row from its last key to its first."""
        shape = rows, self._groups, self.keys.value, GROUP
        return self.buffer.array[: math.prod(shape)].reshape(shape)[:, head // GROUP, :, head % GROUP]


class Weights(NamedTuple):
    """A matrix [outputs, inputs] and its bias, as nmt.kernels.product describes them."""

    values: np.ndarray  # int8
    terms: np.ndarray  # [outputs, 3]

    @classmethod
    def quantised(
        cls, matrix: np.ndarray, processor: Processor, bias: np.ndarray | None = None, kernel: Any = quantise_weights
    ) -> "Weights":
        matrix, program = padded(matrix), Program(processor)
        values, terms = Buffer("int8", matrix.shape[1], len(matrix)), Buffer("float32", 3, len(matrix))
        program.record(kernel, Number(len(matrix)), values, terms, Buffer.of(matrix), processor)
        program.run()
        if bias is not None:
            terms.array[:, BIAS] = bias
        return cls(values.array, terms.array)


class Int8Linear:
    def __init__(self, weights: Weights, processor: Processor, padding_bias: float = 0.0) -> None:
        quads, terms = padded(weights.values, axis=0).view(np.int32), padded(weights.terms, axis=0).T.copy()
        terms[BIAS, len(weights.terms) :] = padding_bias
        tiles = quads.reshape(-1, processor.tile_width, quads.shape[1]).swapaxes(1, 2)  # [panel, quad, column]
        self.panels, self.terms = Buffer("int8", 4 * tiles[0].size, len(tiles)), Buffer.of(terms)
        self.panels.array.view(np.int32).reshape(tiles.shape)[:] = tiles

    @classmethod
    def of(cls, weight: np.ndarray, bias: np.ndarray, processor: Processor) -> "Int8Linear":
        return cls(Weights.quantised(weight, processor, bias), processor)

    def __call__(self, x: Rows, activation: str | None = None, dtype: str = "float32") -> Rows:
        arguments = *x.quantised, self.panels, self.terms, activation, x.recording.processor
        return Rows(x.recording, self.terms.width, product, *arguments, dtype=dtype)


class SparseLinear:
    """For inputs that are mostly zero."""

    def __init__(self, weight: np.ndarray, bias: np.ndarray, processor: Processor) -> None:
        weights = Weights.quantised(weight, processor, bias, quantise_sparse_weights)
        values, terms = (padded(array, axis=0) for array in weights)
        # [panel, input, block, quarter, column]: `sparse_product` takes each block's first quarter first.
        tiles = values.reshape(-1, 4, 4, 4, values.shape[1]).transpose(0, 4, 2, 1, 3)
        self.panels, self.terms = Buffer("int8", PANEL_WIDTH * values.shape[1], len(tiles)), Buffer.of(terms.T)
        self.panels.array.reshape(tiles.shape)[:] = tiles

    def __call__(self, x: Rows) -> Rows:
        (quantised, ranges), recording = x.quantised, x.recording
        room = quantised.width + WIDTH_STEP
        values = recording.buffer(x, "int8", room)
        places = Rows(recording, room, nonzero, values, quantised, dtype="int32")
        arguments = places.buffer, values, ranges, self.panels, self.terms, recording.processor
        return Rows(recording, self.terms.width, sparse_product, *arguments)


class Int8Embedding:
    def __init__(self, layer: Embedding, processor: Processor) -> None:
        self.table, self.scale = Buffer.of(padded(as_array(layer.weight))), layer.scale


class Int8InputLayer:
    def __init__(self, layer: InputLayer, processor: Processor) -> None:
        self.encodings = None if layer.encodings is None else Buffer.of(padded(as_array(layer.encodings)))

    def __call__(self, embedding: Int8Embedding, ids: Ids, positions: Buffer) -> Rows:
        arguments = ids.buffer, embedding.table, embedding.scale, positions, self.encodings
        return Rows(ids.recording, embedding.table.width, rowwise.embed, *arguments)


class Int8RelativeBias:
    def __init__(self, layer: RelativeBias, processor: Processor) -> None:
        reach = MAX_POSITIONS + GROUP
        by_distance = padded(as_array(layer.of(torch.arange(reach, -reach, -1))), multiple=GROUP)  # [distances, heads]
        by_group = by_distance.reshape(2 * reach, -1, GROUP).swapaxes(0, 1)
        self.biases = Buffer.of(by_group.reshape(len(by_group), -1))

    def __call__(self, mask: Chains, queries: Buffer, keys: None) -> Chains:
        """A key's position is its place in the chain."""
        return mask._replace(positions=queries, biases=self.biases)


class Int8Rotation(NamedTuple):
    positions: Buffer  # [rows]
    sinusoids: Buffer

    def __call__(self, x: Rows, heads: Heads) -> Rows:
        arguments = x.buffer, self.positions, self.sinusoids, heads.number, heads.width
        x.recording.record(rowwise.rotate, x.recording.rows, *arguments)
        return x


class Int8Rotary:
    def __init__(self, layer: Rotary, processor: Processor) -> None:
        self.sinusoids = Buffer.of(as_array(layer.sinusoids))

    def __call__(self, positions: Buffer) -> Int8Rotation:
        return Int8Rotation(positions, self.sinusoids)


class Int8FeedForward:
    def __init__(self, layer: FeedForward, processor: Processor) -> None:
        self.activation = layer.activation
        self.expand = Int8Linear.of(*_arrays(layer.expand), processor)
        self.gate = Int8Linear.of(*_arrays(layer.gate), processor) if layer.gate else None
        is_sparse = layer.activation == "relu" and layer.output.in_features >= SPARSE_WIDTH and not layer.gate
        self.output = (SparseLinear if is_sparse else Int8Linear.of)(*_arrays(layer.output), processor)

    def __call__(self, x: Rows) -> Rows:
        hidden = self.expand(x, self.activation)
        if self.gate:
            hidden = hidden * self.gate(x)
        return self.output(hidden)


class Int8Attention:
    def __init__(self, layer: Attention, processor: Processor) -> None:
        width = math.ceil(layer.d_k / LANES) * LANES
        scale = layer.d_k**-0.5 if layer.scaled else 1.0
        self.heads = Heads(layer.heads, scale, width, 0 if layer.tie_kv else layer.heads * width)
        self.kind = layer.kind
        self.stored_as = "float32" if layer.kind == "encoder" else "float16"  # every step reads the decoder's again

        def whole_heads(array: np.ndarray, axis: int = 0) -> np.ndarray:
            before, after = array.shape[:axis], array.shape[axis + 1 :]
            return padded(array.reshape(*before, -1, layer.d_k, *after), axis + 1, LANES).reshape(*before, -1, *after)

        self.query, self.key_value = (
            Int8Linear.of(whole_heads(weight), whole_heads(bias), processor)
            for weight, bias in (_arrays(layer.query), _arrays(layer.key_value))
        )
        weight, bias = _arrays(layer.output)
        self.output = Int8Linear.of(whole_heads(weight, axis=1), bias, processor)

    def keys_values(self, x: Rows, rotate: Int8Rotation | None = None) -> Rows:
        projected = self.key_value(x, dtype=self.stored_as)
        return rotate(projected, self.heads) if rotate else projected

    def __call__(
        self,
        x: Rows,
        seen: Rows | Int8Cache,
        mask: Chains,
        record: dict[str, list[KeptWeights]] | None = None,  # gets the kinds of attention that it has a list for
        rotate: Int8Rotation | None = None,
    ) -> Rows:
        queries = rotate(self.query(x), self.heads) if rotate else self.query(x)
        room = MAX_POSITIONS + GROUP
        scratch = Buffer("int32", rows=room), Buffer("float32", GROUP, room)
        keeping: tuple[Buffer | None, Number | int] = None, 0
        if record and self.kind in record:
            kept = KeptWeights(self.heads.number)
            record[self.kind].append(kept)
            keeping = kept.buffer, kept.keys
        return self.output(queries.then(attention, seen.buffer, *mask, *scratch, self.heads, *keeping))


class Int8LayerNorm:
    def __init__(self, layer: nn.LayerNorm, processor: Processor) -> None:
        self.arguments = *(Buffer.of(padded(array)) for array in _arrays(layer)), len(layer.weight), layer.eps

    def __call__(self, x: Rows) -> Rows:
        return x.then(rowwise.layer_norm, *self.arguments)


class Int8RMSNorm:
    def __init__(self, layer: RMSNorm, processor: Processor) -> None:
        self.arguments = Buffer.of(padded(as_array(layer.weight))), len(layer.weight), layer.eps

    def __call__(self, x: Rows) -> Rows:
        return x.then(rowwise.rms_norm, *self.arguments)


STAND_INS: dict[type, Any] = {
    Embedding: Int8Embedding,
    InputLayer: Int8InputLayer,
    RelativeBias: Int8RelativeBias,
    Rotary: Int8Rotary,
    Attention: Int8Attention,
    FeedForward: Int8FeedForward,
    nn.LayerNorm: Int8LayerNorm,
    RMSNorm: Int8RMSNorm,
}


def with_stand_ins(model: Model, processor: Processor, after_each: Callable[[], None] = lambda: None) -> Model:
    """A copy of the model's structure. Its other weights are the model's own."""
    copies: dict[int, Any] = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            copies[id(layer)] = nn.Identity()
        elif type(layer) in STAND_INS:
            copies[id(layer)] = STAND_INS[type(layer)](layer, processor)
            after_each()
    return copy.deepcopy(model, copies)


def padded(array: np.ndarray, axis: int = -1, multiple: int = WIDTH_STEP) -> np.ndarray:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths) if widths[axis][1] else array


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


def _arrays(layer: nn.Linear | nn.LayerNorm) -> tuple[np.ndarray, np.ndarray]:
    weight = as_array(layer.weight)
    return weight, np.zeros(len(weight), np.float32) if layer.bias is None else as_array(layer.bias)
