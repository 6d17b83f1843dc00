"""The Transformer's step in fixed shapes at fixed addresses, so that CUDA can replay it as one graph."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from nmt.decoding.eager import top_candidates
from nmt.decoding.search import Candidates
from nmt.graphs import Graphed
from nmt.layers.attention import KeysValues
from nmt.layers.cache import Lineage, StaticCache
from nmt.translation.backends.base import BATCH_LIMITS, Backend
from nmt.translation.model.network import Network
from nmt.translation.model.spec import TRANSFORMERS, Support
from nmt.translation.model.transformer import Transformer

NARROWEST = 16  # source positions
SHRINK_AT = 4  # a batch moves to a smaller shape once it has this many times the room that it needs
ALIGNMENT = 128  # numbers, between the starts of two tensors

Recorder = Callable[[Callable[..., Any]], Any]


class CudaGraphs(Backend):
    supports: ClassVar[Support] = TRANSFORMERS
    scores_any_piece = False

    def __init__(self, network: Network, dtype: torch.dtype, record: Recorder = Graphed) -> None:
        assert isinstance(network, Transformer)
        self.network = network if dtype == torch.float32 else copy.deepcopy(network).to(dtype)
        self.record = record
        super().__init__(*BATCH_LIMITS[network.device.type])

    def new_decoder(self) -> "GraphedDecoder":
        return GraphedDecoder(self.network, self.record)


class Slots(NamedTuple):
    """A search's tensors. Each has a slot for every sentence in its first dimension."""

    lineage: Tensor  # [slots, beam, entries]
    memory_mask: Tensor
    memories: list[KeysValues]
    caches: list[KeysValues]  # each [slots, heads, entries, d_k]


@dataclass
class GraphedState:
    beam: int
    slots: Slots
    live: np.ndarray  # [sentences]: the slots still being searched; the others run along, unread
    parents: np.ndarray  # [sentences, beam]: which beam of its sentence each continues
    position: int = 0

    def select(self, rows: np.ndarray) -> None:
        self.live = self.live[rows[:: self.beam] // self.beam]
        self.parents = rows.reshape(-1, self.beam) % self.beam


class Step:
    """What a graph records. The shapes of its arguments decide the shape and the address of each of `slots`."""

    slots: Slots  # those of the search at hand

    def __init__(self, network: Transformer) -> None:
        self.network = network

    def __call__(self, inputs: Tensor, memory_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        network, slots = self.network, self.slots
        tokens, parents, positions = inputs  # each [slots, beam]
        position, beam = positions[0, :1], tokens.size(1)
        entries = position * beam + torch.arange(beam, device=inputs.device)
        mask = Lineage(slots.lineage).extended(parents, entries)
        caches = [StaticCache(room, entries) for room in slots.caches]
        key_positions = torch.arange(mask.size(-1), device=inputs.device) // beam
        hidden = network.decode(tokens, position, key_positions, mask, slots.memories, memory_mask, caches)
        return top_candidates(network.output_layer.log_probabilities(hidden.flatten(0, 1)), beam, network.spec.specials)


class GraphedDecoder:
    """Every batch lives in one block of memory, which all graphs share. So it serves one search at a time."""

    def __init__(self, network: Transformer, record: Recorder) -> None:
        self.network, self.record = network, record
        self.memory = network.target_embedding.weight.new_empty(0)
        self.recorded = Step(network)
        self.replay: Any = None

    @torch.no_grad()  # not inference_mode: capturing creates generator state, which training would then update
    def start(self, source: np.ndarray, beam: int, steps: int) -> GraphedState:
        spec, sentences = self.network.spec, len(source)
        width = _power_of_two(max(source.shape[1], (steps - NARROWEST + 1) // 2, NARROWEST))
        entries = (2 * width + NARROWEST) * beam  # they follow from the width, so that shapes are few
        padded = np.pad(source, [(0, 0), (0, width - source.shape[1])], constant_values=spec.pad_id)
        memories, memory_mask = self.network.encode_padded(torch.as_tensor(padded, device=self.memory.device))

        def filled(value: float, *shape: int) -> Tensor:
            return self.memory.new_full((1, *shape), value).expand(sentences, *shape)

        room = filled(0, spec.decoder_heads, entries, spec.d_k)
        slots = Slots(filled(-math.inf, beam, entries), memory_mask, memories, [KeysValues(room, room)] * len(memories))
        return GraphedState(beam, self._settled(slots), np.arange(sentences), np.zeros((sentences, beam), np.int64))

    @torch.no_grad()
    def step(self, tokens: np.ndarray, state: GraphedState) -> Candidates:
        if len(state.live) * SHRINK_AT <= len(state.slots.lineage):
            live = torch.as_tensor(state.live, device=self.memory.device)
            state.slots = self._settled(pytree.tree_map(lambda tensor: tensor[live], state.slots))
            state.live = np.arange(len(state.live))
        inputs = np.zeros((3, len(state.slots.lineage), state.beam), np.int64)  # one copy to the GPU for all three
        last_tokens, parents, positions = inputs
        last_tokens[state.live] = tokens.reshape(-1, state.beam)
        parents[state.live] = state.parents
        positions[:] = state.position
        state.position += 1
        self.recorded.slots = state.slots
        results = self.replay(torch.from_numpy(inputs), state.slots.memory_mask)
        rows = (state.live[:, None] * state.beam + np.arange(state.beam)).ravel()
        return Candidates(*(result.cpu().numpy()[rows] for result in results))

    def _settled(self, slots: Slots) -> Slots:
        """A copy in the shared memory, with a power of two of slots. Spare ones repeat the first."""
        tensors, structure = pytree.tree_flatten(slots)
        sentences = len(slots.lineage)
        shapes = [(_power_of_two(sentences), *tensor.shape[1:]) for tensor in tensors]
        sizes = [math.ceil(math.prod(shape) / ALIGNMENT) * ALIGNMENT for shape in shapes]
        if sum(sizes) > len(self.memory):  # the graphs hold addresses, so they go with the old memory
            self.replay = self.record(self.recorded)
            self.memory = self.memory.new_empty(_power_of_two(sum(sizes)))
        copies = []
        for tensor, shape, room in zip(tensors, shapes, self.memory[: sum(sizes)].split(sizes), strict=True):
            placed = room[: math.prod(shape)].view(shape)
            placed[:sentences] = tensor
            placed[sentences:] = tensor[:1]
            copies.append(placed)
        return pytree.tree_unflatten(copies, structure)


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()
