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
from nmt.translation.training.speed import tokens_a_second
from nmt.translation.training.synthetic.settings import SyntheticSettings

CONSISTENCY = 1.5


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
    consistency: float | None = setting(
        0.0, "Weight of the disagreement between two dropout passes (R-Drop). auto: by budget."
    )
    token_dropout: float | None = setting(
        0.0, "Share of the pieces that are hidden from the model, on both sides. auto: by budget.", below=1
    )
    subword_sampling: float | None = setting(
        0.0, "Split rare pieces at random: one that occurs this often, half of the time. auto: by budget."
    )
    learn_validation: bool = setting(False, "For the private test set, end with a model that learns validation too.")
    low_rank: int = setting(0, "With --init: freeze the model, and train updates of this rank. 0: train every weight.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learn_validation and self.low_rank:
            raise UserError("learn_validation trains every weight, so it does not go with low_rank. Leave one out.")


PRESETS = Presets(TranslationSettings, Path(__file__).with_name("presets"), "standard")


def fitted(
    settings: TranslationSettings, pairs: int, tokens: int, on_cpu: bool, power: float = 1.0
) -> TranslationSettings:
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
    most_dropout = automatic.pop("dropout")
    settings = filled(settings, automatic)

    # Noise pays only once the model sees the same pairs many times. The preset `auto` has a ladder of its own: its
    # small, pre-norm models were tuned to less noise than these, and either ladder would change the other's results.
    if settings.consistency is None:
        passes = affordable_tokens(dataclasses.replace(settings, consistency=CONSISTENCY), tokens, power) / tokens
        pays = passes >= 12 and pairs < 1_000_000
        settings = dataclasses.replace(settings, consistency=CONSISTENCY if pays else 0.0)
    passes = affordable_tokens(settings, tokens, power) / tokens
    if settings.consistency:
        useful = 0.2 if passes < 60 else 0.3
    else:
        useful = 0.1 if passes < 8 else 0.2 if passes < 16 else 0.3
    noise = {
        "dropout": min(most_dropout, useful),
        "token_dropout": 0.05 if passes >= 12 else 0.0,
        "subword_sampling": 2.0 if passes >= 4 else 0.0,
    }
    return filled(settings, noise)


def spec_of(settings: TranslationSettings, source_size: int, target_size: int) -> Spec:
    shape = {field.name: getattr(settings, field.name) for field in dataclasses.fields(Shape)}
    shared = settings.joint_vocab and settings.tie_embeddings
    return Spec(**shape, source_size=source_size, target_size=target_size, shared_embeddings=shared)


def affordable_tokens(settings: TranslationSettings, corpus_tokens: int, power: float) -> float:
    passes = 2 if settings.consistency else 1
    return settings.affordable_tokens(corpus_tokens, tokens_a_second(settings, power) / passes)
