"""Translation as the trainer sees it: batches of pairs, a loss, and validation through the Translator."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nmt.hardware import Hardware
from nmt.kernels.processor import measured_processor
from nmt.layers.loss import CrossEntropy
from nmt.layers.low_rank import merged
from nmt.text.batching import sample_rows
from nmt.text.sequences import Sequences
from nmt.training.task import Validation
from nmt.translation.data.prepare import Prepared
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model.package import Package
from nmt.translation.model.tokenizer import all_pieces
from nmt.translation.scoring import bleu
from nmt.translation.training.pairs import PairBatches
from nmt.translation.training.sampling import Proposal
from nmt.translation.training.settings import TranslationSettings
from nmt.translation.training.splitting import respelt, spellings_for

LEXICON_PAIRS = 300_000
CURVE_PAIRS = (50, 2000)  # the fewest and the most pairs behind each point of the learning curve
PRETRAINED_CURVE_PAIRS = 100
TOKENS_PER_CURVE_PAIR = 20_000  # between those, so few that validating takes under a tenth of a long run
# On fewer pairs BLEU is too noisy to pick a checkpoint, and accuracy does. The NLL would pick far too early.
BLEU_IS_STEADY_FROM = 1000


class TranslationTask(PairBatches):
    def __init__(
        self, package: Package, data: Prepared, settings: TranslationSettings, hardware: Hardware, first_device: str
    ) -> None:
        """The batches and the validation sample follow from `first_device`, so that resuming elsewhere keeps them."""
        assert settings.batch_tokens
        few_shapes = first_device == "cuda" and not settings.sampled_pieces
        spellings, (source, target) = 1, data.train
        if rate := settings.subword_sampling:
            spellings, random = spellings_for(target), np.random.default_rng(settings.seed)
            source = respelt(source, all_pieces(data.source), rate, spellings, random)
            target = respelt(target, all_pieces(data.target), rate, spellings, random)
        specials = package.spec.specials
        super().__init__(source, target, specials, settings.batch_tokens, few_shapes, package.prefixes, spellings)
        self.package, self.settings, self.hardware = package, settings, hardware

        # A pretrained model's last states have a few huge channels, which would leave the others no levels.
        in_int8 = settings.int8 and hardware.device.type == "cpu" and not package.origin
        processor = measured_processor() if in_int8 else None
        self.criterion = CrossEntropy(settings.label_smoothing, settings.consistency or 0.0, processor)
        if settings.sampled_pieces:
            self.proposal = Proposal(sample_pairs((self.source, self.target), LEXICON_PAIRS), package.spec)

        size = curve_pairs(settings, len(self.target.ids) // spellings, first_device)
        if package.origin:  # its few validations can afford more
            size = max(size, PRETRAINED_CURVE_PAIRS)
        self.train_sample, self.valid_sample = sample_pairs(data.train, size), sample_pairs(data.valid, size)
        self.valid_sources, self.valid_references = valid_text(data, size)

    def loss(self, model: Any, *tensors: Tensor) -> Tensor:
        passes = 2 if self.settings.consistency else 1
        source, target = (tensor.repeat(passes, 1) for tensor in tensors)
        # [passes * batch, length, ...] to [batch * length * passes, ...]: a token's passes lie side by side.
        hidden, labels, counted = (
            tensor.unflatten(0, (passes, -1)).movedim(0, 2).flatten(0, 2)
            for tensor in (model.predict(self._dropped(source), self._dropped(target)), target, self.counted(target))
        )
        layer = model.output_layer
        arguments = layer.scaled(hidden), layer.table, labels, counted
        if size := self.settings.sampled_pieces:
            return self.criterion.sampled(*arguments, self.proposal(source), size, layer.bias) / passes
        return self.criterion(*arguments, bias=layer.bias) / passes

    def _dropped(self, ids: Tensor) -> Tensor:
        """Token dropout: UNK, which our own subwords never need, takes a piece's place."""
        if not self.settings.token_dropout:
            return ids
        dropped = torch.rand_like(ids, dtype=torch.float32) < self.settings.token_dropout
        return ids.masked_fill(dropped & (ids != self.specials.pad) & (ids != self.specials.eos), self.specials.unk)

    def validate(self, model: nn.Module) -> Validation:
        """Without dropout, smoothing or sampling, and always on the same pairs."""
        dtype, model = self.hardware.dtype, merged(model)
        converted = {id(weight): nn.Parameter(weight.to(dtype)) for weight in model.parameters()}
        frozen: Any = copy.deepcopy(model, converted).eval().to(dtype)
        engine = Engine(replace(self.package, network=frozen), self.hardware)
        train, valid = engine.evaluate(*self.train_sample), engine.evaluate(*self.valid_sample)
        metrics = {"train_nll": train["nll"], "valid_nll": valid["nll"], "accuracy": valid["accuracy"]}
        if np.isfinite(valid["nll"]):
            translator = Translator(engine, retry=False)  # a young model would need a second try at every line
            metrics["bleu"] = bleu(translator.translate(self.valid_sources, beam=1), self.valid_references)
        steady = len(self.valid_sources) >= BLEU_IS_STEADY_FROM
        return Validation(metrics.get("bleu", 0.0) if steady else valid["accuracy"], metrics)


def curve_pairs(settings: TranslationSettings, corpus_tokens: int, device: str) -> int:
    """A stopped run's best score is on so many pairs, which also decide its measure. So the rule must not change."""
    weights = 14 * settings.d_model**2 * (settings.encoder_layers + settings.decoder_layers)
    speed = min(1e11 / weights, 4e4) if device == "cpu" else min(4e12 / weights, 5e5)  # tokens a second, roughly
    return int(np.clip(settings.affordable_tokens(corpus_tokens, speed) / TOKENS_PER_CURVE_PAIR, *CURVE_PAIRS))


def sample_pairs(sides: tuple[Sequences, Sequences], size: int) -> tuple[Sequences, Sequences]:
    rows = sample_rows(len(sides[0]), size)
    return sides[0].take(rows), sides[1].take(rows)


def valid_text(data: Prepared, size: int) -> tuple[list[str], list[str]]:
    """Sources and references of at most `size` validation pairs."""
    sources, references = (data.lines("valid", side) or [] for side in ("source", "target"))
    rows = sample_rows(len(sources), size)
    return [sources[row] for row in rows], [references[row] for row in rows]
