"""Several models in one search, each on its own backend."""

from collections.abc import Sequence
from typing import cast

from nmt.decoding.ensemble import EnsembleDecoder
from nmt.decoding.search import Scorer
from nmt.translation.backends.base import Backend


class Together(Backend):
    def __init__(self, members: Sequence[Backend]) -> None:
        self.members = members
        self.uses_torch = any(member.uses_torch for member in members)
        super().__init__(min(member.tokens for member in members), min(member.rows for member in members))

    def new_decoder(self) -> EnsembleDecoder:
        return EnsembleDecoder([cast(Scorer, member.new_decoder()) for member in self.members])
