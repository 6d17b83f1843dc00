"""The ways in which a search can run a model, and the choice among them."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from nmt.decoding.plain import PlainDecoder
from nmt.decoding.search import Decoder
from nmt.device import Hardware
from nmt.text.batching import rows_that_fit
from nmt.translation.stored import Model, Stored
from nmt.translation.transformer import Transformer

# The most that one batch holds: source pieces times beams, and sentences times beams.
BATCH_LIMITS = {"cpu": (4096, 512), "mps": (8192, 1024), "cuda": (65536, 2048)}


class Route:
    """One decoder for each worker, and the size of batch that suits them."""

    def __init__(self, decoders: Sequence[Decoder], tokens: int, rows: int) -> None:
        self.workers, self.tokens, self.rows = len(decoders), tokens, rows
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

        if min(self.workers, len(batches)) <= 1:
            list(map(with_a_decoder, batches))
        else:
            with ThreadPoolExecutor(self.workers) as pool:
                list(pool.map(with_a_decoder, batches))


def exact_route(model: Model) -> Route:
    device = model.output_table.device
    return Route([PlainDecoder(model, device)], *BATCH_LIMITS[device.type])


def fastest_route(parts: Stored, folder: Path, hardware: Hardware) -> Route:
    model = parts.model
    if isinstance(model, Transformer) and hardware.device.type == "cuda":
        from nmt.translation.fast.graphed import GraphedDecoder

        return Route([GraphedDecoder(copy.deepcopy(model).to(hardware.dtype))], *BATCH_LIMITS["cuda"])
    return exact_route(model)
