"""A line on its way through the model: the bare texts to translate, and how to make a line of their results."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from nmt.text.marked import Marked, Role, plain_text
from nmt.translation.inference.alignment.tokens import Alignment, Run
from nmt.translation.inference.markup.escaping import escape, keep_ampersands
from nmt.translation.inference.markup.layout import Layout
from nmt.translation.inference.markup.marks import Items, Mark
from nmt.translation.inference.markup.patterns import FIRST_SYMBOL, HELD_SYMBOL, SYMBOLS_A_KIND, lead_of
from nmt.translation.inference.markup.projection import project
from nmt.translation.inference.results import Translation

_DASHES, _STOPS = ("-", "–", "—"), (".", "!", "?", "…")

Runs = Callable[[Translation], list[Run]]


class _Stretch(NamedTuple):
    """Text between two blocks' tags. The model gets its body."""

    lead: str
    body: str
    end: str


class Draft:
    def __init__(self, items: Items, letters: Mapping[str, list[str]], aligned: bool = False) -> None:
        """`letters` were written as entities. An `aligned` draft gives its word alignment too."""
        self._items, self._letters, self._aligned = items, letters, aligned
        self._held: list[tuple[str, Mark]] = []  # each placeholder, and the character that stands for it
        self._layout = Layout.of([self._shown(item) for item in items])
        self._has_order = (
            sum(isinstance(item, Mark) and item.is_ordered and item.role is not Role.CLOSE for item in items) > 1
        )
        self._stretches = list(self._split())
        self._branches = {
            mark: [part if isinstance(part, str) else Draft(part, letters) for part in mark.choice]
            for _, mark in self._held
            if mark.choice
        }
        has_inner_marks = any(0 < gap < len(self._layout.tokens) for gap in self._layout.gaps)
        self._needs_links = aligned or has_inner_marks or ("&" in letters and "&" in self._layout.tokens)

    def texts(self) -> Iterator[tuple[str, bool]]:
        """What to translate, and whether its links are needed. `finish` takes the translations in this order."""
        for stretch in self._stretches:
            yield stretch.body, self._needs_links
        for parts in self._branches.values():
            for part in parts:
                if isinstance(part, Draft):
                    yield from part.texts()

    def finish(self, translations: Iterator[Translation], runs_of: Runs) -> tuple[Marked, list[tuple[int, int]]]:
        """The translated line, and its word alignment if that was asked for."""
        done = [(stretch, next(translations)) for stretch in self._stretches]
        choices = {mark: self._choice(parts, translations, runs_of) for mark, parts in self._branches.items()}
        text, held = self._settled("".join(stretch.lead + one.text + stretch.end for stretch, one in done))
        source, target = self._layout, Layout.of([text])
        if self._needs_links:
            alignment = self._align(target, done, runs_of)
            target.fill(project(source, target, alignment), source)
            keep_ampersands(target, alignment, len(self._letters.get("&", [])))
        else:
            target.fill_edges(source)
        escape(target, self._items, self._letters)
        written = [choices.get(mark, mark.written) for mark in held]
        if not self._aligned:
            return target.written(written), []
        source_words = source.word_numbers([mark.written for _, mark in self._held])
        return target.written(written), alignment.word_pairs(source_words, target.word_numbers(written))

    def _align(self, target: Layout, done: list[tuple[_Stretch, Translation]], runs_of: Runs) -> Alignment:
        target.cut_as(self._layout)
        target.find_seams(term for _, translation in done for term in translation.terms)
        runs = []
        for stretch, translation in done:
            runs += [*Run.copies(stretch.lead), *runs_of(translation)]
        return Alignment(self._layout.tokens, target.tokens.copy(), runs)

    def _shown(self, item: str | Mark) -> str | Mark:
        if isinstance(item, str) or item.role is not Role.WORD:
            return item
        kind = item.is_numeric + 2 * item.is_ordered
        symbol = chr(FIRST_SYMBOL + kind * SYMBOLS_A_KIND + len(self._held) % SYMBOLS_A_KIND)
        self._held.append((symbol, item))
        return symbol

    def _split(self) -> Iterator[_Stretch]:
        layout = self._layout
        tokens = layout.tokens
        cuts = {gap for gap in layout.gaps if self._is_break(gap)}
        if tokens and tokens[0] in _DASHES:  # a dialogue: - Ready? - Yes.
            pairs = enumerate(pairwise(tokens), 1)
            cuts |= {
                gap for gap, (last, token) in pairs if token == tokens[0] and last in _STOPS and layout.spaces[gap]
            }
        for start, stop in pairwise([0, *sorted(cuts - {0, len(tokens)}), len(tokens)]):
            text = layout.text(start, stop)
            lead = max(lead_of(text), layout.spaces[start], key=len)
            yield _Stretch(lead, text[len(lead) :], layout.spaces[-1] if stop == len(tokens) else "")

    def _is_break(self, gap: int) -> bool:
        """At a block's tag, a blank line, a new line with a marker, or a tag that must not pass a placeholder."""
        marks = self._layout.marks(gap)
        lines = sum(mark.written in ("\n", "\\n") for mark in marks)
        if lines > 1 or any(mark.is_block or (mark.is_ordered and self._has_order) for mark in marks):
            return True
        return lines == 1 and bool(lead_of(self._layout.text(gap, gap + 8)).strip())

    def _choice(self, parts: "list[str | Draft]", translations: Iterator[Translation], runs_of: Runs) -> str:
        return "".join(
            part if isinstance(part, str) else plain_text(part.finish(translations, runs_of)[0]) for part in parts
        )

    def _settled(self, text: str) -> tuple[str, list[Mark]]:
        """The text with each placeholder once, and those in the order that it has them.

        The guards have seen to that, unless they were told not to retry.
        """
        waiting: dict[str, deque[Mark]] = defaultdict(deque)
        for symbol, mark in self._held:
            waiting[symbol].append(mark)
        held: list[Mark] = []

        def take(match: re.Match[str]) -> str:
            if not waiting[match[0]]:
                return ""
            held.append(waiting[match[0]].popleft())
            return match[0]

        text = HELD_SYMBOL.sub(take, text)
        if lost := "".join(f" {symbol}" * len(marks) for symbol, marks in waiting.items()):
            body = text.rstrip()
            text = body + HELD_SYMBOL.sub(take, lost) + text[len(body) :]
        ordered = (mark for _, mark in self._held if mark.is_ordered)
        return text, [next(ordered) if mark.is_ordered else mark for mark in held]
