"""Where the attributes of an HTML or XML start tag stand, which parsers do not tell, and how to change them."""

import html
import re
from collections.abc import Callable

from nmt.documents.segments import Piece
from nmt.documents.splice import Splice

_NAME = re.compile(r"<[^\s/>]*")
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")


class StartTag:
    def __init__(self, splice: Splice, start: int, end: int) -> None:
        self._splice = splice
        name = _NAME.match(splice.text, start, end)
        self._last = name.end() if name else start
        self._values: dict[str, tuple[int, int]] = {}
        for found in _ATTRIBUTE.finditer(splice.text, self._last, end):
            self._last = found.end()
            if found[2]:
                self._values.setdefault(found[1].lower(), found.span(2))

    def set(self, name: str, value: str) -> None:
        if span := self._values.get(name.lower()):
            self._splice.replace(*span, self._quoting(span[0])(value))
        else:
            self._splice.replace(self._last, self._last, f' {name}="{html.escape(value)}"')

    def translate(self, name: str, value: str) -> None:
        if span := self._values.get(name.lower()):
            self._splice.add([Piece(None, *span, value)], self._splice.escaping(self._quoting(span[0])))

    def _quoting(self, position: int) -> Callable[[str], str]:
        quote, reference = ("'", "&#39;") if self._splice.text[position] == "'" else ('"', "&quot;")
        return lambda text: quote + html.escape(text, quote=False).replace(quote, reference) + quote
