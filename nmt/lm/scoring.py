"""How well a network predicts a text."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from nmt.lm.networks import Network
from nmt.progress import bar

BATCH_CHARACTERS = 16_384
BATCH_LOGITS = 2**23  # fewer characters a batch where the alphabet is large


class Predictions(NamedTuple):
    """A value for each character."""

    nll: np.ndarray
    right: np.ndarray

    def summary(self) -> dict[str, float]:
        nll = self.nll.mean(dtype=np.float64)
        return {
            "perplexity": float(np.exp(nll)),
            "bits_per_character": float(nll / np.log(2)),
            "accuracy": float(self.right.mean()),
            "nll": float(nll),
            "characters": len(self.nll),
        }


@torch.no_grad()
def predict(network: Network, numbers: np.ndarray) -> Predictions:
    """Of every character but the first, once each. All windows but the first begin with context that is not scored."""
    count = len(numbers) - 1
    device = next(network.parameters()).device
    span = min(network.span, count)
    starts = np.append(np.arange(0, count - span, network.span - network.overlap), count - span)
    firsts = np.append(0, starts[:-1] + span)  # each window scores what the one before it did not reach
    rows = max(1, min(BATCH_CHARACTERS, BATCH_LOGITS // network.output.out_features) // span)
    nll = np.empty(count, np.float32)
    right = np.empty(count, bool)
    for row in bar(range(0, len(starts), rows), "Scoring", unit="batch"):
        places = starts[row : row + rows, None] + np.arange(span)  # [rows, span]
        scored = places >= firsts[row : row + rows, None]
        logits, _ = network(torch.from_numpy(numbers[places]).long().to(device))
        logits = logits.float().cpu()[scored]
        following = torch.from_numpy(numbers[places[scored] + 1]).long()
        nll[places[scored]] = functional.cross_entropy(logits, following, reduction="none").numpy()
        right[places[scored]] = (logits.argmax(-1) == following).numpy()
    return Predictions(nll, right)
