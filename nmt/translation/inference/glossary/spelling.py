"""All the ways in which a model's pieces can spell a term and its forms, as a phrase for the search."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial

from nmt.decoding.phrases import Node, Phrase
from nmt.translation.inference.glossary.forms import Forms
from nmt.translation.inference.glossary.wanted import Wanted
from nmt.translation.inference.guards.spans import WORD_CHARACTER
from nmt.translation.model.tokenizer import Vocabulary

SPACE = "▁"

_spaced_words = re.compile(rf"( ?)({WORD_CHARACTER}+|\S)").findall
_WHOLE = -1  # where a piece leads that completes its word


class Speller:
    def __init__(self, target: Vocabulary, forms: Forms, source: Vocabulary | None) -> None:
        """With a `source`, the model is to read the terms too."""
        self._target, self._forms = target, forms
        self._sides = [target, source] if source else [target]
        self.can_spell = lru_cache(maxsize=10_000)(self._can_spell)
        self._lattices = lru_cache(maxsize=1000)(self._lattices_of)

    def phrase(self, term: Wanted, times: int, pull: float) -> Phrase:
        """One word after another. What has been earned for a whole word is kept."""
        lattices = self._lattices(term._replace(start=0, end=0)) * times
        phrase: Phrase = []
        for at, lattice in enumerate(lattices):
            first, following = len(phrase), len(phrase) + len(lattice)
            later = sum(each[0].debt for each in lattices[at + 1 :])
            for debt, moves, _ in lattice:
                onward = {piece: following if node == _WHOLE else first + node for piece, node in moves.items()}
                phrase.append(Node(pull * (debt + later), onward, first))
        return [*phrase, Node(0.0, {}, len(phrase))]

    def _can_spell(self, text: str) -> bool:
        """Whether the model has it in pieces that are more than bytes."""
        spellings = ("".join(each.pieces(each.encode([text])[0])) for each in self._sides)
        return all(spelling.replace(SPACE, " ").strip() == text for spelling in spellings)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {piece: id_ for id_, piece in enumerate(self._target.pieces(range(len(self._target))))}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._ids)

    def _lattices_of(self, term: Wanted) -> list[Phrase]:
        words, lattices = _spaced_words(term.targets[0]), []
        for at, (space, word) in enumerate(words):
            changes = term.changes(self._forms, at == len(words) - 1)
            roots = self._forms.roots(word, changes)
            beginnings = [SPACE + root if space or not at else root for root in roots]
            if not at:
                beginnings += [root for root in roots if not (term.is_spaced and root.islower())]
                beginnings += [root.lower() for root in roots if term.joins[1] and self._forms.compounds]
                if word.islower() and term.shown[0].isupper():
                    beginnings += [SPACE + root.capitalize() for root in roots]
            accepts = partial(term.accepts, own=word, forms=self._forms, changes=changes)
            lattices.append(self._lattice(word, beginnings, accepts))
        return lattices

    def _lattice(self, word: str, beginnings: list[str], accepts: Callable[[str], bool]) -> Phrase:
        """Of one word. A node stands for the letters so far. A long word costs more, and its start costs most."""
        moves: dict[str, dict[int, str | None]] = {}
        waiting = [""]
        while waiting:
            if (written := waiting.pop()) not in moves:
                rests = {each[len(written) :] for each in beginnings if each.startswith(written)}
                moves[written] = dict(self._moves(written, sorted(rests), word, accepts))
                waiting += filter(None, moves[written].values())
        numbers: dict[str | None, int] = {written: number for number, written in enumerate(moves)}
        numbers[None] = _WHOLE
        lattice = []
        for written, onward in moves.items():
            done = min(len(written.lstrip(SPACE)) / len(word), 1)
            debt = (8 + len(word)) / 14 * (1 - math.sqrt(done))
            lattice.append(Node(debt, {piece: numbers[target] for piece, target in onward.items()}, 0))
        return lattice

    def _moves(
        self, written: str, rests: list[str], word: str, accepts: Callable[[str], bool]
    ) -> Iterator[tuple[int, str | None]]:
        """Each piece that goes on, and the letters after it, or None if they are enough."""
        for rest in rests:
            for length in range(1, len(rest)):
                if rest[:length] in self._ids:
                    yield self._ids[rest[:length]], written + rest[:length]
        for rest in rests:
            for piece in self._beginning_with(rest):
                whole = (written + piece).lstrip(SPACE)
                if piece == rest or accepts(word[0] + whole[1:] if whole[0] == word[0].lower() else whole):
                    yield self._ids[piece], None

    def _beginning_with(self, text: str) -> list[str]:
        """The pieces that are this text and at most an ending."""
        first, end = bisect_left(self._sorted, text), bisect_left(self._sorted, text + "\U0010ffff")
        return [piece for piece in self._sorted[first:end] if len(piece) <= len(text) + self._forms.longest_ending]
