"""The settings of a translation run: presets, the user's changes, and what follows from the corpus."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.config import setting
from nmt.errors import UserError
from nmt.training.presets import Presets, filled
from nmt.training.settings import TrainingSettings
from nmt.translation.data.settings import DataSettings
from nmt.translation.model.spec import Shape, Spec
from nmt.translation.training.synthetic.settings import SyntheticSettings


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Shape):
    dropout: float | None = setting(None, "On embeddings and sublayer outputs. auto: by corpus and budget.", below=1)


@dataclass(frozen=True, kw_only=True)
class TranslationSettings(SyntheticSettings, TrainingSettings, ModelSettings, DataSettings):
    label_smoothing: float = setting(0.0, "Share of each target's probability spread over the vocabulary.", below=1)
    sampled_pieces: int | None = setting(
        None, "Estimate the training softmax from this many pieces. 0: exact. auto: 2,048 on a CPU, exact on a GPU."
    )
    scored_pairs: int | None = setting(
        None, "Validation pairs behind the final scores. auto: all that time allows.", minimum=1
    )
    consistency: float = setting(0.0, "Weight of the disagreement between two dropout passes (R-Drop).")
    token_dropout: float = setting(0.0, "Share of the pieces that are hidden from the model, on both sides.", below=1)
    subword_sampling: float = setting(0.0, "Split rare pieces at random: one that occurs this often, half of the time.")
    learn_validation: bool = setting(False, "For the private test set, end with a model that learns validation too.")
    low_rank: int = setting(0, "With --init: freeze the model, and train updates of this rank. 0: train every weight.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learn_validation and self.low_rank:
            raise UserError("learn_validation trains every weight, so it does not go with low_rank. Leave one out.")


PRESETS = Presets(TranslationSettings, Path(__file__).with_name("presets"), "standard")


def fitted(settings: TranslationSettings, pairs: int, tokens: int, on_cpu: bool) -> TranslationSettings:
    """Fill in the settings that were left to follow from the corpus: `pairs` with `tokens` target pieces in all."""
    automatic: dict[str, Any]
    if pairs < 5_000:
        automatic = {"dropout": 0.3, "batch_tokens": 1024, "warmup_steps": 200}
    elif pairs < 100_000:
        automatic = {"dropout": 0.3, "batch_tokens": 2048, "warmup_steps": 600}
    elif pairs < 1_000_000:
        automatic = {"dropout": 0.2, "batch_tokens": 4096, "warmup_steps": 2000}
    else:
        automatic = {"dropout": 0.1, "batch_tokens": 4096 if on_cpu else 16384, "warmup_steps": 4000}
    automatic |= settings.automatic
    automatic["sampled_pieces"] = 2048 if on_cpu else 0
    given_dropout, settings = settings.dropout, filled(settings, automatic)
    if given_dropout is None:  # it pays only once the model sees the same pairs many times
        passes = affordable_tokens(settings, tokens, on_cpu) / tokens
        useful = 0.1 if passes < 8 else 0.2 if passes < 16 else 0.3
        settings = dataclasses.replace(settings, dropout=min(automatic["dropout"], useful))
    return settings


def spec_of(settings: TranslationSettings, source_size: int, target_size: int) -> Spec:
    shape = {field.name: getattr(settings, field.name) for field in dataclasses.fields(Shape)}
    shared = settings.joint_vocab and settings.tie_embeddings
    return Spec(**shape, source_size=source_size, target_size=target_size, shared_embeddings=shared)


def affordable_tokens(settings: TranslationSettings, corpus_tokens: int, on_cpu: bool) -> float:
    weights = 14 * settings.d_model**2 * (settings.encoder_layers + settings.decoder_layers)
    return settings.affordable_tokens(corpus_tokens, min(1e11 / weights, 4e4) if on_cpu else min(4e12 / weights, 5e5))
