"""The few target pieces that a sentence's translation is likely to need, so that a step scores only those."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from nmt.folder import damaged, read_tensors, write_tensors
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS, Subwords

SHORTLIST = "shortlist.safetensors"

MOST_EXAMPLES = 100  # of one target piece
PIECES_AT_ONCE = 500
ROUNDS = 3
FAINTEST = 0.05  # of an even share of a source piece's probability, below which a link is noise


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

        of_source, of_target, probability = _translation_table(*pairs, rare[counts[rare] > 0], each)
        order = np.lexsort((-probability, of_source))
        order = order[_ranks(of_source[order]) < each]
        links = set(zip(of_source[order].tolist(), of_target[order].tolist(), strict=True))
        spelt = dict(zip(target.pieces(rare), rare.tolist(), strict=True))  # names and numbers are copied
        links |= {(id_, spelt[piece]) for id_, piece in enumerate(source.pieces(range(len(source)))) if piece in spelt}
        table = np.array(sorted(links), np.int32).reshape(-1, 2)
        return cls(np.append(EOS, frequent), Sequences(table[:, 1], np.bincount(table[:, 0], minlength=len(source))))

    def of(self, sentences: Sequences) -> Sequences:
        """For each sentence, the pieces that it may use besides the common ones."""
        brought = self.linked.take(sentences.ids)
        keys = np.sort(_owners(sentences).repeat(brought.lengths) << 32 | brought.ids)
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


def _translation_table(sources: Sequences, targets: Sequences, pieces: np.ndarray, each: int) -> list[np.ndarray]:
    """IBM model 1 (Brown et al., 1993) for these target `pieces`: source piece, target piece, P(target | source).

    A probability is an expected count over the source piece's own count. So no target piece depends on another, and a
    few can be done at a time, each from a sample of its places in the corpus.
    """
    source_counts, target_counts = np.bincount(sources.ids), np.bincount(targets.ids)
    places = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(targets.ids, pieces)))
    places = places[np.argsort(targets.ids[places], kind="stable")]
    places = places[_ranks(targets.ids[places]) < MOST_EXAMPLES]
    stands_for = np.maximum(target_counts / MOST_EXAMPLES, 1)

    found = []
    for chunk in np.split(places, np.searchsorted(targets.ids[places], pieces[PIECES_AT_ONCE::PIECES_AT_ONCE])):
        opposite = sources.take(np.searchsorted(targets.starts, chunk, side="right") - 1)
        place = _owners(opposite)  # from here on, an entry for each place and each source piece opposite it
        keys, link = np.unique(opposite.ids.astype(np.int64) << 32 | targets.ids[chunk][place], return_inverse=True)
        of_source, of_target, probability = keys >> 32, keys & 0xFFFFFFFF, np.ones(len(keys))
        for _ in range(ROUNDS):
            share = probability[link] / np.bincount(place, probability[link])[place]
            probability = np.bincount(link, share) * stands_for[of_target] / source_counts[of_source]
        found.append([column[probability * each > FAINTEST] for column in (of_source, of_target, probability)])
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _owners(sequences: Sequences) -> np.ndarray:
    """For each piece, the number of its sequence."""
    return np.arange(len(sequences)).repeat(sequences.lengths)


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Sorted 4 4 4 7 9 9 to 0 1 2 0 0 1."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
