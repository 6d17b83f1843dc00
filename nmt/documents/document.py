"""The one interface of every format: a file gives segments, and takes their translations back."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Self

from nmt.documents.segments import Segment, Translations, stripped
from nmt.documents.source import File, Source
from nmt.documents.splice import Splice
from nmt.text.marked import Marked, Role, Tag, plain_text

_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")  # line ends, and what XML forbids


class Document:
    def __init__(self, data: bytes, found: Iterable[tuple[int, Segment]], render: Callable[[Translations], bytes]):
        """`found` has each segment with its line."""
        in_order = sorted(found, key=lambda each: (each[0], each[1].position))
        self._data, self._render = data, render
        self._found = [segment for _, segment in in_order]
        self.lines = [line for line, _ in in_order]  # where each segment begins; in a DOCX, its paragraph's number
        self.segments = [list(segment.marked) for segment in self._found]

    @classmethod
    def of(cls, file: File, source: Source, splice: Splice, encode: Callable[[str], bytes]) -> Self:
        """A file that is one text."""
        found = ((source.line(segment.position), segment) for segment in splice.segments)
        return cls(file.data, found, lambda translations: encode(splice.render(translations)))

    def texts_by_line(self) -> list[str]:
        """For each line on which segments begin, their words."""
        numbered = groupby(zip(self.lines, self.segments, strict=True), key=itemgetter(0))
        return [" ".join(plain_text(segment) for _, segment in group) for _, group in numbered]

    def write(self, translations: Sequence[Marked]) -> bytes:
        """The file with a translation for each segment. One that is blank, or equals its segment, changes nothing."""
        changed = {}
        for segment, translation in zip(self._found, translations, strict=True):
            text = _cleaned(translation, segment)
            if text and translation != segment.marked != text:
                _check_tags(segment, text)
                changed[segment] = text
        return self._render(changed) if changed else self._data


def _cleaned(translation: Marked, segment: Segment) -> Marked:
    """With a space for each control character that the segment has not."""
    own = set(_NOT_TEXT.findall(plain_text(segment.marked)))

    def allowed(control: re.Match[str]) -> str:
        return control[0] if control[0] in own else " "

    return stripped([_NOT_TEXT.sub(allowed, part) if isinstance(part, str) else part for part in translation])


def _check_tags(segment: Segment, translation: Marked) -> None:
    """A translator's fault here would be a file that does not open."""
    tags = [part for part in translation if isinstance(part, Tag)]
    unclosed: list[int] = []
    for tag in tags:
        if tag.role is Role.CLOSE and unclosed[-1:] == [tag.number]:
            unclosed.pop()
        elif tag.role in (Role.OPEN, Role.CLOSE):
            unclosed.append(tag.number)
    if unclosed or Counter(tags) != Counter(list(segment.tags)):
        raise ValueError(f"{translation} must have each tag of {segment.marked} once, properly nested.")
