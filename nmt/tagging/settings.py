"""The settings of a tagger and of its training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nmt.config import setting
from nmt.training.presets import Presets, filled
from nmt.training.settings import TrainingSettings

WORDS_A_SECOND = 40_000  # of training, roughly


@dataclass(frozen=True, kw_only=True)
class TaggerSettings(TrainingSettings):
    column: Literal["upos", "xpos"] = setting("upos", "The column of CoNLL-U files that holds the tags.")
    encoding: str = setting("utf-8", "Encoding of files that have no byte-order mark.")
    train_words: int | None = setting(None, "Train on a sample of about this many words. auto: all.", minimum=1)

    embedding: int = setting(100, "Width of a word's own vector.", minimum=1, below=4097)
    min_frequency: int = setting(2, "Rarer words share the unknown word's vector.", minimum=1)
    lowercase: bool = setting(False, "Words that differ in case alone share a vector.")
    characters: Literal["none", "lstm", "cnn"] = setting("none", "The network that reads a word's characters.")
    character_hidden: int = setting(64, "Half the width of what that network gives.", minimum=1, below=2049)
    ngrams: int = setting(0, "Character n-grams and word shapes that get a vector, commonest first.", below=10**6)
    bert: str = setting("", "A pretrained encoder's name or folder. Its frozen states join the words' vectors.")
    vectors: str = setting("", "A text file of word vectors. Frozen, they join the words' own.")

    cell: Literal["rnn", "gru", "lstm"] = setting("lstm", "The recurrent layer that reads the sentence.")
    bidirectional: bool = setting(True, "Read the sentence in both directions.")
    hidden: int = setting(128, "Width of one direction's state.", minimum=1, below=4097)
    layers: int = setting(2, "Recurrent layers.", minimum=1, below=17)
    residual: bool = setting(False, "Each layer's input goes round it too.")
    networks: int | None = setting(
        1, "Networks that train side by side and vote. auto: 5 up to 8,000 words, 1 above 20,000.", minimum=1, below=33
    )

    dropout: float = setting(0.25, "On the words' vectors and on each layer's states.", below=1)
    word_dropout: float = setting(0.0, "Share of words that training shows as the unknown word.", below=1)
    ngram_dropout: float = setting(0.0, "Share of n-grams that training leaves out.", below=1)
    masking: float | None = setting(
        0.0, "Share of words that training hides whole. auto: 0.2 if the budget buys about 10 epochs.", below=1
    )
    source_masking: float = setting(
        0.0, "Share of words whose pretrained vector training hides, and share whose learnt vectors it does.", below=1
    )
    label_smoothing: float = setting(0.0, "Share of each tag's probability spread over all tags.", below=1)
    adversarial: float | None = setting(
        0.0, "Train on vectors moved by this share of their length, for the worse. auto: 0.04 below 100,000 words."
    )
    batch_sentences: int | None = setting(None, "Sentences a batch. auto: as many as batch_tokens holds.", minimum=1)
    raw_text: str = setting("", "A file of tokenised text to pretrain on, beside the training sentences.")
    pretrain_epochs: float | None = setting(None, "Passes as a language model first. auto: 3 with raw_text, else 0.")


PRESETS = Presets(TaggerSettings, Path(__file__).with_name("presets"), "default")


def fitted(settings: TaggerSettings, words: int) -> TaggerSettings:
    """Fill in the settings that were left to follow from the training set's size and the budget."""
    settings = filled(settings, {"batch_tokens": 512 if words < 20_000 else 1024 if words < 100_000 else 2048})
    automatic = {
        "masking": 0.2 if settings.affordable_tokens(words, WORDS_A_SECOND) >= 10 * words else 0.0,  # it pays late
        "adversarial": 0.04 if words < 100_000 else 0.0,  # it halves the speed, which a large set cannot spare
        "networks": max(1, min(5, 40_000 // words)),  # the less data, the more a network owes to chance
        "warmup_steps": 30,
        "pretrain_epochs": 3.0 if settings.raw_text else 0.0,
    }
    return filled(settings, automatic | settings.automatic)
