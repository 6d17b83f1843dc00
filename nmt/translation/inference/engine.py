"""A model at work on piece ids: searching for translations, and judging given ones."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.loops import has_loop
from nmt.decoding.phrases import Phrase, steered
from nmt.decoding.search import Hypothesis, search
from nmt.hardware import Hardware
from nmt.layers.attention import Record
from nmt.layers.positions import MAX_POSITIONS
from nmt.text.batching import batches_by_tokens
from nmt.text.sequences import Sequences
from nmt.translation.backends.base import Backend
from nmt.translation.backends.choice import fastest
from nmt.translation.backends.eager import Eager
from nmt.translation.convert.store import package_folder
from nmt.translation.inference.alignment.pieces import Aligner, watching
from nmt.translation.model.options import SearchOptions
from nmt.translation.model.package import Package

Ids = Sequences | Sequence[Sequence[int]]

FORCED_TOKENS = {"cpu": 512, "mps": 2048, "cuda": 8192}  # each has a whole row of logits


def max_lengths(source_lengths: np.ndarray) -> np.ndarray:
    """The longest translations, each from its sentence's own length, so that batch-mates cannot change it."""
    return np.minimum(2 * source_lengths + 12, MAX_POSITIONS - 2)


class Judgement(NamedTuple):
    """Of given translations. Each field is [pairs]."""

    log_probabilities: np.ndarray
    hits: np.ndarray  # tokens that the model ranks first
    tokens: np.ndarray


class Engine:
    """Only searches go through the `backend`, which by default is the eager one. All else runs the network as it is.

    The ids that it takes and gives are those of the text. It adds the prefixes that name the languages.
    """

    def __init__(self, package: Package, hardware: Hardware, backend: Backend | None = None) -> None:
        self.package, self.hardware = package, hardware
        self.network, self.specials = package.network, package.spec.specials
        self.source, self.target = package.tokenizer.source, package.tokenizer.target
        self.source_prefix, self.target_prefix = package.prefixes
        self.backend = backend or Eager(package.network)
        self._digits = self.target.encode(["00123456789"])[0]  # the first may be joined to the start of the word

    @classmethod
    def load(
        cls,
        model: Path | str,
        exact: bool = False,
        threads: int | None = None,
        device: str | None = None,
        source: str | None = None,
        target: str | None = None,
    ) -> Self:
        hardware = Hardware.choose(device, threads=threads)
        with hardware.in_use():
            folder = package_folder(model, hardware, source, target)
            package = Package.load(folder, hardware.device).for_languages(source, target)
            return cls(package, hardware, None if exact else fastest(package, hardware))

    @cached_property
    def scoring_backend(self) -> Backend:
        """For the searches that ask about pieces beyond the likeliest."""
        return self.backend if self.backend.scores_any_piece else Eager(self.network)

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self)

    @property
    def workers(self) -> int:
        """How many workers may search at once."""
        return 1 if self.backend.uses_torch else self.hardware.threads

    def search(
        self,
        sources: Sequence[list[int]],
        options: SearchOptions,
        batch_size: int | None = None,
        n_best: int = 1,
        aligned: int = 0,
        phrases: Sequence[Sequence[Phrase]] = (),  # for each source, those that its search is steered towards
    ) -> list[list[Hypothesis]]:
        """For each source its best hypotheses, best first. The first `aligned` have links, if the backend gives any."""
        heads = self.aligner.mixture.heads if aligned else []
        sequences = Sequences.from_lists(sources).prefixed(self.source_prefix)
        pad, _, bos, eos = self.specials
        prompt = [bos, *self.target_prefix]
        found: list[list[Hypothesis]] = [[] for _ in sources]
        backend = self.scoring_backend if any(phrases) else self.backend
        in_use = self.hardware.in_use() if backend.uses_torch else nullcontext()
        with in_use, backend.decoder() as decoder, watching(decoder, heads) as watcher:
            for rows in backend.batches(sequences.lengths + 1, options.beam, batch_size):
                source, limits = sequences.padded(rows, eos, pad=pad), max_lengths(sequences.lengths[rows])
                may_loop = [has_loop(sources[row]) for row in rows.tolist()]
                searched = steered(decoder, [phrases[row] for row in rows.tolist()], prompt) if phrases else decoder
                results = search(
                    searched, source, limits, options.beam, options.length_penalty, may_loop, prompt, self._digits
                )
                if watcher:
                    self.aligner.add_links(results, aligned, watcher)
                for row, ranked in zip(rows.tolist(), results, strict=True):
                    found[row] = ranked[:n_best]
        return found

    def evaluate(self, sources: Ids, targets: Ids) -> dict[str, float]:
        """The true negative log-likelihood a token, and the share of tokens that are the model's first choice."""
        log_probabilities, hits, tokens = (float(column.sum()) for column in self._judge(sources, targets))
        return {"nll": -log_probabilities / tokens, "accuracy": hits / tokens}

    def log_probabilities(self, sources: Ids, targets: Ids) -> list[float]:
        return self._judge(sources, targets).log_probabilities.tolist()

    @torch.inference_mode()
    def attention(self, sources: Ids, targets: Ids) -> list[dict[str, np.ndarray]]:
        """For each pair and each kind of attention: weights [layers, heads, queries, keys]."""
        maps: list[dict[str, np.ndarray]] = [{} for _ in range(len(sources))]
        for rows, source, target in self._forced_batches(sources, targets):
            record: Record = {}
            with self.hardware.in_use():
                self.network.predict(source, target, record)
            for kind, layers in record.items():
                weights = torch.stack(layers, dim=1).float().cpu().numpy()
                for row, padded in zip(rows, weights, strict=True):
                    s = len(self.source_prefix) + len(sources[row]) + 1
                    t = len(self.target_prefix) + len(targets[row]) + 1
                    queries, keys = {"encoder": (s, s), "decoder": (t, t), "cross": (t, s)}[kind]
                    maps[row][kind] = padded[..., :queries, :keys].copy()
        return maps

    def predicted(self, source: Tensor, target: Tensor) -> Tensor:
        """The log-probabilities [batch, length, vocabulary] at each place of a given target."""
        return self.network.output_layer.log_probabilities(self.network.predict(source, target))

    @torch.inference_mode()
    def _judge(self, sources: Ids, targets: Ids) -> Judgement:
        sums = np.zeros((len(sources), 3))
        with self.hardware.in_use():
            for rows, source, target in self._forced_batches(sources, targets):
                predicted = self.predicted(source, target)
                given = predicted.gather(-1, target[..., None])[..., 0]
                counted = target != self.specials.pad
                counted[:, : len(self.target_prefix)] = False
                each = torch.stack([given, given == predicted.amax(-1), counted], dim=-1)  # [batch, length, 3]
                sums[rows] = (each * counted[..., None]).sum(1).cpu().numpy()
        return Judgement(*sums.T)

    def _forced_batches(self, sources: Ids, targets: Ids) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
        source, target = (
            ids if isinstance(ids, Sequences) else Sequences.from_lists(ids) for ids in (sources, targets)
        )
        source, target = source.prefixed(self.source_prefix), target.prefixed(self.target_prefix)
        widths = np.maximum(source.lengths, target.lengths) + 1
        for rows in batches_by_tokens(widths, FORCED_TOKENS[self.network.device.type]):
            yield rows, self._padded(source, rows), self._padded(target, rows)

    def _padded(self, sequences: Sequences, rows: np.ndarray) -> Tensor:
        padded = sequences.padded(rows, self.specials.eos, pad=self.specials.pad)
        return torch.as_tensor(padded, device=self.network.device)
