"""Which target pieces translate which source pieces, from counts alone."""

import numpy as np

from nmt.text.sequences import Sequences
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.spec import Spec
from nmt.translation.model.tokenizer import Tokenizer

MOST_EXAMPLES = 100  # of one target piece
PIECES_AT_ONCE = 500
ROUNDS = 3
FAINTEST = 0.05  # of an even share of a source piece's probability, below which a link is noise


def learn_shortlist(
    pairs: tuple[Sequences, Sequences], spec: Spec, tokenizer: Tokenizer, common: int, each: int
) -> Shortlist:
    """`common` pieces, EOS and the most frequent. For a source piece, its likeliest `each` others, and itself."""
    counts = pairs[1].counts(spec.target_size)
    ordinary = Shortlist.everything(spec).common[1:]
    frequent = ordinary[np.argsort(-counts[ordinary], kind="stable")[: common - 1]]
    rare = np.setdiff1d(ordinary, frequent)

    of_source, of_target, _ = best_translations(*pairs, rare[counts[rare] > 0], each)
    spelt = dict(zip(tokenizer.target.pieces(rare), rare.tolist(), strict=True))  # names and numbers are copied
    source_pieces = tokenizer.source.pieces(range(spec.source_size))
    copies = [(id_, spelt[piece]) for id_, piece in enumerate(source_pieces) if piece in spelt]
    links = np.array([*zip(of_source.tolist(), of_target.tolist(), strict=True), *copies], np.int32).reshape(-1, 2)
    return Shortlist.from_links(np.append(spec.eos_id, frequent), links, spec.source_size)


def best_translations(sources: Sequences, targets: Sequences, pieces: np.ndarray, each: int) -> list[np.ndarray]:
    """For each source piece its likeliest `each` of the target `pieces`: source, target, P(target | source)."""
    of_source, _, probability = table = _translation_table(sources, targets, pieces, each)
    order = np.lexsort((-probability, of_source))
    order = order[_ranks(of_source[order]) < each]
    return [column[order] for column in table]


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
        place = opposite.owners()  # from here on, an entry for each place and each source piece opposite it
        keys, link = np.unique(opposite.ids.astype(np.int64) << 32 | targets.ids[chunk][place], return_inverse=True)
        of_source, of_target, probability = keys >> 32, keys & 0xFFFFFFFF, np.ones(len(keys))
        for _ in range(ROUNDS):
            share = probability[link] / np.bincount(place, probability[link])[place]
            probability = np.bincount(link, share) * stands_for[of_target] / source_counts[of_source]
        found.append([column[probability * each > FAINTEST] for column in (of_source, of_target, probability)])
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Sorted 4 4 4 7 9 9 to 0 1 2 0 0 1."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
