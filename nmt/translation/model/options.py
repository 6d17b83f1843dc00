"""How to search for a translation."""

from dataclasses import dataclass

from nmt.config import setting

MAX_BEAM = 100
MAX_LENGTH_PENALTY = 10


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    beam: int = setting(4, "Hypotheses kept for a sentence.", minimum=1, below=MAX_BEAM + 1)
    length_penalty: float = setting(
        1.0, "The power of the length by which a score is divided.", below=MAX_LENGTH_PENALTY
    )
