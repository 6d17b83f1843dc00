"""XML as a tree that knows where its parts stand in the text. expat parses it, and reads nothing but the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from nmt.documents.source import File, Source, positions

_DECLARED = re.compile(rb"""<\?xml\s[^<>]*?encoding\s*=\s*["'](?!(?i:utf-16))([\w.:-]+)""")
_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


@dataclass(slots=True)
class Text:
    start: int
    end: int
    value: str


@dataclass(slots=True)
class Element:
    name: str  # with its prefix
    attributes: dict[str, str]
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    content: list["Element | Text"] = field(default_factory=list)

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def text(self) -> str:
        return "".join(part.value for part in self.content if isinstance(part, Text))

    @property
    def children(self) -> list["Element"]:
        return [part for part in self.content if isinstance(part, Element)]

    def child(self, local_name: str) -> "Element | None":
        return next((child for child in self.children if child.local_name == local_name), None)

    def descendants(self) -> Iterator["Element"]:
        for child in self.children:
            yield child
            yield from child.descendants()


def parse(file: File) -> tuple[Source, Element]:
    declared = _DECLARED.match(file.data)
    source = Source(file, declared[1].decode() if declared else None)
    return source, _Parser(source).root()


class _Parser:
    def __init__(self, source: Source) -> None:
        self._source, self._utf8 = source, source.text.encode()
        self._position = positions(self._utf8)
        self._open = [Element("", {}, 0, 0)]
        self._text: list[str] = []
        self._done = 0  # the end of the last tag
        self._expat = expat.ParserCreate("utf-8")
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text.append
        self._expat.EntityDeclHandler = self._refuse_entity
        self._expat.SkippedEntityHandler = self._refuse_entity

    def root(self) -> Element:
        try:
            self._expat.Parse(self._utf8, True)
        except expat.ExpatError as error:
            fault = f"this is not well-formed XML ({expat.ErrorString(error.code)}). Mend it, or export it again."
            raise self._source.error(self._position(max(0, self._expat.ErrorByteIndex)), fault) from None
        return self._open[0].children[0]

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        element = Element(name, attributes, *self._tag())
        self._open[-1].content.append(element)
        self._open.append(element)
        self._source.check_depth(element.start, len(self._open) - 1)

    def _end(self, _: str) -> None:
        element = self._open[-1]
        is_empty = self._source.text.startswith("/>", element.inner_start - 2)
        element.inner_end, element.end = (element.inner_start,) * 2 if is_empty else self._tag()
        self._open.pop()

    def _tag(self) -> tuple[int, int]:
        """Where the tag at hand begins and ends. The text before it is complete."""
        start = self._position(self._expat.CurrentByteIndex)
        if self._text:
            self._open[-1].content.append(Text(self._done, start, "".join(self._text)))
            self._text.clear()
        tag = _TAG.match(self._source.text, start)
        self._done = tag.end() if tag else start
        return start, self._done

    def _refuse_entity(self, name: str, *_: object) -> None:
        fault = f"entities such as &{name}; are not read. Write out the text that it stands for."
        raise self._source.error(self._position(self._expat.CurrentByteIndex), fault)
