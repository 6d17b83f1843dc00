"""From text to a model's ids and back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nmt.folder import member
from nmt.text.subwords import Subwords

SOURCE_SUBWORDS, TARGET_SUBWORDS = "source.spm", "target.spm"


@dataclass(frozen=True)
class Tokenizer:
    source: Subwords
    target: Subwords

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Subwords.load(member(folder, SOURCE_SUBWORDS)), Subwords.load(member(folder, TARGET_SUBWORDS)))

    def save(self, folder: Path) -> None:
        self.source.save(folder / SOURCE_SUBWORDS)
        self.target.save(folder / TARGET_SUBWORDS)
