"""From the pieces of a paragraph, as a parser finds them, to segments; and from a translation back to pieces."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from nmt.text.marked import Marked, Role, Tag, joined

LINE_BREAK = "\n"  # the value of a point that ends a line
has_letters = re.compile(r"[^\W\d_]").search
_has_decimals = re.compile(r"\d[.,]\d").search  # which another language may write otherwise
_REST_OF_WORD = re.compile(r"^\w+")
_SPACES = re.compile(r"[ \t\r\n\f]+")


@dataclass(slots=True)
class Piece:
    """Text or markup, and where the file has it."""

    role: Role | None  # None for text
    start: int
    end: int
    value: str = ""  # the text as a reader sees it, or the name that the two ends of a pair share


@dataclass(slots=True, eq=False)
class Segment:
    marked: Marked
    tags: dict[Tag, Piece]
    position: int
    within: slice  # of the pieces that it was made from; what is around it needs no translator
    before: str  # spaces
    after: str

    def pieces(self, translation: Marked) -> list[Piece]:
        """What takes the place of `within`."""
        parts = joined([self.before, *translation, self.after])
        return [self.tags[part] if isinstance(part, Tag) else Piece(None, 0, 0, part) for part in parts]


Translations = Mapping[Segment, Marked]  # only those that differ from their source


def segment_of(pieces: Sequence[Piece], keeps_spaces: bool = False) -> Segment | None:
    """None if there is nothing to translate. A tag whose partner is not among the pieces becomes a point."""
    text = "".join(piece.value for piece in pieces if piece.role is None)
    if not (has_letters(text) or _has_decimals(text)):
        return None
    partners = paired(pieces)
    within = _trimmed(pieces, partners)
    parts: Marked = []
    tags: dict[Tag, Piece] = {}
    numbers: dict[int, int] = {}
    for index, piece in enumerate(pieces[within], within.start):
        if piece.role is None:
            parts.append(piece.value)
            continue
        role = piece.role if index in partners or piece.role is Role.WORD else Role.POINT
        tag = Tag(role, numbers.setdefault(min(index, partners.get(index, index)), len(numbers)))
        tags[tag] = piece
        parts.append(tag)
    parts = joined(_with_whole_words(joined(parts), tags))
    first, last = (part if isinstance(part, str) else "" for part in (parts[0], parts[-1]))
    before, after = first.removesuffix(first.lstrip()), last.removeprefix(last.rstrip())
    marked = stripped(parts)
    if not keeps_spaces:
        marked = [_SPACES.sub(" ", part) if isinstance(part, str) else part for part in marked]
    return Segment(marked, tags, pieces[within.start].start, within, before, after)


def paired(pieces: Sequence[Piece]) -> dict[int, int]:
    """For each end of a properly nested pair, the index of the other."""
    partners: dict[int, int] = {}
    unclosed: list[int] = []
    by_name: dict[str, list[int]] = {}
    for index, piece in enumerate(pieces):
        if piece.role is Role.OPEN:
            unclosed.append(index)
            by_name.setdefault(piece.value, []).append(index)
        elif piece.role is Role.CLOSE and by_name.get(piece.value):
            opening = by_name[piece.value][-1]
            while unclosed and unclosed[-1] >= opening:
                by_name[pieces[unclosed.pop()].value].pop()
            partners[opening], partners[index] = index, opening
    return partners


def lines_of(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    """Lines apart, as those of an address, but for one that goes on in lower case. Each keeps its break."""
    start, last_break = 0, None
    for index, piece in enumerate(pieces):
        if piece.role is Role.POINT and piece.value == LINE_BREAK:
            last_break = index
        elif last_break is not None and piece.role is None and piece.value.strip():
            if not piece.value.lstrip()[0].islower():
                yield pieces[start : last_break + 1]
                start = last_break + 1
            last_break = None
    yield pieces[start:]


def labels_of(pieces: Sequence[Piece], names: Container[str]) -> list[Sequence[Piece]]:
    """Pairs of these names apart, if each reads as a label and no word is outside them. Or else all together."""
    if not any(piece.role is None and has_letters(piece.value) for piece in pieces):
        return [pieces]
    partners = paired(pieces)
    within = _trimmed(pieces, partners)
    labels, start = [], within.start
    while start < within.stop:
        part = pieces[start : partners.get(start, start) + 1]
        text = "".join(piece.value for piece in part if piece.role is None)
        if has_letters(text):
            if part[0].role is None or part[0].value not in names or not _is_label(text):
                return [pieces]
            labels.append(part)
        start += len(part)
    return labels if len(labels) > 1 else [pieces]


def _is_label(text: str) -> bool:
    """Editors cut a sentence into spans too, but leave its spaces in them."""
    words = text.strip()
    return len(words) > 1 and (words[0].isupper() or words[0].isdigit()) and (words == text or "\n" in text)


def stripped(parts: Marked) -> Marked:
    result = joined(parts)
    if result and isinstance(result[0], str):
        result[0] = result[0].lstrip()
    if result and isinstance(result[-1], str):
        result[-1] = result[-1].rstrip()
    return joined(result)


def _with_whole_words(parts: Marked, tags: dict[Tag, Piece]) -> Marked:
    """An unseen point within a word, as editors leave a bookmark, goes behind the word."""
    result: Marked = []
    waiting: Marked = []
    is_in_word = False
    for part in parts:
        if isinstance(part, str):
            rest = _REST_OF_WORD.sub("", part) if waiting else part
            result.append(part.removesuffix(rest))
            if rest:
                result += [*waiting, rest]
                waiting = []
            is_in_word = part[-1].isalnum()
        elif is_in_word and tags[part].role is Role.POINT and not tags[part].value:
            waiting.append(part)
        else:
            result += [*waiting, part]
            waiting, is_in_word = [], False
    return result + waiting


def _trimmed(pieces: Sequence[Piece], partners: dict[int, int]) -> slice:
    """Without the spaces and points at its edges, and the pairs that hold all of it."""

    def is_spare(index: int) -> bool:
        piece = pieces[index]
        if piece.role is None:
            return not piece.value.strip()
        return piece.role is not Role.WORD and index not in partners

    first, last = 0, len(pieces) - 1
    while True:
        if is_spare(first):
            first += 1
        elif is_spare(last):
            last -= 1
        elif partners.get(first) == last:
            first, last = first + 1, last - 1
        else:
            return slice(first, last + 1)
