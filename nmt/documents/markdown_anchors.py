"""A link to a heading names the heading's words, which translating changes. So such a heading gets an anchor.

Rewriting the link would not do: each program makes another name of a heading such as "Über uns".
"""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

Event = tuple[str, str, Any, int, int]  # its kind, the element's name, its details, its start and its end

_ATTRIBUTE = re.compile(r"""(?i)\s(href|id|name)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")


@dataclass
class _Heading:
    has_id: bool
    start: int | None = None  # of its content
    text: str = ""


class Outline:
    def __init__(self, events: Iterable[Event]) -> None:
        self.headings: list[_Heading] = []
        self._addresses: list[str] = []
        self._ids: set[str] = set()
        heading = None
        for event, name, details, start, _ in events:
            if name == "Heading":
                heading = self._add_heading(details["id"]) if event == "Start" else None
            elif heading:
                heading.start = start if heading.start is None else heading.start
                heading.text += details if event in ("Text", "Code") else ""
            if (event, name) == ("Start", "Link"):
                self._addresses.append(details["dest_url"])
            elif event in ("Html", "InlineHtml"):
                self._add_attributes(details)

    def _add_heading(self, id_: str | None) -> _Heading:
        self._ids.add(id_ or "")
        self.headings.append(_Heading(bool(id_)))
        return self.headings[-1]

    def _add_attributes(self, markup: str) -> None:
        for name, quoted in _ATTRIBUTE.findall(markup):
            value = html.unescape(quoted.strip("\"'"))
            if name.lower() == "href":
                self._addresses.append(value)
            else:
                self._ids.add(value)

    def slugs(self) -> list[str]:
        """The headings' names, as GitHub makes them."""
        seen, slugs = Counter[str](), []
        for heading in self.headings:
            kept = (each for each in heading.text.lower() if each in " -_" or unicodedata.category(each)[0] in "LMN")
            slug = "".join(kept).replace(" ", "-")
            slugs.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        return slugs

    def linked(self) -> dict[int, list[str]]:
        """For each heading that is reached by its words, the names that the links give it."""
        exact = {slug: number for number, slug in enumerate(self.slugs()) if not self.headings[number].has_id}
        loose = {_bare(slug): number for slug, number in reversed(exact.items())}
        names: dict[int, list[str]] = {}
        for name in dict.fromkeys(unquote(address[1:]) for address in self._addresses if address.startswith("#")):
            number = exact.get(name, loose.get(_bare(name)))
            if name and name not in self._ids and number is not None:
                names.setdefault(number, []).append(name)
        return names


def anchored(text: str, translated: Outline, original: Outline) -> str:
    """The translated text, in which each linked heading whose name has changed also has its old one."""
    linked, parts, done = original.linked(), [], 0
    for number, (heading, new, old) in enumerate(
        zip(translated.headings, translated.slugs(), original.slugs(), strict=False)
    ):
        if number in linked and new != old and heading.start is not None:
            start = heading.start - (text[heading.start - 1 : heading.start] == "\\")  # the parser leaves that out
            parts += [text[done:start], *(f'<a id="{html.escape(name)}"></a>' for name in linked[number])]
            done = start
    return "".join([*parts, text[done:]])


def _bare(name: str) -> str:
    """What all programs' names for a heading share: they differ in accents, hyphens and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.lower())))
