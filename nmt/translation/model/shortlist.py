"""The few target pieces that a sentence's translation is likely to need, so that a step scores only those."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from nmt.folder import damaged, read_tensors, write_tensors
from nmt.text.sequences import Sequences
from nmt.translation.model.spec import Spec

SHORTLIST = "shortlist.safetensors"


@dataclass(frozen=True, eq=False)
class Shortlist:
    common: np.ndarray  # the target pieces that every sentence may use; EOS is the first
    linked: Sequences  # for each source piece, the other target pieces that it brings in

    @classmethod
    def everything(cls, spec: Spec) -> Self:
        ordinary = np.delete(np.arange(spec.target_size), list(set(spec.specials)))
        return cls._unlinked(np.append(spec.eos_id, ordinary), spec)

    @classmethod
    def nothing(cls, spec: Spec) -> Self:
        return cls._unlinked(np.array([spec.eos_id]), spec)

    @classmethod
    def _unlinked(cls, common: np.ndarray, spec: Spec) -> Self:
        return cls(common, Sequences(np.zeros(0, np.int32), np.zeros(spec.source_size, np.int64)))

    @classmethod
    def from_links(cls, common: np.ndarray, links: np.ndarray, source_size: int) -> Self:
        """`links` [count, 2] are source and target pieces. Repeats, and links to common pieces, are dropped."""
        sources, targets = np.unique(links[~np.isin(links[:, 1], common)], axis=0).T
        return cls(common, Sequences(targets.astype(np.int32), np.bincount(sources, minlength=source_size)))

    @property
    def links(self) -> np.ndarray:
        return np.stack([self.linked.owners(), self.linked.ids], axis=1)

    def joined(self, other: "Shortlist") -> "Shortlist":
        """It allows whatever either allows."""
        common = np.concatenate([self.common, np.setdiff1d(other.common, self.common)])
        return Shortlist.from_links(common, np.concatenate([self.links, other.links]), len(self.linked))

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
    def load(cls, path: Path, spec: Spec) -> Self:
        """The kernels take these numbers for addresses, so every one of them is checked."""
        tensors, _ = read_tensors(path)
        if set(tensors) != {"common", "linked", "lengths"} or any(tensor.dim() != 1 for tensor in tensors.values()):
            raise damaged(path, "it is no shortlist")
        common, linked, lengths = (tensors[name].int().numpy() for name in ("common", "linked", "lengths"))
        pieces = np.concatenate([common[1:], linked])
        if not (
            len(common) > 1
            and common[0] == spec.eos_id
            and 0 <= pieces.min() <= pieces.max() < spec.target_size
            and not np.isin(pieces, spec.specials).any()
            and (len(lengths), lengths.sum()) == (spec.source_size, len(linked))
            and lengths.min() >= 0
        ):
            raise damaged(path, "it does not fit the subword models")
        return cls(common, Sequences(linked, lengths))
