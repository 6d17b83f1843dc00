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
from nmt.translation.backends.routes import Route, exact_route, fastest_route
from nmt.translation.model import stored
from nmt.translation.model.transformer import MAX_POSITIONS
from nmt.translation.training.pairs import decoder_input

Ids = Sequences | Sequence[Sequence[int]]

FORCED_TOKENS = {"cpu": 512, "mps": 2048, "cuda": 8192}  # each has a whole row of logits


def max_lengths(source_lengths: np.ndarray) -> np.ndarray:
    """The longest translations, each from its sentence's own length, so that batch-mates cannot change it."""
    return np.minimum(2 * source_lengths + 12, MAX_POSITIONS - 1)


class Engine:
    """Only searches take the `route`, which by default is the exact one. All else runs the model as it is."""

    def __init__(self, parts: stored.Stored, route: Route | None = None) -> None:
        self.model, self.source, self.target, self.settings, self.config = parts
        self.device = self.model.output_table.device
        self.route = route or exact_route(self.model)

    @classmethod
    def load(cls, folder: Path | str, exact: bool = False, threads: int | None = None) -> Self:
        if threads:
            torch.set_num_threads(threads)
        parts, hardware = stored.load(Path(folder)), Hardware.choose()
        parts.model.to(hardware.device)
        return cls(parts, None if exact else fastest_route(parts, Path(folder), hardware))

    def search(
        self, sources: Sequence[list[int]], beam: int, batch_size: int | None = None, n_best: int = 1
    ) -> list[list[Hypothesis]]:
        """For each source its best hypotheses, best first."""
        sequences = Sequences.from_lists(sources)
        found: list[list[Hypothesis]] = [[] for _ in sources]
        with self.route.decoder() as decoder:
            for rows in self.route.batches(sequences.lengths + 1, beam, batch_size):
                source, limits = sequences.padded(rows, EOS), max_lengths(sequences.lengths[rows])
                may_loop = [has_loop(sources[row]) for row in rows.tolist()]
                results = search(decoder, source, limits, beam, self.config["decoding"]["length_penalty"], may_loop)
                for row, ranked in zip(rows.tolist(), results, strict=True):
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
