"""What a search asks of a backend."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import ClassVar

import numpy as np

from nmt.decoding.search import Decoder
from nmt.text.batching import rows_that_fit

# The most that one of torch's batches holds: source pieces times beams, and sentences times beams.
BATCH_LIMITS = {"cpu": (4096, 512), "mps": (8192, 1024), "cuda": (65536, 2048)}


class Backend(ABC):
    uses_torch = True  # if not, threads and forked workers may search at the same time
    scores_any_piece: ClassVar[bool] = True  # its decoders are Scorers

    def __init__(self, tokens: int, rows: int) -> None:
        self.tokens, self.rows = tokens, rows
        self._idle = [self.new_decoder()]  # now, so that workers inherit its compiled kernels
        self._turn = threading.Lock() if self.uses_torch else nullcontext()

    @abstractmethod
    def new_decoder(self) -> Decoder: ...

    @contextmanager
    def decoder(self) -> Iterator[Decoder]:
        """A decoder serves one search at a time, also where several threads share the backend."""
        with self._turn:
            try:
                decoder = self._idle.pop()
            except IndexError:
                decoder = self.new_decoder()
            try:
                yield decoder
            finally:
                self._idle.append(decoder)

    def batches(self, widths: np.ndarray, beam: int, batch_size: int | None) -> list[np.ndarray]:
        """The sentences, longest first, in batches of similar length."""
        most = min(batch_size or self.rows, max(self.rows // beam, 1))
        order, batches = np.argsort(-widths, kind="stable"), []
        while len(order):
            size = min(rows_that_fit(int(widths[order[0]]) * beam, self.tokens), most)
            batches.append(order[:size])
            order = order[size:]
        return batches
