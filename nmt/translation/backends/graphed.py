"""The Transformer's step in fixed shapes at fixed addresses, so that CUDA can replay it as one graph."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.plain import top_candidates
from nmt.decoding.search import Candidates
from nmt.graphs import Graphed
from nmt.layers.attention import KeysValues
from nmt.layers.cache import Lineage, StaticCache
from nmt.text.subwords import PAD
from nmt.translation.model.transformer import Transformer

NARROWEST = 16  # source positions
SHRINK_AT = 4  # a batch moves to a smaller shape once it has this many times the room that it needs
ALIGNMENT = 128  # numbers, between the starts of two tensors


@dataclass
class GraphedState:
    beam: int
    tensors: list[Tensor]  # each with a slot a sentence: lineage, padding mask, the memories, the caches
    slots: np.ndarray  # [sentences], of those still being searched; the other slots run along, unread
    parents: np.ndarray  # [sentences, beam]: which beam of its sentence each continues
    position: int = 0

    def select(self, rows: np.ndarray) -> None:
        self.slots = self.slots[rows[:: self.beam] // self.beam]
        self.parents = rows.reshape(-1, self.beam) % self.beam


class GraphedDecoder:
    """Every batch lives in one block of memory, which all graphs share. So it serves one search at a time."""

    def __init__(self, model: Transformer, record: Callable[[Callable[..., Any]], Any] = Graphed) -> None:
        self.model, self.record = model, record
        self.memory = model.output_table.new_empty(0)
        self.tensors: list[Tensor] = []  # those of the search at hand
        self.replay: Any = None

    @torch.no_grad()  # not inference_mode: capturing creates generator state, which training would then update
    def start(self, source: np.ndarray, beam: int, steps: int) -> GraphedState:
        width = _power_of_two(max(source.shape[1], (steps - NARROWEST + 1) // 2, NARROWEST))
        entries = (2 * width + NARROWEST) * beam  # they follow from the width, so that shapes are few
        padded = np.pad(source, [(0, 0), (0, width - source.shape[1])], constant_values=PAD)
        memories, memory_mask = self.model.encode(torch.as_tensor(padded, device=self.memory.device))

        def filled(value: float, *shape: int) -> Tensor:
            return self.memory.new_full((1, *shape), value).expand(len(source), *shape)

        caches = [filled(0, one.heads, entries, one.d_k) for one in self.model.attentions()["decoder"] for _ in "kv"]
        tensors = [filled(-math.inf, beam, entries), memory_mask, *(part for pair in memories for part in pair)]
        slots = np.arange(len(source))
        return GraphedState(beam, self._settled(tensors + caches), slots, np.zeros((len(source), beam), np.int64))

    @torch.no_grad()
    def step(self, tokens: np.ndarray, state: GraphedState) -> Candidates:
        if len(state.slots) * SHRINK_AT <= len(state.tensors[0]):
            kept = torch.as_tensor(state.slots, device=self.memory.device)
            state.tensors = self._settled([tensor[kept] for tensor in state.tensors])
            state.slots = np.arange(len(state.slots))
        inputs = np.zeros((3, len(state.tensors[0]), state.beam), np.int64)
        inputs[0, state.slots] = tokens.reshape(-1, state.beam)
        inputs[1, state.slots] = state.parents
        inputs[2] = state.position
        state.position += 1
        self.tensors[:] = state.tensors
        results = self.replay(torch.from_numpy(inputs), state.tensors[1])
        rows = (state.slots[:, None] * state.beam + np.arange(state.beam)).ravel()
        return Candidates(*(result.cpu().numpy()[rows] for result in results))

    def _settled(self, tensors: list[Tensor]) -> list[Tensor]:
        """Copies of `tensors` in the shared memory, with a power of two of slots. Spare ones repeat the first."""
        sentences = len(tensors[0])
        shapes = [(_power_of_two(sentences), *tensor.shape[1:]) for tensor in tensors]
        starts = np.cumsum([0] + [-(-math.prod(shape) // ALIGNMENT) * ALIGNMENT for shape in shapes]).tolist()
        if starts[-1] > len(self.memory):  # the graphs hold addresses, so they go with the old memory
            self.replay = self.record(partial(_step, self.model, self.tensors))
            self.memory = self.memory.new_empty(_power_of_two(starts[-1]))
        settled = []
        for tensor, shape, start in zip(tensors, shapes, starts, strict=False):
            settled.append(self.memory[start : start + math.prod(shape)].view(shape))
            settled[-1][:sentences], settled[-1][sentences:] = tensor, tensor[:1]
        return settled


def _step(
    model: Transformer, tensors: list[Tensor], inputs: Tensor, memory_mask: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The shapes of `inputs` and `memory_mask` decide the shape and the address of each of `tensors`."""
    tokens, parents, position = inputs[0], inputs[1], inputs[2, 0, :1]  # [slots, beam] twice, and [1]
    beam, layers = tokens.size(1), len(model.decoder)
    entries = position * beam + torch.arange(beam, device=inputs.device)
    mask = Lineage(tensors[0]).extended(parents, entries)
    pairs = [KeysValues(*pair) for pair in zip(tensors[2::2], tensors[3::2], strict=True)]
    caches = [StaticCache(pair, entries) for pair in pairs[layers:]]
    x = model.target_embedding(tokens) + model.positions.index_select(0, position)
    hidden = model.write(x, mask, pairs[:layers], memory_mask, caches)
    return top_candidates(model.log_probabilities(hidden.flatten(0, 1)), beam)


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()
