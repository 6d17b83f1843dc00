"""Subword sampling: other ways to spell the same text, by undoing some of BPE's merges.

The parts of a word then get trained too, and those are what an unknown word is made of.
"""

import numpy as np

from nmt.layers.positions import MAX_POSITIONS
from nmt.text.sequences import Sequences

MOST_SPELLINGS = 16
MOST_PIECES = 50_000_000  # in all spellings of one side; a larger corpus is seen too few times to need many
LONGEST = MAX_POSITIONS // 17  # a piece has up to 16 characters, so a longer sentence might outgrow the positions
AGAIN = 0.5  # a half is split with this much of its own probability


def spellings_for(corpus: Sequences) -> int:
    return int(np.clip(MOST_PIECES // len(corpus.ids), 1, MOST_SPELLINGS))


def respelt(corpus: Sequences, pieces: list[str], half_at: float, times: int, random: np.random.Generator) -> Sequences:
    """The corpus so many times over. A piece that it has n times is split with probability half_at / (half_at + n)."""
    halves = _halves(pieces)  # [vocabulary, 2]
    chances = half_at / (half_at + corpus.counts(len(pieces))) * (halves[:, 0] >= 0)
    copies = []
    for _ in range(times):
        ids, owners = corpus.ids.astype(np.int32), corpus.owners()
        splits = random.random(len(ids)) < chances[ids] * (corpus.lengths <= LONGEST)[owners]
        while splits.any():
            is_half, parts = splits.repeat(1 + splits), halves[ids[splits]].ravel()
            ids, owners = ids.repeat(1 + splits), owners.repeat(1 + splits)
            ids[is_half] = parts
            splits = is_half & (random.random(len(ids)) < AGAIN * chances[ids])
        copies.append(Sequences(ids, np.bincount(owners, minlength=len(corpus))))
    return Sequences.joined(copies)


def _halves(pieces: list[str]) -> np.ndarray:
    """The two pieces that each was merged from, or -1. BPE numbers its pieces in the order of their merges."""
    ids = {piece: number for number, piece in enumerate(pieces)}

    def rank(piece: str) -> int:
        return ids[piece] if len(piece) > 1 else 0

    halves = np.full((len(pieces), 2), -1, np.int32)
    for number, piece in enumerate(pieces):
        cuts = [(piece[:cut], piece[cut:]) for cut in range(1, len(piece))]
        cuts = [cut for cut in cuts if all(half in ids and rank(half) < number for half in cut)]
        if cuts:
            halves[number] = [ids[half] for half in min(cuts, key=lambda cut: max(map(rank, cut)))]
    return halves
