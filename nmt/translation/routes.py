"""The ways in which a search can run a model, and the choice among them."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import torch

from nmt.decoding.plain import PlainDecoder
from nmt.decoding.search import Decoder
from nmt.device import Hardware
from nmt.folder import member
from nmt.kernels.processor import Processor, this_processor
from nmt.text.batching import rows_that_fit
from nmt.translation.fast.shortlist import SHORTLIST, Shortlist
from nmt.translation.stored import Model, Stored
from nmt.translation.transformer import Transformer

# The most that one batch holds: source pieces times beams, and sentences times beams.
BATCH_LIMITS = {"cpu": (4096, 512), "mps": (8192, 1024), "cuda": (65536, 2048)}
INT8_NUMBERS, INT8_ROWS = 1 << 20, 512  # the first is also times d_model: keys and values should stay in the cache


class Route:
    """One decoder for each worker, and the size of batch that suits them."""

    def __init__(self, decoders: Sequence[Decoder], tokens: int, rows: int) -> None:
        self.decoders, self.tokens, self.rows = decoders, tokens, rows
        self._idle: SimpleQueue[Decoder] = SimpleQueue()
        for decoder in decoders:
            self._idle.put(decoder)

    def batches(self, widths: np.ndarray, beam: int, batch_size: int | None) -> list[np.ndarray]:
        """The sentences, longest first, in batches of similar length."""
        most = min(batch_size or self.rows, max(self.rows // beam, 1))
        order, batches = np.argsort(-widths, kind="stable"), []
        while len(order):
            size = min(rows_that_fit(int(widths[order[0]]) * beam, self.tokens), most)
            batches.append(order[:size])
            order = order[size:]
        return batches

    def run(self, job: Callable[[Decoder, np.ndarray], None], batches: list[np.ndarray]) -> None:
        def with_a_decoder(batch: np.ndarray) -> None:
            decoder = self._idle.get()
            try:
                job(decoder, batch)
            finally:
                self._idle.put(decoder)

        if min(len(self.decoders), len(batches)) <= 1:
            list(map(with_a_decoder, batches))
        else:
            with ThreadPoolExecutor(len(self.decoders)) as pool:
                list(pool.map(with_a_decoder, batches))


def exact_route(model: Model) -> Route:
    device = model.output_table.device
    return Route([PlainDecoder(model, device)], *BATCH_LIMITS[device.type])


def int8_route(parts: Stored, shortlist: Shortlist | None, processor: Processor) -> Route:
    """A worker for each of torch's threads. Threads inside one step would gain next to nothing."""
    from nmt.translation.fast.int8 import Int8Decoder, Int8Model

    assert isinstance(parts.model, Transformer)
    model = Int8Model(parts.model, shortlist or Shortlist.everything(len(parts.source), len(parts.target)), processor)
    tokens = INT8_NUMBERS // parts.settings.d_model
    return Route([Int8Decoder(model) for _ in range(torch.get_num_threads())], tokens, INT8_ROWS)


def fastest_route(parts: Stored, folder: Path, hardware: Hardware) -> Route:
    model, processor = parts.model, this_processor()
    if not isinstance(model, Transformer):
        return exact_route(model)
    if hardware.device.type == "cuda":
        from nmt.translation.fast.graphed import GraphedDecoder

        return Route([GraphedDecoder(copy.deepcopy(model).to(hardware.dtype))], *BATCH_LIMITS["cuda"])
    if not (processor and parts.config["decoding"].get("int8", True)):
        return exact_route(model)
    if not (folder / SHORTLIST).exists():
        return int8_route(parts, None, processor)
    return int8_route(parts, Shortlist.load(member(folder, SHORTLIST), len(parts.source), len(parts.target)), processor)
