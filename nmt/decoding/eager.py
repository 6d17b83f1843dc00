"""A torch model as the search's decoder, just as it is: the exact path, and the reference for the fast ones."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.search import SPARE, Candidates
from nmt.text.subwords import Specials


class Model(Protocol):
    def start(self, source: Tensor, beam: int) -> Any:
        """A state with `beam` rows for each sentence, and a method `select(rows: Tensor)`."""

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        """Feed one token to each row. Returns float32 log-probabilities [rows, vocabulary] of the next."""


@dataclass
class EagerState:
    of_model: Any
    beam: int
    device: torch.device
    log_probabilities: Tensor = field(init=False)  # of the last step

    @torch.inference_mode()
    def select(self, rows: np.ndarray) -> None:
        self.of_model.select(torch.as_tensor(rows, device=self.device))


@dataclass
class EagerDecoder:
    model: Model
    device: torch.device
    specials: Specials

    @torch.inference_mode()
    def start(self, source: np.ndarray, beam: int, steps: int) -> EagerState:
        return EagerState(self.model.start(torch.as_tensor(source, device=self.device), beam), beam, self.device)

    @torch.inference_mode()
    def step(self, tokens: np.ndarray, state: EagerState) -> Candidates:
        state.log_probabilities = self.model.step(torch.as_tensor(tokens, device=self.device), state.of_model)
        found = top_candidates(state.log_probabilities, state.beam, self.specials)
        return Candidates(*(part.cpu().numpy() for part in found))

    @torch.inference_mode()
    def score(self, pieces: np.ndarray, state: EagerState) -> np.ndarray:
        return state.log_probabilities.gather(1, torch.as_tensor(pieces, device=self.device)).cpu().numpy()


def top_candidates(log_probabilities: Tensor, beam: int, specials: Specials) -> tuple[Tensor, Tensor, Tensor]:
    """The fields of `Candidates`. It overwrites `log_probabilities` [rows, vocabulary]."""
    endings = log_probabilities[:, specials.eos].clone()
    for special in set(specials):
        log_probabilities[:, special] = -torch.inf
    top = log_probabilities.topk(min(beam + SPARE, log_probabilities.size(1) - len(set(specials))))
    return endings, top.values, top.indices
