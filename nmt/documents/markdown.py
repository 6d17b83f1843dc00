"""Markdown, with GitHub's extensions and HTML in it. pulldown-cmark (pyromark) tells where each part stands."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark
from pyromark import Options

from nmt.documents.document import Document
from nmt.documents.html import TEMPLATE, Flow
from nmt.documents.markdown_anchors import Event, Outline, anchored
from nmt.documents.markdown_writing import EMPHASIS, writer
from nmt.documents.segments import LINE_BREAK, Piece
from nmt.documents.source import File, Source, positions
from nmt.documents.splice import Splice
from nmt.text.marked import Role

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
)
_INLINE = {*EMPHASIS, "Link", "Image"}
# The parser's own option would also take any text between two rules for front matter.
_FRONT_MATTER = re.compile(r"(?ms)(---|\+\+\+)[ \t]*\r?\n(?![ \t]*\r?\n).*?^(\1|\.\.\.)[ \t]*\r?$")
# What is text to CommonMark, and syntax to the programs that people use with it.
_KEPT_LINE = re.compile(rf"(?::::|!!!|\?\?\?\+? |(?:{TEMPLATE}|\{{:[^{{}}\n]*\}})[ \t]*(?![^\r\n]))[^\r\n]*")
_KEPT_MARKER = re.compile(r": +")  # of a definition
_KEPT_WORD = re.compile(
    rf"""{TEMPLATE}
    | \b(?:https?://|www\.)[^\s<>\[\]|`]*[\w/=\#](?<!_)
    | \[\[[^\[\]\n]+\]\] | \[(?:\d+|[!^@][^\[\]\s]+|TOC)\]
    | (?<![\w:]):[a-z][a-z\d_]+:(?![\w:])""",
    re.VERBOSE,
)
_LONE_TAG = re.compile(r"\s*<[^<>]*>[ \t]*\r?\n")
_MAY_LINK_TO_A_HEADING = re.compile(r"""(?:\]\(|\]:|=)[\s<"']*#""")
_TITLE = re.compile(r"""\s("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\s*\)$""")


def read(file: File) -> Document:
    source = Source(file)
    splice = Splice(source.text)
    reader = _Reader(file, source, splice, _with_line_feeds(source.text))
    for event in _events(source.text):
        reader.take(*event)
    reader.flow.finish()

    def encode(translated: str) -> bytes:
        if _MAY_LINK_TO_A_HEADING.search(source.text):
            translated = anchored(translated, Outline(_events(translated)), Outline(_events(source.text)))
        return source.encode(translated)

    return Document.of(file, source, splice, encode)


def _with_line_feeds(text: str) -> str:
    """A lone CR ends a line too. Positions stay the same."""
    return re.sub("\r(?!\n)", "\n", text)


def _events(text: str) -> Iterator[Event]:
    text = _with_line_feeds(text)
    front_matter = _FRONT_MATTER.match(text)
    skipped = front_matter.end() if front_matter else 0
    body = text[skipped:]
    position = positions(body.encode())
    for variant, span in pyromark.events_with_range(body, options=_OPTIONS):
        event, content = _named(variant)
        name, details = _named(content) if event in ("Start", "End") else ("", content)
        yield event, name, details, skipped + position(span["start"]), skipped + position(span["end"])


def _named(variant: Any) -> tuple[str, Any]:
    """pyromark gives a Rust enum as its name, or as {name: content}."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


class _Reader:
    def __init__(self, file: File, source: Source, splice: Splice, text: str) -> None:
        self.flow = Flow(file, source, splice)
        self._source, self._splice, self._text = source, splice, text
        self._open: list[tuple[str, Any]] = [("", None)]
        self._html: list[tuple[int, int]] = []  # the lines of the HTML block that is open
        self._kept = _KEPT_WORD.finditer(text)
        self._next_kept = next(self._kept, None)
        self._done = 0  # all before it has been given to the flow
        self._break: Piece | None = None  # a hard one, which takes in the next line's indent and quote marks
        self._is_in_paragraph = self._begins_line = False

    def take(self, event: str, name: str, details: Any, start: int, end: int) -> None:
        if event == "Start":
            if name == "Heading" and not self._text.startswith("#", start):
                name = "UnderlinedHeading"
            self._open.append((name, details))
            self._source.check_depth(start, len(self._open) - 1)
        elif event == "End":
            _, details = self._open.pop()

        if event == "Html":
            self._html.append((start, end))
        elif event == "Rule" or (name and name not in _INLINE):
            self._end_block()
        elif event == "End":
            self._end_inline(name, details, start, end)
        elif self._open[-1][0] != "CodeBlock" and event != "TaskListMarker":
            if event == "Text" and self._done < start and self._text[start - 1] == "\\":
                start -= 1  # the parser leaves an escape's backslash out
            self._begin_inline(start)
            self._inline(name or event, details, start, end)

    def _end_block(self) -> None:
        if self._is_in_paragraph:
            self.flow.end("p", self._done, self._done)
        if self._html:
            self._html_block()
        self._is_in_paragraph, self._break = False, None

    def _html_block(self) -> None:
        first = position = self._html[0][0]
        lines = []
        for start, end in self._html:  # with spaces for the marks of a quote that holds it
            lines.append(" " * (start - position) + self._text[start:end])
            position = end
        self._html, self.flow.writer = [], self.flow.html_writer
        if _LONE_TAG.fullmatch(lines[0]) and not re.match(r"(?i)\s*<(script|style)", lines[0]):
            self.flow.feed(lines[0], first)  # with text beside it, it might begin no HTML block
            self.flow.end_paragraph()
            first += len(lines.pop(0))
        self.flow.feed("".join(lines), first)
        self.flow.end_paragraph()

    def _begin_inline(self, start: int) -> None:
        if not self._is_in_paragraph:
            self.flow.start("p", [], start, start)  # which ends whatever inline HTML it leaves open
            write = writer(self._splice, next(name for name, _ in reversed(self._open) if name not in _INLINE))
            self.flow.writer = lambda _: write
            self._is_in_paragraph = self._begins_line = True
        if self._break:
            self._break.end, self._break = start, None
        if self._begins_line and (kept := _KEPT_LINE.match(self._text, start) or _KEPT_MARKER.match(self._text, start)):
            self.flow.end_paragraph()
            self._done = kept.end()
        self._begins_line = False

    def _inline(self, name: str, content: Any, start: int, end: int) -> None:
        if name == "Text":
            self._add_text(content, start, end)
        elif start < self._done:
            return
        elif name == "SoftBreak":
            self._add(Piece(None, start, end, " "))
            self._begins_line = True
        elif name == "HardBreak":
            self._break, self._begins_line = Piece(Role.POINT, start, end, LINE_BREAK), True
            self._add(self._break)
        elif name == "InlineHtml":
            self.flow.feed(content[:-1].ljust(end - start - 1) + ">", start)  # as long as it is with quote marks in it
            self._done = end
        elif name in EMPHASIS:
            self._add(Piece(Role.OPEN, start, start + self._delimiter(name, start), name))
        elif name == "Link" and content["link_type"] not in ("Autolink", "Email"):
            self._add(Piece(Role.OPEN, start, start + 1, name))
        elif name == "Image":
            self.flow.start("object", [], start, start)
            self._done = start + 2
        elif name == "FootnoteReference":
            self._add(Piece(Role.POINT, start, end))
        else:  # code, mathematics or an address
            self._add(Piece(Role.WORD, start, end))

    def _end_inline(self, name: str, details: Any, start: int, end: int) -> None:
        if self._break:
            self._break.end, self._break = self._text.find("]", self._done, end), None
        if name in EMPHASIS:
            self._add(Piece(Role.CLOSE, end - self._delimiter(name, start), end, name))
        elif (bracket := self._text.find("]", self._done, end)) >= 0:
            end = self._link_end(details, bracket, end)
            if name == "Link":
                self._add(Piece(Role.CLOSE, bracket, end, name))
            else:
                self.flow.end("object", end, end)
                self._done = end

    def _link_end(self, link: dict[str, Any], bracket: int, end: int) -> int:
        if link["link_type"] == "Collapsed" and self._text.startswith("[]", bracket + 1):
            end = bracket + 3
        if not self.flow.is_translating:
            return end
        if link["link_type"] in ("Collapsed", "Shortcut"):  # its text was its label too
            self._splice.replace(bracket, end, f"][{link['id']}]")
        elif link["link_type"] == "Inline" and link["title"] and (title := _TITLE.search(self._text, bracket, end)):
            self._splice.add([Piece(None, *title.span(1), link["title"])], self._splice.escaping(_quoted))
        return end

    def _add_text(self, text: str, start: int, end: int) -> None:
        if text != self._text[start:end] and not self._text.startswith("\\", start):  # a character reference
            self._add(Piece(None, start, end, text))
            return
        first = end - len(text)
        while (start := max(start, self._done)) < end:
            while self._next_kept and self._next_kept.start() < max(start, first + (start < first)):
                self._next_kept = next(self._kept, None)
            stop = min(end, self._next_kept.start()) if self._next_kept else end
            if start < stop:
                self._add(Piece(None, start, stop, self._text[max(start, first) : stop]))
            if self._next_kept and stop < end:
                self._add(Piece(Role.WORD, *self._next_kept.span()))

    def _add(self, piece: Piece) -> None:
        if piece.start >= self._done:
            self.flow.add(piece)
            self._done = piece.end

    def _delimiter(self, name: str, start: int) -> int:
        return 2 if name == "Strong" or self._text.startswith("~~", start) else 1


def _quoted(title: str) -> str:
    return '"' + re.sub(r'["\\&|]', r"\\\g<0>", title) + '"'
