"""Several models as one engine. The first gives the default search, the alignments and the conventions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from nmt.errors import UserError
from nmt.text.languages import english_name, same_language
from nmt.translation.backends.ensemble import Together
from nmt.translation.inference.engine import Engine
from nmt.translation.model.package import Package
from nmt.translation.model.tokenizer import all_pieces

_SAME_PIECES = "Train them on the same corpus with the same vocabulary settings, or fine-tune them from one model."


class Ensemble(Engine):
    def __init__(self, members: Sequence[Engine]) -> None:
        self.members = members
        package = replace(members[0].package, max_pieces=min(member.package.max_pieces for member in members))
        super().__init__(package, members[0].hardware, Together([member.scoring_backend for member in members]))
        self.aligner = members[0].aligner

    def predicted(self, source: Tensor, target: Tensor) -> Tensor:
        total = self.members[0].predicted(source, target)
        for member in self.members[1:]:
            total = torch.logaddexp(total, member.predicted(source, target))
        return total - math.log(len(self.members))


def load_engine(
    models: Sequence[Path | str],
    exact: bool = False,
    threads: int | None = None,
    device: str | None = None,
    source: str | None = None,
    target: str | None = None,
) -> Engine:
    """Of one model, or of several that fit together."""
    members = [Engine.load(models[0], exact, threads, device, source, target)]
    for model in models[1:]:
        members.append(Engine.load(model, exact, threads, device, source, target))
        if misfit := _misfit(members[0].package, members[-1].package):
            raise UserError(f"{models[0]} and {model} cannot be an ensemble: {misfit}")
    return Ensemble(members) if len(members) > 1 else members[0]


def _misfit(one: Package, other: Package) -> str | None:
    """The cause and the remedy, unless both read and write the same ids."""
    if not (same_language(one.source, other.source) and same_language(one.target, other.target)):
        first, second = (f"{english_name(each.source)} to {english_name(each.target)}" for each in (one, other))
        return f"one translates {first}, and the other {second}. Name models of one language pair."
    if all_pieces(one.tokenizer.target) != all_pieces(other.tokenizer.target):
        return f"they write different pieces. {_SAME_PIECES}"
    if all_pieces(one.tokenizer.source) != all_pieces(other.tokenizer.source):
        return f"they read different pieces. {_SAME_PIECES}"
    if (one.spec.specials, one.prefixes) != (other.spec.specials, other.prefixes):
        return "they start or end a sentence with different pieces. Name models of one family."
    return None
