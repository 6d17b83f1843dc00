"""A text with edits. What no edit covers is copied, so a file keeps all that no parser would have given back."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from nmt.documents.segments import Piece, Segment, Translations, segment_of

Writer = Callable[[list[Piece], Translations], str]  # spells a translated segment in the file's format


class _Edit(NamedTuple):
    start: int
    end: int
    new: Callable[[Translations], str | None]  # None leaves the text, with the edits inside it


class Splice:
    """Edits may lie within others, as a picture's description does within a paragraph."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.segments: list[Segment] = []
        self._edits: list[_Edit] = []
        self._is_sorted = True

    def edit(self, start: int, end: int, new: Callable[[Translations], str | None]) -> None:
        self._edits.append(_Edit(start, end, new))
        self._is_sorted = False

    def replace(self, start: int, end: int, new: str) -> None:
        self.edit(start, end, lambda _: new)

    def add(self, pieces: Sequence[Piece], write: Writer, keeps_spaces: bool = False) -> None:
        """Make a segment of the pieces, if they hold anything to translate."""
        segment = segment_of(pieces, keeps_spaces)
        if segment is None:
            return

        def new(translations: Translations) -> str | None:
            return write(segment.pieces(translations[segment]), translations) if segment in translations else None

        self.segments.append(segment)
        self.edit(segment.position, pieces[segment.within.stop - 1].end, new)

    def escaping(self, escape: Callable[[str], str]) -> Writer:
        """The usual writer: text is escaped, and markup is as the file has it."""

        def write(pieces: list[Piece], translations: Translations) -> str:
            spelt = []
            for piece in pieces:
                spelt.append(self.render(translations, piece.start, piece.end) if piece.role else escape(piece.value))
            return "".join(spelt)

        return write

    def render(self, translations: Translations, start: int = 0, end: int | None = None) -> str:
        """A stretch of the text, with the edits that lie within it."""
        if not self._is_sorted:
            self._edits.sort(key=lambda edit: (edit.start, edit.end > edit.start, -edit.end))
            self._is_sorted = True
        end = len(self.text) if end is None else end
        parts = []
        for index in range(bisect_left(self._edits, start, key=attrgetter("start")), len(self._edits)):
            edit = self._edits[index]
            if edit.start > end:
                break
            if start <= edit.start and edit.end <= end and (new := edit.new(translations)) is not None:
                parts += [self.text[start : edit.start], new]
                start = edit.end
        return "".join([*parts, self.text[start:end]])
