"""The few target pieces that a sentence's translation is likely to need, so that a step scores only those."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from nmt.folder import damaged, read_tensors, write_tensors
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS, Subwords
from nmt.translation.training.lexicon import best_translations

SHORTLIST = "shortlist.safetensors"


@dataclass(frozen=True, eq=False)
class Shortlist:
    common: np.ndarray  # the target pieces that every sentence may use; EOS is the first
    linked: Sequences  # for each source piece, the other target pieces that it brings in

    @classmethod
    def everything(cls, source_size: int, target_size: int) -> Self:
        return cls(np.arange(EOS, target_size), Sequences(np.zeros(0, np.int32), np.zeros(source_size, np.int32)))

    @classmethod
    def learn(
        cls, pairs: tuple[Sequences, Sequences], source: Subwords, target: Subwords, common: int, each: int
    ) -> Self:
        """`common` pieces, EOS and the most frequent. For a source piece, its likeliest `each` others, and itself."""
        counts = pairs[1].counts(len(target))
        frequent = np.argsort(-counts[EOS + 1 :], kind="stable")[: common - 1] + EOS + 1
        rare = np.setdiff1d(np.arange(EOS + 1, len(target)), frequent)

        of_source, of_target, _ = best_translations(*pairs, rare[counts[rare] > 0], each)
        links = set(zip(of_source.tolist(), of_target.tolist(), strict=True))
        spelt = dict(zip(target.pieces(rare), rare.tolist(), strict=True))  # names and numbers are copied
        links |= {(id_, spelt[piece]) for id_, piece in enumerate(source.pieces(range(len(source)))) if piece in spelt}
        table = np.array(sorted(links), np.int32).reshape(-1, 2)
        return cls(np.append(EOS, frequent), Sequences(table[:, 1], np.bincount(table[:, 0], minlength=len(source))))

    def of(self, sentences: Sequences) -> Sequences:
        """For each sentence, the pieces that it may use besides the common ones."""
        brought = self.linked.take(sentences.ids)
        keys = np.sort(sentences.owners().repeat(brought.lengths) << 32 | brought.ids)
        keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
        return Sequences(keys & 0xFFFFFFFF, np.bincount(keys >> 32, minlength=len(sentences)))

    def save(self, path: Path) -> None:
        arrays = {"common": self.common, "linked": self.linked.ids, "lengths": self.linked.lengths}
        narrow = {name: array.astype(np.min_scalar_type(array.max(initial=0))) for name, array in arrays.items()}
        write_tensors(path, {name: torch.from_numpy(array) for name, array in narrow.items()}, {})

    @classmethod
    def load(cls, path: Path, source_size: int, target_size: int) -> Self:
        """The kernels take these numbers for addresses, so every one of them is checked."""
        tensors, _ = read_tensors(path)
        if set(tensors) != {"common", "linked", "lengths"} or any(tensor.dim() != 1 for tensor in tensors.values()):
            raise damaged(path, "it is no shortlist")
        common, linked, lengths = (tensors[name].int().numpy() for name in ("common", "linked", "lengths"))
        pieces = np.concatenate([common[1:], linked])
        if not (
            len(common) > 1
            and common[0] == EOS
            and EOS < pieces.min() <= pieces.max() < target_size
            and (len(lengths), lengths.sum()) == (source_size, len(linked))
            and lengths.min() >= 0
        ):
            raise damaged(path, "it does not fit the subword models")
        return cls(common, Sequences(linked, lengths))
