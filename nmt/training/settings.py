"""The settings that every task shares."""

import math
from dataclasses import dataclass
from typing import Literal

from nmt.config import setting

BUDGETS = ("minutes", "epochs", "steps")


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    minutes: float | None = setting(None, "Budget: wall-clock time.", minimum=0.001)
    epochs: float | None = setting(None, "Budget: passes over the training data.", minimum=0.001)
    steps: int | None = setting(None, "Budget: updates. The first budget to run out ends training.", minimum=1)
    patience: int = setting(8, "With no budget: stop after this many validations without a better one.", minimum=1)
    validate_every: int | None = setting(None, "Steps between validations. auto: 20 or more a run.", minimum=1)
    validations: int = setting(20, "In a run with a budget, unless validate_every is set.", minimum=1)

    optimizer: Literal["adam", "sgd", "rmsprop", "muon"] = setting(
        "adam", "sgd has momentum 0.9. muon updates the hidden matrices and leaves the rest to Adam."
    )
    learning_rate: float = setting(1e-3, "The rate at the end of the warm-up.", minimum=1e-12)
    schedule: Literal["linear", "inverse_sqrt", "constant"] | None = setting(
        None, "The rate after the warm-up. auto: linear, to zero, under a budget, and otherwise inverse_sqrt."
    )
    warmup_steps: int | None = setting(None, "Length of the warm-up, at most 30% of a budget. auto: by corpus size.")
    weight_decay: float = setting(0.0, "Decay of the matrices, times the rate, at each step.")
    table_rate: float = setting(1.0, "The embeddings' learning rate, as a multiple of the others'.", minimum=1e-6)
    table_epsilon: float = setting(
        1e-8, "The optimizer's epsilon for embeddings. A larger one gives rare rows smaller steps.", minimum=1e-12
    )
    clip_norm: float = setting(1.0, "Longer gradients are scaled down to this norm. 0: never.")
    average: float | None = setting(
        None, "Validate and keep a moving average over this share of the steps. auto: 0.1 with no budget.", below=1
    )
    batch_tokens: int | None = setting(None, "Tokens a batch, padding included. auto: by corpus size.", minimum=1)
    accumulate: int = setting(1, "Batches an update, on each process.", minimum=1)

    seed: int = setting(1, "Seed of the weights, the dropout and the batch order.", below=2**32)
    device: Literal["cuda", "mps", "cpu"] | None = setting(None, "auto: the first of cuda, mps and cpu that is there.")
    precision: Literal["bf16", "fp32"] | None = setting(None, "auto: bf16 where the hardware has it.")
    int8: bool = setting(True, "On an x86 CPU, a wide layer's matrix products use 8-bit integers.")

    @property
    def budgeted(self) -> bool:
        return bool(self.minutes or self.epochs or self.steps)

    def affordable_tokens(self, corpus_tokens: int, tokens_a_second: float) -> float:
        """Roughly how many the budget buys. No clock is read, so what follows from this is the same every time."""
        prices = (60 * tokens_a_second, corpus_tokens, (self.batch_tokens or 0) * self.accumulate)
        budgets = zip((getattr(self, name) for name in BUDGETS), prices, strict=True)
        return min((budget * price for budget, price in budgets if budget), default=math.inf)

    @property
    def automatic(self) -> dict[str, object]:
        """What `auto` means for the settings that follow from the budget alone."""
        # A rate that falls to zero has the effect of an average.
        return {"schedule": self.decay, "average": 0.0 if self.budgeted else 0.1}

    @property
    def decay(self) -> str:
        return self.schedule or ("linear" if self.budgeted else "inverse_sqrt")
