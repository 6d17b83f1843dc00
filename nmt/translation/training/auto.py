"""The preset `auto`: a model's size follows from how many tokens it can be trained on, and its noise from how often
it will see the same ones."""

import logging
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, Self

from nmt.config import as_text
from nmt.text.languages import length_in_letters
from nmt.translation.training.settings import CONSISTENCY, TranslationSettings, affordable_tokens
from nmt.translation.training.speed import block_weights

log = logging.getLogger(__name__)

AUTO = "auto"
LETTERS_A_PIECE = 4.0
LINES_FOR_THE_ALPHABET = 50_000
PLAINLY_LARGER = 4  # times the weights


class Size(NamedTuple):
    pairs: int
    tokens: int  # of the targets
    alphabet: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Before there are subwords."""
        count, size, characters = 0, 0, set[str]()
        for count, (source, target) in enumerate(pairs, 1):
            size += length_in_letters(target)
            if count <= LINES_FOR_THE_ALPHABET:
                characters.update(source, target)
        return cls(max(count, 1), int(size / LETTERS_A_PIECE) + max(count, 1), len(characters))


class Rung(NamedTuple):
    d_model: int
    heads: int
    d_ff: int
    encoder_layers: int
    decoder_layers: int
    learning_rate: float
    fewest_tokens: float  # that it must be trained on to beat the rung below
    fewest_pairs: int

    @property
    def settings(self) -> dict[str, Any]:
        heads = dict.fromkeys(["encoder_heads", "decoder_heads", "cross_heads"], self.heads)
        own = ["d_model", "d_ff", "encoder_layers", "decoder_layers", "learning_rate"]
        return {name: getattr(self, name) for name in own} | heads | {"d_k": self.d_model // self.heads}


LADDER = [
    Rung(128, 4, 512, 3, 2, 0.008, 0, 0),
    Rung(192, 6, 512, 4, 2, 0.007, 8e6, 10_000),
    Rung(256, 4, 512, 4, 3, 0.006, 16e6, 20_000),
    Rung(384, 6, 1536, 6, 3, 0.004, 100e6, 150_000),
    Rung(512, 8, 2048, 6, 6, 0.003, 600e6, 1_000_000),
]
# For fewer than so many pairs, the pieces besides single characters.
VOCABULARIES = [(10_000, 3000), (100_000, 6000), (400_000, 10_000), (2_000_000, 16_000), (math.inf, 32_000)]
# For fewer than so many epochs at one pass each.
NOISE: list[tuple[float, dict[str, float]]] = [
    (3, {"dropout": 0.0}),
    (8, {"dropout": 0.05}),
    (18, {"dropout": 0.1}),
    (26, {"dropout": 0.15, "token_dropout": 0.03}),
    (100, {"dropout": 0.2, "consistency": CONSISTENCY}),
    (math.inf, {"dropout": 0.25, "consistency": CONSISTENCY, "token_dropout": 0.05, "subword_sampling": 5.0}),
]
STEPS = 1800  # that a run should have at least; with more tokens, steps and batches grow alike
BATCH_TOKENS = 2048
DECAYS = 3.0  # the rate, times the weight decay, times the steps: how often the weights are renewed


def chosen(asked: TranslationSettings, size: Size, power: float) -> TranslationSettings:
    """`asked` gives the budget. With none, it is as many epochs as such a corpus can use."""
    if not asked.budgeted:
        asked = replace(asked, epochs=min(max(round(30 * math.sqrt(30_000 / size.pairs)), 8), 80))
    settings = replace(asked, batch_tokens=asked.batch_tokens or BATCH_TOKENS, consistency=0.0)
    settings = replace(settings, **_rung(settings, size, power).settings)

    one_pass_tokens = affordable_tokens(settings, size.tokens, power)
    epochs = one_pass_tokens / size.tokens * (1 if asked.minutes else 1.5)  # a second pass then costs no epochs
    settings = replace(settings, **next(noise for most, noise in NOISE if epochs < most))  # type: ignore[arg-type]

    tokens = affordable_tokens(settings, size.tokens, power)
    batch = asked.batch_tokens or (BATCH_TOKENS if asked.steps else _batch_tokens(tokens))
    decay = DECAYS / (settings.learning_rate * max(asked.steps or tokens / batch, STEPS / 2))
    pieces = next(pieces for most, pieces in VOCABULARIES if size.pairs < most)
    vocab_size = pieces + round(size.alphabet, -3)
    return replace(settings, batch_tokens=batch, weight_decay=float(f"{decay:.2g}"), vocab_size=vocab_size)


def describe(settings: TranslationSettings, size: Size) -> str:
    names = ["vocab_size", "batch_tokens", "learning_rate", "weight_decay", "dropout"]
    names += [
        name for name in ("consistency", "token_dropout", "subword_sampling", "epochs") if getattr(settings, name)
    ]
    return (
        f"For {size.pairs:,} pairs on this machine, auto picked {settings.encoder_layers}+{settings.decoder_layers} "
        f"blocks of width {settings.d_model}, with "
        + ", ".join(f"{name}={as_text(getattr(settings, name))}" for name in names)
    )


def advise(settings: TranslationSettings, size: Size, power: float) -> None:
    if not settings.minutes:
        return
    fitting = replace(settings, **_rung(settings, size, power).settings)
    if block_weights(settings) > PLAINLY_LARGER * block_weights(fitting):
        epochs = affordable_tokens(settings, size.tokens, power) / size.tokens
        log.info(
            f"A model of this size gets about {epochs:.2g} epochs in {settings.minutes:g} minutes here. "
            "With --preset auto, a smaller one would translate better."
        )


def _rung(settings: TranslationSettings, size: Size, power: float) -> Rung:
    def suits(rung: Rung) -> bool:
        tokens = affordable_tokens(replace(settings, consistency=0.0, **rung.settings), size.tokens, power)
        return tokens >= rung.fewest_tokens and size.pairs >= rung.fewest_pairs

    return [rung for rung in LADDER if suits(rung)][-1]


def _batch_tokens(tokens: float) -> int:
    wanted = math.sqrt(BATCH_TOKENS * tokens / STEPS)
    return min(max(512 * round(wanted / 512), 1024), 16_384)
