"""Where each head puts its weight, and the role that this suggests."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from nmt.analysis.attention import END, START, WORD_START, AttentionMap

PATTERNS = {
    "previous": "previous piece",
    "next": "next piece",
    "itself": "itself",
    "start": "sentence start",
    "end": "sentence end",
    "punctuation": "punctuation",
    "same_word": "same word",
    "rare": "rare words",
    "diagonal": "diagonal",
    "prefix": "language prefix",
}
BROAD = "broad"
ROLE_SHARE, ROLE_LIFT = 0.5, 2.0  # a role takes half of the weight, and twice what even attention would give it
BROAD_ENTROPY = 0.85  # as a share of even attention's entropy
NEAR_DIAGONAL = 1.5  # pieces
RARE = 1e-4  # a word is rare if it is at most this share of the text, or occurs once

IsRare = Callable[[str], bool]


@dataclass(frozen=True)
class Pieces:
    """What each piece of a sentence is. All are [pieces]."""

    word: np.ndarray  # the number of the word that it belongs to
    punctuation: np.ndarray
    rare: np.ndarray


class Words(NamedTuple):
    numbers: list[int]  # of each piece's word
    texts: list[str]


def rare_among(sentences: Iterable[list[str]]) -> IsRare:
    counts = Counter(word for pieces in sentences for word in _words(pieces).texts)
    most = max(1.0, RARE * counts.total())
    return lambda word: counts[word] <= most and any(map(str.isalpha, word)) and word not in (START, END)


def profile(
    maps: Iterable[AttentionMap], rare_source: IsRare, rare_target: IsRare, prefixes: tuple[int, int] = (0, 0)
) -> list[dict[str, Any]]:
    """A row for each head. Every figure is a mean over queries, and "even" is what uniform attention would score.

    `prefixes` counts the pieces that name the languages, before each source and before each target.
    """
    sums: dict[tuple[str, str], np.ndarray] = {}  # (kind, figure) -> [layers, heads + 1]; the extra head is even
    counts: Counter[tuple[str, str]] = Counter()
    for attention in maps:
        for kind, weights in attention.weights.items():
            _, key_pieces = attention.axes(kind)
            keys = _describe(key_pieces, rare_target if kind == "decoder" else rare_source)
            for figure, values in _figures(kind, weights, keys, prefixes).items():
                sums[kind, figure] = sums.get((kind, figure), 0) + values.sum(-1, dtype=np.float64)
                counts[kind, figure] += values.shape[-1]

    means: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for (kind, figure), count in counts.items():
        if count:
            means[kind][figure] = sums[kind, figure] / count
    rows = []
    for kind, figures in means.items():
        for layer, head in np.ndindex(figures["entropy"][:, :-1].shape):
            own = {name: float(mean[layer, head]) for name, mean in figures.items()}
            even = {name: float(mean[layer, -1]) for name, mean in figures.items()}
            rows.append({"kind": kind, "layer": layer + 1, "head": head + 1, **role(own, even), **own, "even": even})
    return rows


def role(own: dict[str, float], even: dict[str, float]) -> dict[str, str | None]:
    """The pattern that a head leans to most, and its role if one clearly holds."""
    patterns = [name for name in PATTERNS if name in own]
    clear = [name for name in patterns if own[name] >= max(ROLE_SHARE, ROLE_LIFT * even[name])]
    leaning = max(clear or patterns, key=lambda name: own[name] - even[name])
    broad = BROAD if own["entropy"] >= BROAD_ENTROPY * even["entropy"] else None
    return {"role": leaning if clear else broad, "leaning": leaning}


def _figures(kind: str, weights: np.ndarray, keys: Pieces, prefixes: tuple[int, int]) -> dict[str, np.ndarray]:
    """Each figure as [layers, heads + 1, the queries to which it applies]."""
    layers, _, rows, columns = weights.shape
    query, key = np.indices((rows, columns))
    visible = key <= query if kind == "decoder" else np.ones((rows, columns), bool)
    even = np.broadcast_to(visible / visible.sum(-1, keepdims=True), (layers, 1, rows, columns))
    weights = np.concatenate([weights, even], axis=1)

    # Cross-attention is measured from the diagonal: the place in the source that is as far along as the query.
    first_key, first_query = prefixes if kind == "cross" else (0, 0)
    distance = np.abs(key - np.interp(query, [first_query, rows - 1], [first_key, columns - 1]))
    prefix = (key > 0) & (key <= prefixes[1]) if kind == "decoder" else key < prefixes[0]
    masks = {"punctuation": keys.punctuation[key] & ~prefix, "rare": keys.rare[key] & ~prefix, "prefix": prefix}
    if kind == "decoder":
        masks["start"] = key == 0
    else:
        masks["end"] = key == columns - 1
    if kind == "cross":
        masks["diagonal"] = distance <= NEAR_DIAGONAL
    else:
        own_word = keys.word[key] == keys.word[query]
        masks["rare"] &= ~own_word
        masks["punctuation"] &= ~own_word
        masks |= {"previous": key == query - 1, "next": key == query + 1, "itself": key == query}
        masks["same_word"] = own_word & (key != query)

    figures = {
        "entropy": -(weights * np.log2(np.maximum(weights, 1e-12))).sum(-1),
        "distance": (weights * distance).sum(-1),
    }
    for name, mask in masks.items():
        has_a_choice = (mask & visible).any(-1) & (~mask & visible).any(-1)
        figures[name] = (weights * mask).sum(-1)[..., has_a_choice]
    return figures


def _describe(pieces: list[str], is_rare: IsRare) -> Pieces:
    numbers, words = _words(pieces)
    rare = [is_rare(words[number]) for number in numbers]
    return Pieces(np.array(numbers), np.array([_is_punctuation(piece) for piece in pieces]), np.array(rare))


def _words(pieces: list[str]) -> Words:
    """A punctuation mark is a word of its own."""
    alone = [piece in (START, END) or _is_punctuation(piece) for piece in pieces]
    begins = [piece.startswith(WORD_START) or alone[i] or alone[i - 1] for i, piece in enumerate(pieces)]
    numbers = list(accumulate(begins[1:], initial=0))[: len(pieces)]
    words: dict[int, str] = defaultdict(str)
    for number, piece in zip(numbers, pieces, strict=True):
        words[number] += piece.lstrip(WORD_START).lower()
    return Words(numbers, list(words.values()))


def _is_punctuation(piece: str) -> bool:
    text = piece.lstrip(WORD_START)
    return bool(text) and all(unicodedata.category(character).startswith("P") for character in text)
