"""A torch model as the search's decoder, just as it is: the exact path, and the reference for the fast ones."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.search import SPARE, Candidates
from nmt.text.subwords import EOS


class Model(Protocol):
    def start(self, source: Tensor, beam: int) -> Any:
        """A state with `beam` rows for each sentence, and a method `select(rows: Tensor)`."""

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        """Feed one token to each row. Returns float32 log-probabilities [rows, vocabulary] of the next."""


@dataclass
class PlainState:
    of_model: Any
    beam: int
    device: torch.device

    @torch.inference_mode()
    def select(self, rows: np.ndarray) -> None:
        self.of_model.select(torch.as_tensor(rows, device=self.device))


@dataclass
class PlainDecoder:
    model: Model
    device: torch.device

    @torch.inference_mode()
    def start(self, source: np.ndarray, beam: int, steps: int) -> PlainState:
        return PlainState(self.model.start(torch.as_tensor(source, device=self.device), beam), beam, self.device)

    @torch.inference_mode()
    def step(self, tokens: np.ndarray, state: PlainState) -> Candidates:
        log_probabilities = self.model.step(torch.as_tensor(tokens, device=self.device), state.of_model)
        return Candidates(*(part.cpu().numpy() for part in top_candidates(log_probabilities, state.beam)))


def top_candidates(log_probabilities: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """The fields of `Candidates`. The special tokens come first in every vocabulary, and EOS last among them."""
    ordinary = log_probabilities[:, EOS + 1 :]
    top = ordinary.topk(min(beam + SPARE, ordinary.size(1)))
    return log_probabilities[:, EOS].clone(), top.values, top.indices + (EOS + 1)
