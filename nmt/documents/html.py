"""HTML pages and fragments. The standard library's parser finds the tags, and `Flow` follows the text between them."""

import codecs
import html
import re
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser
from itertools import pairwise

from nmt.documents.document import Document
from nmt.documents.segments import LINE_BREAK, Piece, has_letters, labels_of, lines_of
from nmt.documents.source import File, Source
from nmt.documents.splice import Splice, Writer
from nmt.documents.tags import StartTag
from nmt.text.languages import is_right_to_left, same_language
from nmt.text.marked import Role


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_ENDS_A_PARAGRAPH = _names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p pre search section summary table ul xmp"
)
_BLOCKS = _ENDS_A_PARAGRAPH | _names(
    "base body caption col colgroup desc frame frameset head html legend noframes optgroup option tbody td text tfoot "
    "th thead title tr"
)
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
_CODE = _names("code kbd listing math pre samp textarea tt var xmp")
_NEVER_TEXT = _names("iframe noembed script style")
# Each stands in a sentence as one thing, and has its own text translated apart.
_OBJECTS = _names(
    "audio button canvas datalist embed img input noscript object rp rt select svg template textarea video"
)
_UNSEEN = _names("datalist link meta noscript rp rt script style template")
_LABELS = _names("a label small span time")  # which style sheets set apart
# A start tag ends an open element of the first names, unless one of the second is open inside that.
_IMPLIED_ENDS: dict[str, tuple[Set[str], Set[str]]] = {
    "a": ({"a"}, _BLOCKS),
    "body": ({"head"}, set()),
    "li": ({"li"}, {"ul", "ol", "menu"}),
    "option": ({"option"}, {"select"}),
    "tr": ({"tr"}, {"table"}),
    **dict.fromkeys(["dd", "dt"], ({"dd", "dt"}, {"dl"})),
    **dict.fromkeys(["tbody", "tfoot"], ({"thead", "tbody"}, {"table"})),
    **dict.fromkeys(["td", "th"], ({"td", "th"}, {"table"})),
    **dict.fromkeys(["rp", "rt"], ({"rp", "rt"}, {"ruby"})),
}
_SEEN_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label", "aria-description")
_SEEN_METADATA = _names("description keywords og:title og:description twitter:title twitter:description")

_DECLARED = re.compile(
    rb"""(?is)<!--.*?-->|(?:<meta\s[^<>]*?charset|<\?xml\s[^<>]*?encoding)\s*=\s*["']?\s*([\w.:-]+)"""
)
_WHOLE_PAGE = re.compile(rb"(?i)<(!doctype|html|head|body)[\s>]")
_DECLARED_WITHIN = 8192  # bytes
_END = "<end-of-text/>"
TEMPLATE = r"\{\{[^{}\n]*\}\}|\{%[^{}\n]*%\}"  # of Jinja, Liquid, Hugo and their kin
_PROGRAM = re.compile(r"(?s)<\?(?:php|=)(?:(?!<\?).)*?\?>|<%(?:(?!<%).)*?%>")  # PHP, ERB, JSP
_PRINTS = re.compile(r"<[?%]=|<\?php\s+echo\b")

Attributes = list[tuple[str, str | None]]


def read(file: File) -> Document:
    head = file.data[:_DECLARED_WITHIN]
    declared = next((label.decode() for label in _DECLARED.findall(head) if label), None)
    # Browsers do the same: a declaration that can be read as ASCII is not in UTF-16.
    source = Source(file, "utf-8" if declared and declared.lower().startswith("utf-16") else declared)
    if not (declared or file.encoding) and file.data.isascii() and _WHOLE_PAGE.search(head):
        source.codec = codecs.lookup("ascii")  # a browser would have to guess what other bytes mean
    splice = Splice(source.text)
    flow = Flow(file, source, splice)
    unfinished = flow.feed(source.text, 0)
    if unfinished is not None:
        raise source.error(unfinished, "this tag, comment or script never ends. Close it, or write < as &lt;.")
    flow.finish()
    return Document.of(file, source, splice, source.encode_markup)


def _escaped(templates: set[str], text: str) -> str:
    """Template code that the original has unescaped stays so."""
    parts = re.split(f"({TEMPLATE})", text)
    return "".join(part if part in templates else html.escape(part, quote=False) for part in parts)


@dataclass(slots=True)
class _Element:
    name: str
    start: int
    is_translated: bool
    around: list[Piece] | None = None  # the paragraph so far, if the element stands in it as one thing


class Flow:
    """Gathers text and inline tags into paragraphs. Markdown's reader tells it of its own elements too."""

    def __init__(self, file: File, source: Source, splice: Splice) -> None:
        self._file, self._source, self._splice = file, source, splice
        self.writer: Callable[[str], Writer] = self.html_writer  # for a paragraph, given as the file has it
        self._open = [_Element("", 0, is_translated=True)]
        self._pieces: list[Piece] = []
        self._languages = [file.source] if file.source else []  # those that the page is taken to be in
        self._has_prose = self._has_link = False

    @property
    def is_translating(self) -> bool:
        return self._open[-1].is_translated

    def feed(self, text: str, position: int) -> int | None:
        """HTML that stands at this position in the file. If something in it never ends, where that begins."""
        return _Tokens(self, text, position).run()

    def finish(self) -> None:
        self._close_from(1, len(self._source.text), len(self._source.text))
        self.end_paragraph()

    def add(self, piece: Piece) -> None:
        if not self.is_translating:
            return
        self._pieces.append(piece)
        if piece.role is None and not self._has_prose and has_letters(piece.value):
            self._has_prose = all(element.name != "a" for element in self._open)

    def end_paragraph(self) -> None:
        for line in lines_of(self._pieces):
            for part in filter(None, labels_of(line, _LABELS)):
                self._splice.add(part, self.writer(self._source.text[part[0].start : part[-1].end]))
        self._pieces, self._has_prose, self._has_link = [], False, False

    def html_writer(self, original: str) -> Writer:
        return self._splice.escaping(partial(_escaped, set(re.findall(TEMPLATE, original))))

    def start(self, name: str, attributes: Attributes, start: int, end: int, is_empty: bool = False) -> None:
        if name in _ENDS_A_PARAGRAPH:
            self._close_implied({"p"}, {"button", "object", "td", "th", "template"}, start)
        if name in _IMPLIED_ENDS:
            self._close_implied(*_IMPLIED_ENDS[name], start)
        values = {key: value or "" for key, value in reversed(attributes)}
        element = _Element(name, start, self._read_attributes(name, values, start, end))
        is_empty = is_empty or name in _VOID
        if name in _BLOCKS or (name == "a" and self._has_link and not self._has_prose):  # a menu is no sentence
            self.end_paragraph()
        if name not in _BLOCKS:
            if name in _OBJECTS or element.is_translated != self.is_translating:
                element.around, self._pieces = self._pieces, []
            elif is_empty:
                self.add(Piece(Role.POINT, start, end, LINE_BREAK if name == "br" else ""))
            else:
                self.add(Piece(Role.OPEN, start, end, name))
        self._open.append(element)
        self._source.check_depth(start, len(self._open) - 1)
        if is_empty:
            self._close_from(len(self._open) - 1, end, end)

    def end(self, name: str, start: int, end: int) -> None:
        depth = self._depth_of({name}, set() if name in _BLOCKS or name in _OBJECTS else _BLOCKS)
        is_object = bool(depth) and self._open[depth].around is not None
        if depth:
            self._close_from(depth, start, end)
        if name in _BLOCKS:
            self.end_paragraph()
        elif not is_object:
            self._has_link = self._has_link or name == "a"
            last = self._pieces[-1] if self._pieces else None
            if last and (last.role, last.value) == (Role.OPEN, name):  # an anchor or an icon
                self._pieces[-1] = Piece(Role.POINT, last.start, end)
            else:
                self.add(Piece(Role.CLOSE, start, end, name))

    def _depth_of(self, names: Set[str], barriers: Set[str]) -> int:
        for depth in range(len(self._open) - 1, 0, -1):
            if self._open[depth].name in names:
                return depth
            if self._open[depth].name in barriers:
                break
        return 0

    def _close_implied(self, names: Set[str], barriers: Set[str], position: int) -> None:
        if depth := self._depth_of(names, barriers):
            self._close_from(depth, position, position)

    def _close_from(self, depth: int, start: int, end: int) -> None:
        """The element at this depth ends with the tag between `start` and `end`, and those inside it before that."""
        while len(self._open) > depth:
            element = self._open.pop()
            if element.name in _BLOCKS or element.around is not None:
                self.end_paragraph()
            if element.around is not None:
                self._pieces, self._has_prose = element.around, bool(element.around)
                role = Role.POINT if element.name in _UNSEEN else Role.WORD
                self.add(Piece(role, element.start, end if len(self._open) == depth else start))

    def _read_attributes(self, name: str, values: dict[str, str], start: int, end: int) -> bool:
        """Whether the element's content is to be translated."""
        asked = values.get("translate", "inherit").lower()
        language = values.get("lang") or values.get("xml:lang")
        if language and name in ("html", "body"):
            self._languages.append(language)
        is_foreign = language and self._languages and not any(same_language(language, own) for own in self._languages)
        if asked == "no" or "notranslate" in values.get("class", "").split() or is_foreign:
            return False
        is_asked_for = asked in ("yes", "")
        if not (is_asked_for or self.is_translating):
            return False
        is_translated = name not in _NEVER_TEXT and (is_asked_for or name not in _CODE)
        if values:
            tag = StartTag(self._splice, start, end)
            for key in _seen_attributes(name, values):
                tag.translate(key, values[key])
            if is_translated:
                self._follow_target(tag, name, values)
        return is_translated

    def _follow_target(self, tag: StartTag, name: str, values: dict[str, str]) -> None:
        if not (target := self._file.target):
            return
        keys = ["content"] if values.get("http-equiv", "").lower() == "content-language" else ["lang", "xml:lang"]
        for key in keys:
            if values.get(key) and not self._file.is_in_target(values[key]):
                tag.set(key, target)
        if name == "html" or (name == "body" and values.get("dir")):
            direction = "rtl" if is_right_to_left(target) else "ltr"
            if values.get("dir", "ltr").lower() not in (direction, "auto"):
                tag.set("dir", direction)


def _seen_attributes(name: str, values: dict[str, str]) -> list[str]:
    keys = [] if name in ("link", "style") else [*_SEEN_ATTRIBUTES]  # there, a title is a style sheet's key
    if name == "meta" and values.get("name", values.get("property", "")).lower() in _SEEN_METADATA:
        keys.append("content")
    elif name == "input" and values.get("type", "").lower() in ("button", "reset", "submit"):
        keys.append("value")
    elif name in ("optgroup", "option", "track"):
        keys.append("label")
    return [key for key in keys if key in values and "<??" not in values[key]]  # see _as_instruction


def _as_instruction(program: re.Match[str]) -> str:
    """As long, and with nothing in it that would end it or the attribute that holds it."""
    return "<?" + re.sub(r"[^\n]", "?", program[0][2:-1]) + ">"


class _Tokens(HTMLParser):
    """The parser tells where a token begins. So each is passed on when the next one shows where it ends."""

    def __init__(self, flow: Flow, text: str, position: int) -> None:
        super().__init__()
        self._flow, self._text, self._first = flow, text, position
        self._line_starts = [position, *(position + found.end() for found in re.finditer("\n", text))]
        self._start, self._end = position, position + len(text)
        self._waiting: Callable[[int, int], None] = lambda start, end: None

    def run(self) -> int | None:
        """`close` would make text of an unfinished tag, in quadratic time. A last tag of our own finds one instead."""
        with suppress(AssertionError):  # how it refuses <![nonsense
            self.feed(_PROGRAM.sub(_as_instruction, self._text) + _END)
        if self._start == self._end:
            return None
        if self._position() > self._end:  # the last token ran on into our tag
            unfinished = self._start
        else:
            unfinished = self._start if self.cdata_elem else self._position()
            self._next(self._waiting)
        self._flow.add(Piece(Role.POINT, self._start, self._end))
        return unfinished

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        self._next(partial(self._flow.start, tag, attrs))

    def handle_startendtag(self, tag: str, attrs: Attributes) -> None:
        self._next(partial(self._flow.start, tag, attrs, is_empty=True))

    def handle_endtag(self, tag: str) -> None:
        self._next(partial(self._flow.end, tag))

    def handle_data(self, data: str) -> None:
        self._next(self._add_text)

    def handle_comment(self, data: str) -> None:
        role = Role.WORD if _PRINTS.match(self._text, self._position() - self._first) else Role.POINT
        self._next(lambda start, end: self._flow.add(Piece(role, start, end)))

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def _add_text(self, start: int, end: int) -> None:
        """The spaces at its edges apart, so that they stay as they are typed."""
        text = self._text[start - self._first : end - self._first]
        first = end - len(text.lstrip())
        for left, right in pairwise([start, first, first + len(text.strip()), end]):
            if left < right:
                self._flow.add(Piece(None, left, right, html.unescape(text[left - start : right - start])))

    def _position(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def _next(self, token: Callable[[int, int], None]) -> None:
        position = self._position()
        self._waiting(self._start, position)
        self._waiting, self._start = token, position
