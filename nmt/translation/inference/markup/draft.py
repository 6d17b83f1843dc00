"""A line on its way through the model: the bare texts to translate, and how to make a line of their results."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from nmt.text.marked import Marked, Role, Tag
from nmt.translation.inference.alignment.tokens import Alignment, Run, word_numbers
from nmt.translation.inference.markup.escaping import escape
from nmt.translation.inference.markup.layout import Layout
from nmt.translation.inference.markup.marks import Items, Mark
from nmt.translation.inference.markup.patterns import FIRST_SYMBOL, HELD, LEAD, SYMBOLS_A_KIND
from nmt.translation.inference.markup.projection import project
from nmt.translation.inference.results import Translation

_HELD = re.compile(f"[{HELD}]")
_OPTION = re.compile(r"--?[A-Za-z]").match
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
        self._stretches = list(self._split())
        self._branches = {
            mark: [part if isinstance(part, str) else Draft(part, letters) for part in mark.choice]
            for _, mark in self._held
            if mark.choice
        }
        has_inner_marks = any(0 < gap < len(self._layout.tokens) for gap in self._layout.gaps)
        self._needs_links = aligned or has_inner_marks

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
        text = "".join(stretch.lead + one.text + stretch.end for stretch, one in done)
        text, held = self._settled(text)
        source, target = self._layout, Layout.of([text])
        alignment = None
        if self._needs_links:
            target.cut_as(source)
            runs = [
                run
                for stretch, one in done
                for run in (*Run.copies(stretch.lead), *runs_of(one), *Run.copies(stretch.end))
            ]
            alignment = Alignment(source.tokens, target.tokens.copy(), runs)
            target.fill(project(source, target, alignment), source)
        else:
            placed: dict[int, list[Mark]] = defaultdict(list)
            for gap in source.gaps:
                placed[gap and len(target.tokens)] += source.marks(gap)
            target.fill(placed, source)
        escape(target, self._items, self._letters)
        marked, words = _written(target, [choices.get(mark, mark.written) for mark in held], self._aligned)
        if not (alignment and self._aligned):
            return marked, []
        _, source_words = _written(source, [mark.written for _, mark in self._held], True)
        return marked, alignment.word_pairs(source_words, words)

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
            lead = text[: max(LEAD.match(text).end(), len(layout.spaces[start]))]  # type: ignore[union-attr]
            yield _Stretch(lead, text[len(lead) :], layout.spaces[-1] if stop == len(tokens) else "")

    def _is_break(self, gap: int) -> bool:
        """At a block's tag, a blank line, or a new line that starts with a marker."""
        marks = self._layout.marks(gap)
        lines = sum(mark.written in ("\n", "\\n") for mark in marks)
        if lines == 1:
            return bool(LEAD.match(self._layout.text(gap, gap + 8))[0].strip())  # type: ignore[index]
        return lines > 1 or any(mark.is_block for mark in marks)

    def _choice(self, parts: "list[str | Draft]", translations: Iterator[Translation], runs_of: Runs) -> str:
        texts = ([part] if isinstance(part, str) else part.finish(translations, runs_of)[0] for part in parts)
        return "".join(str(text) for marked in texts for text in marked)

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

        text = _HELD.sub(take, text)
        if lost := "".join(f" {symbol}" * len(marks) for symbol, marks in waiting.items()):
            body = text.rstrip()
            text = body + _HELD.sub(take, lost) + text[len(body) :]
        ordered = (mark for _, mark in self._held if mark.is_ordered)
        return text, [next(ordered) if mark.is_ordered else mark for mark in held]


def _written(layout: Layout, held: list[str | Tag], with_words: bool) -> tuple[Marked, list[int]]:
    """The layout as text again, with `held` for its placeholders, and the number of each token's word."""
    parts: Marked = []
    offsets, offset, placeholders = [], 0, iter(held)
    for item, is_token in layout.items():
        part = item.written if isinstance(item, Mark) else item
        if is_token:
            offsets.append(offset)
            if _HELD.match(str(item)):
                part = next(placeholders)
                if str(part).startswith("-") and parts[-2:] == ["-", ""]:
                    parts[-2] = " "
            elif part == "-" and parts[-1] == "" and _OPTION(str(parts[-2:][0])):
                part = " "  # a compound would make another option of it: --all-Option
        parts.append(part)
        offset += len(part) if isinstance(part, str) else 0
    marked: Marked = []
    for is_text, group in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        run = list(group)
        marked += ["".join(map(str, run))] if is_text else run
    return marked, word_numbers("".join(map(str, marked)), offsets) if with_words else []
