"""A text as its tokens, and what stands in the gaps between them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from nmt.text.marked import Marked, Role, Tag, joined, plain_text
from nmt.translation.inference.alignment.tokens import TOKEN, word_numbers
from nmt.translation.inference.markup.marks import Items, Mark
from nmt.translation.inference.markup.patterns import HELD_SYMBOL
from nmt.translation.inference.results import UNSPACED, WORDS_TOUCH

_OPTION = re.compile(r"--?[A-Za-z]").match
_NEW_WORD = re.compile(r"[a-zß-ÿ]{3}[A-Z\d]|[a-z]{2}[.!?][A-Z]").search  # a footnote's number, or the next of two links


@dataclass(slots=True)
class Layout:
    tokens: list[str]
    spaces: list[str]  # as the model reads them: before each token, and after the last
    gaps: dict[int, Items] = field(default_factory=dict)  # in order; those that have marks, with their real spaces
    seams: set[int] = field(default_factory=set)  # gaps inside a word of a glossary's term, such as C++

    @classmethod
    def of(cls, items: Items) -> "Layout":
        """Placeholders must be characters by now. A mark inside a word makes two tokens of it."""
        layout = cls([], [""])
        tokens, spaces, gaps = layout.tokens, layout.spaces, layout.gaps
        for item in items:
            if isinstance(item, Mark):
                gaps.setdefault(len(tokens), [spaces[-1]]).append(item)
                continue
            parts = TOKEN.split(item)
            if len(tokens) in gaps:
                gaps[len(tokens)].append(parts[0])
            else:
                spaces[-1] += parts[0]
            tokens += parts[1::2]
            spaces += parts[2::2]
        for gap, content in gaps.items():
            spaces[gap] = "".join(item for item in content if isinstance(item, str))
            if not spaces[gap] and 0 < gap < len(tokens) and layout._parts_words(gap):
                spaces[gap] = " "
        return layout

    def marks(self, gap: int) -> list[Mark]:
        return [item for item in self.gaps[gap] if isinstance(item, Mark)]

    def text(self, start: int, stop: int) -> str:
        """Some tokens, each with the space before it."""
        return "".join(map(str.__add__, self.spaces[start:stop], self.tokens[start:stop]))

    def is_within_word(self, gap: int) -> bool:
        if self.spaces[gap] or not 0 < gap < len(self.tokens):
            return False
        return bool(WORDS_TOUCH(self.tokens[gap - 1][-1] + self.tokens[gap][0]))

    def cut_as(self, source: "Layout") -> None:
        """Make the same tokens of a word that came across with marks inside it: H<sub>2</sub>O."""
        words: list[list[str]] = []
        last = None
        for gap in filter(source.is_within_word, source.gaps):
            if last != gap - 1:
                words.append([source.tokens[gap - 1]])
            words[-1].append(source.tokens[gap])
            last = gap
        if cuts := {"".join(word): word for word in words}:
            parts = [cuts.get(token, [token]) for token in self.tokens]
            spaces = [[space, *[""] * (len(word) - 1)] for space, word in zip(self.spaces, parts, strict=False)]
            self.tokens = [token for word in parts for token in word]
            self.spaces = [*(space for word in spaces for space in word), self.spaces[-1]]

    def find_seams(self, terms: Iterable[str]) -> None:
        words = {tuple(TOKEN.findall(word)) for term in terms for word in term.split()}
        for length in {len(word) for word in words} - {1}:
            for start in range(len(self.tokens)):
                inner = range(start + 1, start + length)
                if tuple(self.tokens[start : inner.stop]) in words and not any(self.spaces[gap] for gap in inner):
                    self.seams.update(inner)

    def fill(self, placed: Mapping[int, list[Mark]], source: "Layout") -> None:
        """Marks that are still together, in a gap like their old one, keep their spaces too."""
        homes = {mark: gap for gap in source.gaps for mark in source.marks(gap)}
        for gap, marks in sorted(placed.items()):
            home, space = homes[marks[0]], self.spaces[gap]
            here = set(marks)
            old = [item for item in source.gaps[home] if isinstance(item, str) or item in here]
            together = marks == [item for item in old if isinstance(item, Mark)]
            keeps_apart = len(old) == len(source.gaps[home]) or not space or any(map(_is_space, old))
            if together and keeps_apart and self._kind(gap) == source._kind(home):
                self.gaps[gap] = old
            else:
                before = next((at for at, mark in enumerate(marks) if mark.role is Role.OPEN), len(marks))
                self.gaps[gap] = [*marks[:before], space, *marks[before:]]

    def fill_edges(self, source: "Layout") -> None:
        """From a source that has no marks but at its start and its end."""
        placed: dict[int, list[Mark]] = {}
        for gap in source.gaps:
            placed.setdefault(len(self.tokens) if gap else 0, []).extend(source.marks(gap))
        self.fill(placed, source)

    def written(self, held: list[str | Tag]) -> Marked:
        """As text again, with `held` for the placeholders."""
        words = self._placeholders(held)
        parts: Marked = []
        done = 0
        for gap in sorted({*self.gaps, *words, len(self.tokens)}):
            parts += [self.text(done, gap), *self._in_gap(gap)]
            if gap < len(self.tokens):
                parts.append(words.get(gap, self.tokens[gap]))
            done = gap + 1
        return joined(parts)

    def word_numbers(self, held: list[str | Tag]) -> list[int]:
        """For each token, which whitespace-separated word of the written text it is in."""
        words, offsets, offset = self._placeholders(held), [], 0
        for gap, token in enumerate(self.tokens):
            offsets.append(offset + len(plain_text(self._in_gap(gap))))
            offset = offsets[-1] + len(plain_text([words.get(gap, token)]))
        return word_numbers(plain_text(self.written(held)), offsets)

    def _in_gap(self, gap: int) -> Marked:
        return [item if isinstance(item, str) else item.written for item in self.gaps.get(gap, [self.spaces[gap]])]

    def _placeholders(self, held: list[str | Tag]) -> dict[int, str | Tag]:
        """By their places. A hyphen beside an option becomes a space, or it would be another one: --all-Option."""
        places = (place for place, token in enumerate(self.tokens) if HELD_SYMBOL.match(token))
        words = dict(zip(places, held, strict=True)) if held else {}
        for option in [place for place, word in words.items() if isinstance(word, str) and _OPTION(word)]:
            for gap, neighbour in ((option, option - 1), (option + 1, option + 1)):
                if 0 < gap < len(self.tokens) and self.tokens[neighbour] == "-" and not any(self._in_gap(gap)):
                    words[neighbour] = " "
        return words

    def _kind(self, gap: int) -> tuple[bool, bool, bool]:
        return gap == 0, gap == len(self.tokens), bool(self.spaces[gap])

    def _parts_words(self, gap: int) -> bool:
        """Whether marks with no space around them stand for one."""
        before, after = self.tokens[gap - 1], self.tokens[gap]
        marks = self.marks(gap)
        if any(mark.is_block for mark in marks):
            return True
        if any(mark.role is Role.POINT and mark.name != "wbr" for mark in marks):
            return before not in "([\"'“‘/" and after not in ".,;:!?)]\"'”’/" and not UNSPACED(before[-1])
        return bool(_NEW_WORD("".join(self.tokens[max(gap - 2, 0) : gap])[-3:] + after[0]))


def _is_space(item: str | Mark) -> bool:
    return isinstance(item, str) and item.isspace()
