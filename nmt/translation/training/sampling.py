"""The sampled softmax's proposal: the pieces that the model might wrongly put for a batch's words.

Drawing by frequency alone costs about a point of BLEU, as a rare word's likely mistakes are then hardly ever seen.
"""

import numpy as np
import torch
from torch import Tensor

from nmt.text.sequences import Sequences
from nmt.translation.model.spec import Spec
from nmt.translation.training.lexicon import best_translations

LINKS = 32  # of each source piece
BY_FREQUENCY = 0.05  # the share of the weight that goes by frequency alone, so that every piece has a chance


class Proposal:
    def __init__(self, pairs: tuple[Sequences, Sequences], spec: Spec) -> None:
        counts = pairs[1].counts(spec.target_size)
        of_source, of_target, self.probabilities = best_translations(*pairs, np.flatnonzero(counts), LINKS)
        self.links = Sequences(np.arange(len(of_source)), np.bincount(of_source, minlength=spec.source_size))
        self.targets = of_target
        counts[spec.eos_id] += len(pairs[1])
        self.frequencies = (counts + 0.5) / (counts + 0.5).sum()

    def __call__(self, source: Tensor) -> Tensor:
        """[target vocabulary]: a weight for each piece, from how often a translation of `source` would have it."""
        links = self.links.take(source.cpu().numpy().ravel()).ids
        expected = np.bincount(self.targets[links], self.probabilities[links], len(self.frequencies))
        expected += BY_FREQUENCY * source.numel() * self.frequencies
        weights = np.sqrt(expected)  # a sum of rare, large terms varies least when sampled by their root mean square
        return torch.tensor(weights, dtype=torch.float32, device=source.device)
