"""The settings of a translation run: presets, the user's changes, and what follows from the corpus."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from nmt.config import build, read_toml, setting, suggestion
from nmt.errors import UserError
from nmt.training.settings import TrainingSettings
from nmt.translation.data.settings import DataSettings

PRESETS = Path(__file__).with_name("presets")
BUDGETS = ("minutes", "epochs", "steps")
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


def load_settings(
    preset: str | None = None, config: Path | None = None, overrides: Mapping[str, object] | None = None
) -> TranslationSettings:
    """The preset, then the TOML file, then the overrides."""
    return changed(preset_settings(preset or "standard"), read_toml(config) if config else {}, overrides or {})


def preset_settings(name: str) -> TranslationSettings:
    names = sorted(path.stem for path in PRESETS.glob("*.toml"))
    if name not in names:
        raise UserError(f"Unknown preset {name!r}.{suggestion(name, names)} There are: {', '.join(names)}.")
    return build(TranslationSettings, read_toml(PRESETS / f"{name}.toml"))


def changed(settings: TranslationSettings, *changes: Mapping[str, object]) -> TranslationSettings:
    values = dataclasses.asdict(settings)
    for change in changes:
        if any(change.get(budget) for budget in BUDGETS):  # a new budget replaces the old, in whatever unit
            values |= dict.fromkeys(BUDGETS)
        values |= change
    return build(TranslationSettings, values)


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
    automatic["schedule"] = settings.decay
    automatic["average"] = 0.0 if settings.budgeted else 0.1  # a rate that falls to zero has the same effect
    automatic["sampled_pieces"] = 2048 if on_cpu else 0
    unset = {key: value for key, value in automatic.items() if getattr(settings, key) is None}
    settings = dataclasses.replace(settings, **unset)
    if "dropout" in unset:  # it pays only once the model sees the same pairs many times
        passes = affordable_tokens(settings, tokens, on_cpu) / tokens
        useful = 0.1 if passes < 8 else 0.2 if passes < 16 else 0.3
        settings = dataclasses.replace(settings, dropout=min(unset["dropout"], useful))
    return settings


def affordable_tokens(settings: TranslationSettings, corpus_tokens: int, on_cpu: bool) -> float:
    """Roughly how many target tokens the budget buys. From the settings alone, so that it is the same every time."""
    weights = 14 * settings.d_model**2 * (settings.encoder_layers + settings.decoder_layers)
    tokens_a_second = min(1e11 / weights, 4e4) if on_cpu else min(4e12 / weights, 5e5)
    prices = (60 * tokens_a_second, corpus_tokens, (settings.batch_tokens or 0) * settings.accumulate)
    budgets = (getattr(settings, budget) for budget in BUDGETS)
    return min((budget * price for budget, price in zip(budgets, prices, strict=True) if budget), default=float("inf"))
