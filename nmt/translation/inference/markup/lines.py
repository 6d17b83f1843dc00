"""Translating lines and documents' segments that may have markup, by way of a translator of plain text."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from nmt.text.lines import one_line
from nmt.text.marked import Marked, plain_text
from nmt.translation.inference.alignment.tokens import Run
from nmt.translation.inference.markup.draft import Draft
from nmt.translation.inference.markup.marks import Reader
from nmt.translation.inference.markup.patterns import MAY_HAVE_MARKUP, lead_of
from nmt.translation.inference.results import NO_FLAGS, Choices, Step, Translation

if TYPE_CHECKING:
    from nmt.translation.inference.engine import Engine

Line = str | Marked
Plain = Callable[[list[str], bool], list[Choices]]  # from texts, and whether to keep their trails


class Markup:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        conventions = engine.package.conventions
        self._has_entities = not (conventions and conventions.escaped)

    def translate(self, lines: Sequence[Line], plain: Plain, aligned: bool) -> list[Choices]:
        """The translations of a segment have `marked`, and `aligned` ones of a line their `alignment`."""
        if not aligned and all(map(_is_plain, lines)):
            return plain(list(map(str, lines)), False)
        drafts = [self._draft(line, aligned) for line in lines]
        wanted = [
            list(draft.texts()) if draft else [(str(line), False)] for line, draft in zip(lines, drafts, strict=True)
        ]
        texts = [text for line in wanted for text in line]
        # Apart, so that one tag does not make a whole block of plain lines pay for alignments.
        linked = plain([text for text, needs_links in texts if needs_links], True)
        unlinked = plain([text for text, needs_links in texts if not needs_links], False)
        self._link(one for choices in linked for one in choices)
        results = {True: iter(linked), False: iter(unlinked)}
        done = (next(results[needs_links]) for _, needs_links in texts)
        return [
            self._finish(draft, list(islice(done, len(own))), isinstance(line, str)) if draft else next(done)
            for line, draft, own in zip(lines, drafts, wanted, strict=True)
        ]

    def _draft(self, line: Line, aligned: bool) -> Draft | None:
        reader = Reader(self._has_entities)
        if not isinstance(line, str):
            return Draft(reader.read(line), reader.letters)
        if line.isspace() or (not aligned and _is_plain(line)):
            return None
        items = reader.read([one_line(line.strip("\r\n\ufeff"))])
        if not aligned and items == [line] and not _has_edges(line):  # it only looked like markup
            return None
        return Draft(items, reader.letters, aligned)

    def _finish(self, draft: Draft, parts: list[Choices], is_line: bool) -> Choices:
        """The line's second best is made of its parts' second best, and so on."""
        found: dict[str, Translation] = {}
        for rank in range(max(map(len, parts))):
            chosen = [choices[min(rank, len(choices) - 1)] for choices in parts]
            marked, alignment = draft.finish(iter(chosen), self._runs)
            text = plain_text(marked)
            segments = [segment for part in chosen for segment in part.segments]
            flags = NO_FLAGS.union(*(part.flags for part in chosen))
            found.setdefault(text, Translation(text, segments, flags, alignment, None if is_line else marked))
        return list(found.values())

    def _link(self, translations: Iterable[Translation]) -> None:
        """Fill in the links that the search did not give."""
        steps = (step for one in translations for step in one.trail if isinstance(step, Step))
        if missing := list({id(step): step for step in steps if step.links is None}.values()):
            sources, targets, _ = zip(*(step.segment for step in missing), strict=True)
            for step, links in zip(missing, self._engine.aligner.links(sources, targets), strict=True):
                step.links = links

    def _runs(self, translation: Translation) -> list[Run]:
        runs = []
        for step in translation.trail or [translation.text]:
            if isinstance(step, str):
                runs += Run.copies(step)
            else:
                assert step.links is not None
                source = self._engine.source.pieces(step.segment.source_ids)
                target = self._engine.target.pieces(step.segment.target_ids)
                runs.append(Run.of(source, target, step.links, step.marks, step.swaps))
        return runs


def size(line: Line) -> int:
    return len(line if isinstance(line, str) else plain_text(line))


def _is_plain(line: Line) -> bool:
    return isinstance(line, str) and not MAY_HAVE_MARKUP(line) and not _has_edges(line)


def _has_edges(line: str) -> bool:
    return line[-1:].isspace() or bool(lead_of(line))
