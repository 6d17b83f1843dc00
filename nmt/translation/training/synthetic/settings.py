"""The settings of a run with --monolingual or --teacher."""

from dataclasses import dataclass

from nmt.config import setting
from nmt.translation.model.options import MAX_BEAM


@dataclass(frozen=True, kw_only=True)
class SyntheticSettings:
    synthetic_share: float = setting(
        0.4, "With --monolingual or --teacher: the most of --minutes that goes to making pairs.", minimum=0.01, below=1
    )
    teacher_beam: int | None = setting(
        None,
        "The beam for synthetic pairs. auto: the model's own, or 1 if time is short.",
        minimum=1,
        below=MAX_BEAM + 1,
    )
    keep_real: bool = setting(True, "Train on the real pairs as well as the synthetic ones.")
