"""The settings of a character language model and of its training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nmt.config import setting
from nmt.training.presets import Presets, filled
from nmt.training.settings import TrainingSettings


@dataclass(frozen=True, kw_only=True)
class LMSettings(TrainingSettings):
    letters_only: bool = setting(False, "Make each run of characters outside A-Z and a-z one space, and lower-case.")
    encoding: str = setting("utf-8", "Encoding of files that have no byte-order mark.")
    test_size: int | None = setting(None, "Final characters kept for testing. auto: 100,000, or a tenth.", minimum=1)

    architecture: Literal["rnn", "gru", "lstm", "ngram-sequence", "ngram-bag", "transformer"] = setting(
        "lstm", "The kind of model that is trained."
    )
    hidden: int = setting(256, "Hidden units in each layer.", minimum=1, below=16385)
    embedding: int = setting(64, "Length of a character's vector, in recurrent models.", minimum=1, below=16385)
    layers: int = setting(1, "Recurrent layers, or Transformer blocks.", minimum=1, below=257)
    heads: int = setting(4, "Attention heads in each Transformer block.", minimum=1, below=257)
    ngram: int = setting(5, "Characters that the n-gram models see.", minimum=1, below=257)
    window: int = setting(
        64, "Characters in a row of a batch, and the most that a Transformer sees.", minimum=2, below=4097
    )
    dropout: float | None = setting(None, "On each layer's output. auto: by the passes that the budget buys.", below=1)


PRESETS = Presets(LMSettings, Path(__file__).with_name("presets"), "lstm2")


def fitted(settings: LMSettings, characters: int) -> LMSettings:
    """Fill in the settings that were left at auto, for a training set of so many characters."""
    settings = filled(settings, {"batch_tokens": 2048, "warmup_steps": 30} | settings.automatic)
    passes = affordable_characters(settings, characters) / characters  # dropout pays only on text that comes again
    return filled(settings, {"dropout": 0.0 if passes < 2 else 0.1 if passes < 6 else 0.25})


def affordable_characters(settings: LMSettings, characters: int) -> float:
    return settings.affordable_tokens(characters, 1e10 / (settings.layers * max(settings.hidden, 128) ** 2))
