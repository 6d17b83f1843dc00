"""The ways in which a search can run a model, and the choice among them."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import torch

from nmt.decoding.plain import PlainDecoder
from nmt.decoding.search import Decoder
from nmt.device import Hardware
from nmt.folder import member
from nmt.kernels.processor import Processor, this_processor
from nmt.text.batching import rows_that_fit
from nmt.translation.model.shortlist import SHORTLIST, Shortlist
from nmt.translation.model.stored import Model, Stored
from nmt.translation.model.transformer import Transformer

# The most that one batch holds: source pieces times beams, and sentences times beams.
BATCH_LIMITS = {"cpu": (4096, 512), "mps": (8192, 1024), "cuda": (65536, 2048)}
INT8_TOKENS, INT8_ROWS = 2048, 256  # more would push the keys and values out of the processor's cache ...
INT8_NUMBERS = 1 << 19  # ... unless the model is narrow: this is tokens times d_model


class Route:
    """How to make a decoder, the most that one of its batches holds, and how many processes may use it at once."""

    def __init__(self, new_decoder: Callable[[], Decoder], tokens: int, rows: int, workers: int = 1) -> None:
        self.new_decoder, self.tokens, self.rows, self.workers = new_decoder, tokens, rows, workers
        self._idle = [new_decoder()]  # now, so that workers inherit its compiled kernels
        # Where torch does the work, a program's threads take turns. A fork must find no lock held.
        self._turn = nullcontext() if workers > 1 else threading.Lock()

    def batches(self, widths: np.ndarray, beam: int, batch_size: int | None) -> list[np.ndarray]:
        """The sentences, longest first, in batches of similar length."""
        most = min(batch_size or self.rows, max(self.rows // beam, 1))
        order, batches = np.argsort(-widths, kind="stable"), []
        while len(order):
            size = min(rows_that_fit(int(widths[order[0]]) * beam, self.tokens), most)
            batches.append(order[:size])
            order = order[size:]
        return batches

    @contextmanager
    def decoder(self) -> Iterator[Decoder]:
        """A decoder serves one search at a time, also where several threads share the route."""
        with self._turn:
            try:
                decoder = self._idle.pop()
            except IndexError:
                decoder = self.new_decoder()
            try:
                yield decoder
            finally:
                self._idle.append(decoder)


def exact_route(model: Model) -> Route:
    device = model.output_table.device
    return Route(partial(PlainDecoder, model, device), *BATCH_LIMITS[device.type])


def int8_route(parts: Stored, shortlist: Shortlist | None, processor: Processor) -> Route:
    """A worker for each of torch's threads. Threads inside one step would gain next to nothing."""
    from nmt.translation.backends.int8 import Int8Decoder, Int8Model

    assert isinstance(parts.model, Transformer)
    model = Int8Model(parts.model, shortlist or Shortlist.everything(len(parts.source), len(parts.target)), processor)
    tokens = max(INT8_NUMBERS // parts.settings.d_model, INT8_TOKENS)
    return Route(partial(Int8Decoder, model), tokens, INT8_ROWS, torch.get_num_threads())


def fastest_route(parts: Stored, folder: Path, hardware: Hardware) -> Route:
    model, processor = parts.model, this_processor()
    if not isinstance(model, Transformer):
        return exact_route(model)
    if hardware.device.type == "cuda":
        from nmt.translation.backends.graphed import GraphedDecoder

        return Route(partial(GraphedDecoder, copy.deepcopy(model).to(hardware.dtype)), *BATCH_LIMITS["cuda"])
    if not (processor and parts.config["decoding"].get("int8", True)):
        return exact_route(model)
    if not (folder / SHORTLIST).exists():
        return int8_route(parts, None, processor)
    return int8_route(parts, Shortlist.load(member(folder, SHORTLIST), len(parts.source), len(parts.target)), processor)
