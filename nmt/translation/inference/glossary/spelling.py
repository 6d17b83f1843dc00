"""All the ways in which a model's pieces can spell a term and its forms, as a phrase for the search."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import accumulate

from nmt.decoding.phrases import Node
from nmt.translation.inference.glossary.forms import Forms
from nmt.translation.inference.glossary.wanted import Wanted
from nmt.translation.inference.guards.spans import WORD_CHARACTER
from nmt.translation.model.tokenizer import Vocabulary, all_pieces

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

    def nodes(self, term: Wanted, times: int, pull: float) -> list[Node]:
        """One word after another. What has been earned for a whole word is kept."""
        lattices = self._lattices(term._replace(start=0, end=0)) * times
        nodes: list[Node] = []
        later = sum(lattice[0].debt for lattice in lattices)
        for lattice in lattices:
            first, following = len(nodes), len(nodes) + len(lattice)
            later -= lattice[0].debt
            for debt, moves, _ in lattice:
                onward = {piece: following if node == _WHOLE else first + node for piece, node in moves.items()}
                nodes.append(Node(pull * (debt + later), onward, first))
        return [*nodes, Node(0.0, {}, len(nodes))]

    def _can_spell(self, text: str) -> bool:
        """Whether the model has it in pieces that are more than bytes."""
        spellings = ("".join(each.pieces(each.encode([text])[0])) for each in self._sides)
        return all(spelling.replace(SPACE, " ").strip() == text for spelling in spellings)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {piece: id_ for id_, piece in enumerate(all_pieces(self._target))}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._ids)

    def _lattices_of(self, term: Wanted) -> list[list[Node]]:
        words, lattices = _spaced_words(term.targets[0]), []
        cuts = self._cuts([*(word for _, word in words), *term.shown.split()])
        for at, (space, word) in enumerate(words):
            changes = term.changes(self._forms, at == len(words) - 1)
            initials = [SPACE + word[0] if space or not at else word[0]]
            if not at and not (term.is_spaced and word.islower()):
                initials.append(word[0])
            if not at and term.joins[1] and self._forms.compounds:
                initials.append(word[0].lower())
            if not at and term.shown[0].isupper():
                initials.append(SPACE + word[0].upper())
            accepts = partial(term.accepts, own=word, forms=self._forms, changes=changes)
            roots = self._forms.roots(word, changes)
            lattices.append(self._lattice(word, roots, initials, cuts, accepts))
        return lattices

    def _cuts(self, words: list[str]) -> set[str]:
        """The beginnings at which the tokenizer would cut these words. A model seldom cuts elsewhere."""
        spellings = map(self._target.pieces, self._target.encode(list(set(words))))
        return {cut.lstrip(SPACE).lower() for pieces in spellings for cut in accumulate(pieces)}

    def _lattice(
        self, word: str, roots: list[str], initials: list[str], cuts: set[str], accepts: Callable[[str], bool]
    ) -> list[Node]:
        """Of one word. A node stands for the letters so far, which may begin in any of the `initials`' ways."""
        moves: dict[str, dict[int, str | None]] = {}
        waiting = [""]
        while waiting:
            if (written := waiting.pop()) in moves:
                continue
            moves[written] = {}
            for root in roots:
                for rest in _rests(root, written, initials):
                    moves[written].update(self._moves(root, rest, cuts, accepts))
            waiting += filter(None, moves[written].values())
        numbers: dict[str | None, int] = {written: number for number, written in enumerate(moves)}
        numbers[None] = _WHOLE
        return [
            Node(_debt(word, written), {piece: numbers[target] for piece, target in onward.items()}, 0)
            for written, onward in moves.items()
        ]

    def _moves(
        self, root: str, rest: str, cuts: set[str], accepts: Callable[[str], bool]
    ) -> Iterator[tuple[int, str | None]]:
        """Each piece that goes on with the `rest` of a root, and the letters after it, or None if they are enough."""
        parts = [length for length in range(1, len(rest)) if rest[:length] in self._ids]
        after = {length: root[: len(root) - len(rest) + length] or SPACE for length in parts}
        usual = [length for length in parts if after[length].lstrip(SPACE).lower() in cuts]
        for length in usual or ([] if rest in self._ids else parts[-1:]):
            yield self._ids[rest[:length]], after[length]
        first, end = bisect_left(self._sorted, rest), bisect_left(self._sorted, rest + "\U0010ffff")
        for piece in self._sorted[first:end]:
            ending = piece[len(rest) :]
            if not ending or (len(ending) <= self._forms.longest_ending and accepts(root + ending)):
                yield self._ids[piece], None


def _rests(root: str, written: str, initials: list[str]) -> list[str]:
    """What is still to be written of a root, if it begins that way."""
    if written and written != SPACE:
        return [root[len(written) :]] if root.startswith(written) and root != written else []
    if root[0].lower() != initials[0][-1].lower():  # Äpfel
        initials = [SPACE + root[0]]
    whole = (initial + root[1:] for initial in dict.fromkeys(initials))
    return [each.removeprefix(written) for each in whole if each.startswith(written)]


def _debt(word: str, written: str) -> float:
    """1 for all of a word of six letters. A longer word costs a model more, and its start costs most."""
    done = min(len(written.lstrip(SPACE)) / len(word), 1)
    return (8 + len(word)) / 14 * (1 - math.sqrt(done))
