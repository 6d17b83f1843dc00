"""XLIFF 1.2 and 2. A unit without a translation gets one, marked for review; those that are there stay."""

import html
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from nmt.documents import xml
from nmt.documents.document import Document
from nmt.documents.segments import LINE_BREAK, Piece, Translations, lines_of
from nmt.documents.source import File, Source
from nmt.documents.splice import Splice
from nmt.documents.tags import StartTag
from nmt.documents.xml import Element, Text
from nmt.text.marked import Role

_PAIRS = {"g", "mrk", "pc"}
_HALVES = {"bpt": Role.OPEN, "bx": Role.OPEN, "sc": Role.OPEN, "sm": Role.OPEN}
_HALVES |= dict.fromkeys(["ept", "ex", "ec", "em"], Role.CLOSE)
_ANGULAR_HALF = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")  # the id of an <x/>
_UNTRANSLATED = {"new", "needs-translation", "initial"}  # states of a target that may be a mere copy of the source
_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "translated", "subState": "nmt:needs-review"}  # the next states are reviewed and final
_LINE_END = re.compile(r"((?<![ \t])[ \t]*+\r?\n\s*)")


class Unit(NamedTuple):
    """A <trans-unit>, or in XLIFF 2 a <segment>."""

    element: Element
    languages: Element  # the <file>, or in XLIFF 2 the root
    source: Element
    target: Element | None
    keeps_spaces: bool

    @property
    def is_version_2(self) -> bool:
        return self.element.local_name == "segment"

    @property
    def language_keys(self) -> tuple[str, str]:
        return ("srcLang", "trgLang") if self.is_version_2 else ("source-language", "target-language")

    @property
    def state(self) -> str:
        holder = self.element if self.is_version_2 else self.target
        return holder.attributes.get("state", "") if holder else ""

    @property
    def is_translated(self) -> bool:
        if self.target is None:
            return False
        text, original = words(self.target), words(self.source)
        if not (text or original):  # inline codes are all that there is to it
            return bool(self.target.children) and self.state not in _UNTRANSLATED
        return bool(text) and not (self.state in _UNTRANSLATED and text == original)

    def gaps(self) -> list[tuple[Element, Element]]:
        """The segments that a CAT tool has left empty in the target, each after its source."""
        sources = {each.attributes.get("mid"): each for each in _marked_segments(self.source)}
        empty = [each for each in _marked_segments(self.target) if not each.content] if self.target else []
        return [(sources[each.attributes.get("mid")], each) for each in empty if each.attributes.get("mid") in sources]


def read(file: File) -> Document:
    source, root = xml.parse(file)
    found = units(source, root)
    splice, sources = Splice(source.text), Splice(source.text)  # a target is its source as `sources` renders it
    _follow_target(file, source, splice, found)
    for unit in found:
        if unit.is_translated:
            _fill_gaps(splice, sources, unit)
        if unit.is_translated or not unit.source.content:
            continue
        for passage in _marked_segments(unit.source) or [unit.source]:
            _add(sources, passage, unit.keeps_spaces)
        start, end = (unit.target.start, unit.target.end) if unit.target else (unit.source.end, unit.source.end)
        splice.edit(start, end, partial(_write, file, sources, unit))
        if unit.is_version_2:
            _set(splice, unit.element, _REVIEW_2)
    splice.segments = sources.segments
    return Document.of(file, source, splice, source.encode_markup)


def units(source: Source, root: Element) -> list[Unit]:
    """Those that are not marked translate="no"."""
    if root.local_name != "xliff":
        raise source.error(root.start, f"this is <{root.name}>, not <xliff>. Export it as XLIFF 1.2 or 2.")
    return list(_units(source, root, root, is_wanted=True, keeps_spaces=False))


def words(element: Element) -> str:
    """Its text without inline codes."""
    pieces = _pieces(element, "", keeps_spaces=False)
    return " ".join("".join(_as_text(piece) for piece in pieces).split())


def _as_text(piece: Piece) -> str:
    if piece.role is None:
        return piece.value
    return " " if piece.role in (Role.WORD, Role.POINT) else ""


def _units(source: Source, element: Element, languages: Element, is_wanted: bool, keeps_spaces: bool) -> Iterator[Unit]:
    is_wanted = {"yes": True, "no": False}.get(element.attributes.get("translate", ""), is_wanted)
    keeps_spaces = {"preserve": True, "default": False}.get(element.attributes.get("xml:space", ""), keeps_spaces)
    if "source-language" in element.attributes or (element.local_name == "file" and element.child("body")):
        languages = element
    if element.local_name in ("trans-unit", "segment"):
        text = element.child("seg-source") or element.child("source")
        if text is None:
            raise source.error(element.start, f"this <{element.name}> has no <source>. Add one, or remove it.")
        if is_wanted:
            keeps_spaces = keeps_spaces or text.attributes.get("xml:space") == "preserve"
            yield Unit(element, languages, text, element.child("target"), keeps_spaces)
    elif element.local_name in ("xliff", "file", "body", "group", "unit"):
        for child in element.children:
            yield from _units(source, child, languages, is_wanted, keeps_spaces)


def _follow_target(file: File, source: Source, splice: Splice, found: list[Unit]) -> None:
    done = set()
    for unit in found:
        element, key = unit.languages, unit.language_keys[1]
        language = element.attributes.get(key)
        if not file.target or (language and file.is_in_target(language)):
            continue
        if language and unit.is_translated:
            raise source.other_language(element.start, language, file.target)
        if element.start not in done:
            _set(splice, element, {key: file.target})
            done.add(element.start)


def _set(splice: Splice, element: Element, attributes: dict[str, str]) -> None:
    tag = StartTag(splice, element.start, element.inner_start)
    for name, value in attributes.items():
        tag.set(name, value)


def _marked_segments(element: Element) -> list[Element]:
    """The parts into which an XLIFF 1.2 tool has cut it."""
    return [each for each in element.descendants() if each.attributes.get("mtype") == "seg"]


def _add(sources: Splice, passage: Element, keeps_spaces: bool) -> None:
    for line in lines_of(list(_pieces(passage, sources.text, keeps_spaces))):
        sources.add(line, sources.escaping(partial(html.escape, quote=False)))


def _fill_gaps(splice: Splice, sources: Splice, unit: Unit) -> None:
    gaps = unit.gaps()
    for original, gap in gaps:
        _add(sources, original, unit.keeps_spaces)
        splice.edit(gap.start, gap.end, partial(sources.render, start=original.start, end=original.end))
    if gaps and unit.target:
        _set(splice, unit.target, _REVIEW_1)


def _pieces(element: Element, text: str, keeps_spaces: bool) -> Iterator[Piece]:
    for part in element.content:
        if isinstance(part, Text):
            yield from _lines(part, text, keeps_spaces)
            continue
        name, attributes = part.local_name, part.attributes
        is_kept = attributes.get("translate") == "no" or attributes.get("mtype") == "protected"
        if name in _PAIRS and part.content and not is_kept:
            yield Piece(Role.OPEN, part.start, part.inner_start, name)
            yield from _pieces(part, text, keeps_spaces)
            yield Piece(Role.CLOSE, part.inner_end, part.end, name)
        elif name in _HALVES:
            partner = attributes.get("rid") or attributes.get("startRef") or attributes.get("id")
            yield Piece(_HALVES[name], part.start, part.end, f"#{partner}")
        elif name == "x" and (half := _ANGULAR_HALF.fullmatch(attributes.get("id", ""))):
            yield Piece(Role.OPEN if half[1] == "START" else Role.CLOSE, part.start, part.end, half[2])
        elif attributes.get("ctype") == "lb" or attributes.get("subType") == "xlf:lb":
            yield Piece(Role.POINT, part.start, part.end, LINE_BREAK)
        else:
            yield Piece(Role.POINT if name == "it" else Role.WORD, part.start, part.end)


def _lines(part: Text, text: str, keeps_spaces: bool) -> Iterator[Piece]:
    """A line end is kept if spaces are, or if no indent shows that it is only the file's layout."""
    raw = text[part.start : part.end]
    if "\n" not in raw or "<" in raw:  # a comment or CDATA cannot be cut
        yield Piece(None, part.start, part.end, part.value)
        return
    start = part.start
    for index, piece in enumerate(_LINE_END.split(raw)):
        is_break = index % 2 and (keeps_spaces or piece.endswith("\n"))
        end = start + len(piece)
        yield Piece(Role.POINT, start, end, LINE_BREAK) if is_break else Piece(None, start, end, html.unescape(piece))
        start = end


def _write(file: File, sources: Splice, unit: Unit, translations: Translations) -> str:
    name = unit.source.name.removesuffix(unit.source.local_name) + "target"
    attributes = dict(unit.target.attributes) if unit.target else {}
    if "xml:space" in unit.source.attributes:
        attributes.setdefault("xml:space", unit.source.attributes["xml:space"])
    if file.target and not file.is_in_target(attributes.get("xml:lang", file.target)):
        attributes["xml:lang"] = file.target
    if not unit.is_version_2:
        attributes |= _REVIEW_1
    spelt = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
    before = "" if unit.target else sources.text[unit.element.inner_start : unit.element.children[0].start]
    indent = before if before.isspace() else ""
    content = sources.render(translations, unit.source.inner_start, unit.source.inner_end)
    return f"{indent}<{name}{spelt}>{content}</{name}>"
