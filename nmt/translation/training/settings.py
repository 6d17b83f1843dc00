"""The settings of a translation run: presets, the user's changes, and what follows from the corpus."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from nmt.config import setting
from nmt.training.presets import Presets, filled
from nmt.training.settings import TrainingSettings
from nmt.translation.data.settings import DataSettings

MAX_BEAM = 100


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    architecture: Literal["transformer", "bilstm"] = setting("transformer", "The kind of model.")
    d_model: int = setting(512, "Width of the embeddings and of every layer's output.", minimum=1, below=16385)
    encoder_layers: int = setting(2, "Blocks in the encoder.", minimum=1, below=257)
    decoder_layers: int = setting(2, "Blocks in the decoder.", minimum=1, below=257)
    encoder_heads: int = setting(4, "Self-attention heads in each encoder block.", minimum=1, below=257)
    decoder_heads: int = setting(4, "Self-attention heads in each decoder block.", minimum=1, below=257)
    cross_heads: int = setting(4, "Heads with which each decoder block reads the source.", minimum=1, below=257)
    d_k: int = setting(128, "Width of one head, whatever d_model and the number of heads.", minimum=1, below=16385)
    d_ff: int = setting(2048, "Inner width of the feed-forward layers.", minimum=1, below=65537)
    tie_kv: bool = setting(False, "One matrix makes both keys and values, in every attention layer.")
    tie_embeddings: bool = setting(True, "One table for target and output, and with joint_vocab for the source too.")
    pre_norm: bool = setting(False, "Normalise before each sublayer, not after it as the paper does.")
    dropout: float | None = setting(None, "On embeddings and sublayer outputs. auto: by corpus and budget.", below=1)


@dataclass(frozen=True, kw_only=True)
class TranslationSettings(TrainingSettings, ModelSettings, DataSettings):
    label_smoothing: float = setting(0.0, "Share of each target's probability spread over the vocabulary.", below=1)
    sampled_pieces: int | None = setting(
        None, "Estimate the training softmax from this many pieces. 0: exact. auto: 2,048 on a CPU, exact on a GPU."
    )
    scored_pairs: int | None = setting(None, "Validation pairs behind the final scores. auto: all.", minimum=1)
    consistency: float = setting(0.0, "Weight of the disagreement between two dropout passes (R-Drop).")


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """How a model translates by default. Validation chooses these at the end of training."""

    beam: int = setting(4, "Hypotheses kept for a sentence.", minimum=1, below=MAX_BEAM + 1)
    length_penalty: float = setting(1.0, "The power of the length by which a score is divided.", below=10)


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


def affordable_tokens(settings: TranslationSettings, corpus_tokens: int, on_cpu: bool) -> float:
    weights = 14 * settings.d_model**2 * (settings.encoder_layers + settings.decoder_layers)
    return settings.affordable_tokens(corpus_tokens, min(1e11 / weights, 4e4) if on_cpu else min(4e12 / weights, 5e5))
