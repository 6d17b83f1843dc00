"""A model at work on piece ids: searching for translations, and judging given ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.loops import has_loop
from nmt.decoding.search import Hypothesis, search
from nmt.device import Hardware
from nmt.layers.attention import Record
from nmt.text.batching import batches_by_tokens
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS, PAD
from nmt.translation import stored
from nmt.translation.pairs import decoder_input

Ids = Sequences | Sequence[Sequence[int]]

SEARCH_TOKENS = {"cpu": 4096, "mps": 8192, "cuda": 65536}  # source pieces times beams in one batch
FORCED_TOKENS = {"cpu": 512, "mps": 2048, "cuda": 8192}  # each has a whole row of logits


def max_length(source_length: int) -> int:
    """The longest translation, from the sentence's own length, so that its batch-mates cannot change it."""
    return 2 * source_length + 12


class Engine:
    def __init__(self, parts: stored.Stored) -> None:
        self.model, self.source, self.target, self.settings, self.config = parts
        self.device = self.model.output_table.device

    @classmethod
    def load(cls, folder: Path | str, exact: bool = False, threads: int | None = None) -> Self:
        if threads:
            torch.set_num_threads(threads)
        parts = stored.load(Path(folder))
        parts.model.to(Hardware.choose().device)
        return cls(parts)

    def search(
        self, sources: Sequence[list[int]], beam: int, batch_size: int | None = None, n_best: int = 1
    ) -> list[list[Hypothesis]]:
        """For each source its best hypotheses, best first."""
        found: list[list[Hypothesis]] = [[] for _ in sources]
        sequences = Sequences.from_lists(sources)
        for batch in batches_by_tokens(sequences.lengths + 1, SEARCH_TOKENS[self.device.type] // beam):
            for rows in np.array_split(batch, -(-len(batch) // (batch_size or len(batch)))):
                hypotheses = search(
                    self.model,  # type: ignore[misc]
                    self._padded(sequences, rows),
                    [max_length(len(sources[row])) for row in rows],
                    beam,
                    self.config["decoding"]["length_penalty"],
                    may_loop=[has_loop(sources[row]) for row in rows],
                )
                for row, ranked in zip(rows, hypotheses, strict=True):
                    found[row] = ranked[:n_best]
        return found

    def evaluate(self, sources: Ids, targets: Ids) -> dict[str, float]:
        """The true negative log-likelihood a token, and the share of tokens that are the model's first choice."""
        log_probabilities, hits, tokens = self._judge(sources, targets).sum(axis=0).tolist()
        return {"nll": -log_probabilities / tokens, "accuracy": hits / tokens}

    def log_probabilities(self, sources: Ids, targets: Ids) -> list[float]:
        return self._judge(sources, targets)[:, 0].tolist()

    @torch.inference_mode()
    def attention(self, sources: Ids, targets: Ids) -> list[dict[str, np.ndarray]]:
        """For each pair and each kind of attention: weights [layers, heads, queries, keys]."""
        maps: list[dict[str, np.ndarray]] = [{} for _ in range(len(sources))]
        for rows, source, target in self._forced_batches(sources, targets):
            record: Record = {}
            self.model(source, decoder_input(target), record)
            for kind, layers in record.items():
                weights = torch.stack(layers, dim=1).float().cpu().numpy()
                for row, padded in zip(rows, weights, strict=True):
                    s, t = len(sources[row]) + 1, len(targets[row]) + 1
                    queries, keys = {"encoder": (s, s), "decoder": (t, t), "cross": (t, s)}[kind]
                    maps[row][kind] = padded[..., :queries, :keys].copy()
        return maps

    @torch.inference_mode()
    def _judge(self, sources: Ids, targets: Ids) -> np.ndarray:
        """[pairs, 3]: the target's log-probability, its tokens that the model ranks first, and all its tokens."""
        sums = np.zeros((len(sources), 3))
        for rows, source, target in self._forced_batches(sources, targets):
            predicted = self.model.log_probabilities(self.model(source, decoder_input(target)))
            given, counted = predicted.gather(-1, target[..., None])[..., 0], target != PAD
            each = torch.stack([given, given == predicted.amax(-1), counted], dim=-1)  # [batch, length, 3]
            sums[rows] = (each * counted[..., None]).sum(1).cpu().numpy()
        return sums

    def _forced_batches(self, sources: Ids, targets: Ids) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
        source, target = (
            ids if isinstance(ids, Sequences) else Sequences.from_lists(ids) for ids in (sources, targets)
        )
        for rows in batches_by_tokens(np.maximum(source.lengths, target.lengths) + 1, FORCED_TOKENS[self.device.type]):
            yield rows, self._padded(source, rows), self._padded(target, rows)

    def _padded(self, sequences: Sequences, rows: np.ndarray) -> Tensor:
        return torch.as_tensor(sequences.padded(rows, EOS), device=self.device)
