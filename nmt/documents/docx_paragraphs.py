"""The paragraphs of one part of a DOCX.

Word cuts text into runs at every change of format, spelling mark and editing session. So runs are joined, a format
that differs from the plainest becomes a pair of tags, and a translated paragraph gets new runs.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from nmt.documents import xml
from nmt.documents.segments import LINE_BREAK, Piece, Segment, Translations, has_letters, lines_of, paired, segment_of
from nmt.documents.source import File
from nmt.documents.splice import Splice
from nmt.documents.tags import StartTag
from nmt.documents.xml import Element
from nmt.text.languages import is_right_to_left, likely_locale
from nmt.text.marked import Role

_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "fldSimple", "sdt"}
_DELETED = {"del", "moveFrom"}
_STALE = {"proofErr", "lastRenderedPageBreak", "softHyphen", "rPr"}  # nothing that a translation should keep
_UNSEEN = {"commentReference", "annotationRef", "footnoteRef", "endnoteRef", "footnoteReference", "endnoteReference"}
_FILLED_BY_WORD = {"checkbox", "comboBox", "dropDownList", "date", "citation", "dataBinding", "picture"}
_AFTER_LANGUAGE = {"eastAsianLayout", "specVanish", "oMath", "rPrChange", ""}  # in a run's properties
_CODE_STYLE = re.compile(
    r"(?i)(HTML|Source|Inline)?Code(Char|Block)?|Verbatim(Char)?|HTML(Preformatted|Keyboard)|PreformattedText|SourceText"
)
_GAP, _FORMAT, _FIELD = "gap", "format", "field"  # values of pieces. A gap, such as a tab, ends a segment.


class _Format(NamedTuple):
    """A run's properties, as the file spells them."""

    properties: tuple[str, ...]
    language_at: int  # where the schema wants the language among them


@dataclass(slots=True)
class _Item(Piece):
    spans: list[tuple[str | None, int, int]] = field(default_factory=list)  # with how its run begins, if it is in one
    format: _Format | None = None  # of text
    field_mark: str = ""  # begin, separate or end
    instruction: str = ""


class _Stretch(NamedTuple):
    items: Sequence[Piece]
    segment: Segment | None = None
    plainest: _Format | None = None


class Paragraphs:
    def __init__(self, file: File) -> None:
        self._source, root = xml.parse(file)
        self._splice, self._text = Splice(self._source.text), self._source.text
        self._prefix = root.name.removesuffix(root.local_name)
        self._language = self._language_property(file.target) if file.target else None
        self.found: list[tuple[int, Segment]] = []  # each with its paragraph's number
        self.count = 0
        self._visit(root)

    def render(self, translations: Translations) -> bytes:
        return self._source.encode_markup(self._splice.render(translations))

    def _name(self, element: Element) -> str:
        """Nothing for an element that is not WordprocessingML's own."""
        return element.local_name if element.name == self._prefix + element.local_name else ""

    def _visit(self, element: Element) -> None:
        if self._name(element) == "p":
            self.count += 1
            self._paragraph(element)
        elif element.local_name == "docPr":  # a picture's description
            tag, known = StartTag(self._splice, element.start, element.inner_start), len(self._splice.segments)
            for key in ("title", "descr"):
                tag.translate(key, element.attributes.get(key, ""))
            self.found += [(self.count, segment) for segment in self._splice.segments[known:]]
        if self._name(element) not in _DELETED:
            for child in element.children:
                self._visit(child)

    def _paragraph(self, paragraph: Element) -> None:
        properties = paragraph.child("pPr")
        if self._has_code_style(properties, "pStyle"):
            return
        items = _with_fields(list(self._items(paragraph)))
        stretches = [_formatted(stretch) for line in lines_of(items) for stretch in _stretches(line)]
        if segments := [stretch.segment for stretch in stretches if stretch.segment]:
            self.found += [(self.count, segment) for segment in segments]
            start = properties.end if properties else paragraph.inner_start
            self._splice.edit(start, paragraph.inner_end, partial(self._write, stretches))

    def _items(self, parent: Element) -> Iterator[_Item]:
        for child in parent.children:
            name = self._name(child)
            inner = child.child("sdtContent") if name == "sdt" else child
            if name == "r":
                yield from self._run(child)
            elif name in _CONTAINERS and inner and inner.children and not self._is_filled_by_word(child):
                properties = inner.child(f"{name}Pr")
                yield _item(Role.OPEN, None, child.start, properties.end if properties else inner.inner_start, name)
                yield from self._items(inner)
                yield _item(Role.CLOSE, None, inner.inner_end, child.end, name)
            elif name not in _STALE and name != f"{parent.local_name}Pr":
                is_seen = name in ("fldSimple", "sdt", "")
                yield _item(Role.WORD if is_seen else Role.POINT, None, child.start, child.end)

    def _run(self, run: Element) -> Iterator[_Item]:
        properties = run.child("rPr")
        opening = self._text[run.start : properties.end if properties else run.inner_start]
        hidden = properties and properties.child("vanish")
        is_hidden = hidden and self._attribute(hidden, "val") not in ("0", "false", "off")
        is_code = self._has_code_style(properties, "rStyle")
        is_underlined = properties and properties.child("u")
        for child in run.children:
            name = self._name(child)
            item = partial(_item, opening=opening, start=child.start, end=child.end)
            if name in _STALE:
                continue
            if name in ("fldChar", "instrText"):
                mark = item(Role.POINT, value=_GAP)
                mark.field_mark, mark.instruction = self._attribute(child, "fldCharType"), child.text
                yield mark
            elif is_hidden or name in _UNSEEN:
                yield item(Role.POINT)
            elif is_underlined and len(child.text) > 1 and child.text.isspace():  # a form's blank
                yield item(Role.WORD)
            elif name in ("t", "noBreakHyphen") and not is_code:
                text = item(None, value=child.text if name == "t" else "-")
                text.format = self._format(properties)
                yield text
            elif name in ("tab", "ptab") or (name == "br" and self._attribute(child, "type") in ("page", "column")):
                yield item(Role.POINT, value=_GAP)
            elif name in ("br", "cr"):
                yield item(Role.POINT, value=LINE_BREAK)
            else:
                is_floating = any(each.local_name == "anchor" for each in child.descendants())
                yield item(Role.POINT if is_floating else Role.WORD)

    def _format(self, properties: Element | None) -> _Format:
        """Without the marks of language and proofing, which differ between runs that look the same."""
        kept = []
        for child in properties.children if properties else ():
            is_only_hint = child.local_name == "rFonts" and set(child.attributes) <= {f"{self._prefix}hint"}
            if self._name(child) not in ("lang", "noProof") and not is_only_hint:
                kept.append(child)
        late = (index for index, child in enumerate(kept) if self._name(child) in _AFTER_LANGUAGE)
        return _Format(tuple(self._text[child.start : child.end] for child in kept), next(late, len(kept)))

    def _is_filled_by_word(self, container: Element) -> bool:
        if container.local_name == "fldSimple":
            return not _is_link(self._attribute(container, "instr"))
        properties = container.child("sdtPr")
        return properties is not None and any(child.local_name in _FILLED_BY_WORD for child in properties.children)

    def _has_code_style(self, properties: Element | None, key: str) -> bool:
        style = properties.child(key) if properties else None
        return style is not None and bool(_CODE_STYLE.fullmatch(self._attribute(style, "val")))

    def _attribute(self, element: Element, name: str) -> str:
        return element.attributes.get(self._prefix + name, "")

    def _language_property(self, target: str) -> str:
        """On each translated run, as Word itself sets it, so that the styles stay as they are."""
        kind = "bidi" if is_right_to_left(target) else "eastAsia" if target[:2] in ("zh", "ja", "ko") else "val"
        return f'<{self._prefix}lang {self._prefix}{kind}="{likely_locale(target)}"/>'

    def _write(self, stretches: list[_Stretch], translations: Translations) -> str | None:
        if not any(stretch.segment in translations for stretch in stretches):
            return None
        spelt = []
        for items, segment, plainest in stretches:
            if segment and segment in translations:
                translated = segment.pieces(translations[segment])
                items = [*items[: segment.within.start], *translated, *items[segment.within.stop :]]
            formats = [plainest]
            for item in items:
                if not isinstance(item, _Item):
                    spelt.append(self._new_run(item.value, formats[-1] or _Format((), 0)))
                elif item.role is Role.OPEN and item.value == _FORMAT:
                    formats.append(item.format)
                elif item.role is Role.CLOSE and item.value == _FORMAT:
                    formats.pop()
                else:
                    spelt += [self._old(*span, translations) for span in item.spans]
        return "".join(spelt)

    def _old(self, opening: str | None, start: int, end: int, translations: Translations) -> str:
        text = self._splice.render(translations, start, end)
        return text if opening is None else f"{opening}{text}</{self._prefix}r>"

    def _new_run(self, text: str, format: _Format) -> str:
        w, properties = self._prefix, list(format.properties)
        if self._language:
            properties.insert(format.language_at, self._language)
        spelt = f"<{w}rPr>{''.join(properties)}</{w}rPr>" if properties else ""
        return f'<{w}r>{spelt}<{w}t xml:space="preserve">{html.escape(text, quote=False)}</{w}t></{w}r>'


def _item(role: Role | None, opening: str | None, start: int, end: int, value: str = "") -> _Item:
    return _Item(role, start, end, value, [(opening, start, end)])


def _is_link(instruction: str) -> bool:
    return instruction.lstrip().upper().startswith("HYPERLINK")


def _with_fields(items: list[_Item]) -> list[_Item]:
    """A link becomes a pair. Another field, such as a page number, becomes one word, since Word writes its text.

    The marks of a field that goes beyond the paragraph, as a table of contents does, remain gaps.
    """
    result: list[_Item] = []
    beginnings: list[int] = []
    for item in items:
        if item.field_mark == "begin":
            beginnings.append(len(result))
        result.append(item)
        if item.field_mark == "end" and beginnings:
            first = beginnings.pop()
            parts = result[first:]
            if len(paired(parts)) < sum(part.role in (Role.OPEN, Role.CLOSE) for part in parts):
                continue
            shown = next((index + 1 for index, part in enumerate(parts) if part.field_mark == "separate"), 0)
            head = parts[:shown]
            if _is_link("".join(part.instruction for part in head)) and all(part.role is Role.POINT for part in head):
                result[first:] = [_merged(Role.OPEN, head), *parts[shown:-1], _merged(Role.CLOSE, [item])]
            else:
                result[first:] = [_merged(Role.WORD, parts)]
    return result


def _merged(role: Role, parts: list[_Item]) -> _Item:
    return _Item(role, parts[0].start, parts[-1].end, _FIELD, [span for part in parts for span in part.spans])


def _stretches(items: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    """Cut at gaps, and at tags whose partners lie beyond them: moving words past those would break the XML."""
    partners = paired(items)
    start = 0
    for index, item in enumerate(items):
        is_lone = item.role in (Role.OPEN, Role.CLOSE) and index not in partners
        if is_lone or (item.role is Role.POINT and item.value == _GAP):
            yield from _stretches(items[start:index])
            yield [item]
            start = index + 1
    if start:
        yield from _stretches(items[start:])
    elif items:
        yield items


def _formatted(items: Sequence[Piece]) -> _Stretch:
    lengths: Counter[_Format] = Counter()
    for item in items:
        if isinstance(item, _Item) and item.format and item.value.strip():
            lengths[item.format] += len(item.value) if has_letters(item.value) else 0
    if not lengths:
        return _Stretch(items)
    plainest = min(lengths, key=lambda format: (not lengths[format], len(format.properties), -lengths[format]))
    result: list[Piece] = []
    current, closing = plainest, _Item(Role.CLOSE, 0, 0, _FORMAT)
    for item in items:
        wanted = plainest if item.role in (Role.OPEN, Role.CLOSE) else current
        if isinstance(item, _Item) and item.format and (item.value.strip() or item.format == plainest):
            wanted = item.format
        if current not in (wanted, plainest):
            result.append(closing)
        if wanted not in (current, plainest):
            result.append(_Item(Role.OPEN, item.start, item.start, _FORMAT, format=wanted))
        result.append(item)
        current = wanted
    if current != plainest:
        result.append(closing)
    return _Stretch(result, segment_of(result), plainest)
