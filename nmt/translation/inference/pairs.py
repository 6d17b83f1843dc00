"""Sentences with their given translations, scored or aligned. Each pair is taken whole, as it is written."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nmt import threads
from nmt.errors import UserError
from nmt.text.cleaning import clean_source
from nmt.text.lines import check_aligned
from nmt.translation.inference.alignment.tokens import TOKEN, Alignment, Run

if TYPE_CHECKING:
    from nmt.translation.inference.engine import Engine

PAIRS_AT_ONCE = 10_000
MAX_PIECES = 1024  # attention is quadratic

Ids = list[list[int]]


def scores(engine: "Engine", sources: Sequence[str], targets: Sequence[str]) -> list[float]:
    return [score for _, ids in _encoded(engine, sources, targets, "Score") for score in engine.log_probabilities(*ids)]


def alignments(engine: "Engine", sources: Sequence[str], targets: Sequence[str]) -> list[list[tuple[int, int]]]:
    found = []
    for first, (source_ids, target_ids) in _encoded(engine, sources, targets, "Align"):
        for row, links in enumerate(engine.aligner.links(source_ids, target_ids)):
            run = Run.of(engine.source.pieces(source_ids[row]), engine.target.pieces(target_ids[row]), links, {})
            (source, source_words), (target, target_words) = (
                _tokens(sources[first + row]),
                _tokens(targets[first + row]),
            )
            found.append(Alignment(source, target, [run]).word_pairs(source_words, target_words))
    return found


def _tokens(text: str) -> tuple[list[str], list[int]]:
    """And the number of each one's word."""
    words = [TOKEN.findall(clean_source(word)) for word in text.split()]
    return [token for word in words for token in word], [number for number, word in enumerate(words) for _ in word]


def _encoded(
    engine: "Engine", sources: Sequence[str], targets: Sequence[str], verb: str
) -> Iterator[tuple[int, tuple[Ids, Ids]]]:
    """In blocks, each with the row of its first pair."""
    pairs = check_aligned({"the list of sources": sources, "the list of translations": targets})
    for first in range(0, pairs, PAIRS_AT_ONCE):
        block = slice(first, min(first + PAIRS_AT_ONCE, pairs))
        with threads.limited(engine.hardware.threads):
            source_ids = engine.source.encode([clean_source(line) for line in sources[block]])
            target_ids = engine.target.encode(list(targets[block]))
        for number, pair in enumerate(zip(source_ids, target_ids, strict=True), first + 1):
            if max(map(len, pair)) > MAX_PIECES:
                raise UserError(f"Line {number} is over {MAX_PIECES:,} pieces. {verb} one sentence a line.")
        yield first, (source_ids, target_ids)
