"""What the model writes stays text, also beside markup that gives some characters a meaning."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, repeat

from nmt.translation.inference.alignment.tokens import Alignment
from nmt.translation.inference.markup.layout import Layout
from nmt.translation.inference.markup.marks import Items, Mark, as_written

# For each kind of markup, how to write the characters that it reserves.
_ESCAPES = [
    (re.compile(r"(?![\]]|<[^>]*=)[^%]*%").match, {"%": "%%"}),
    (re.compile("<.|&[^&]").match, {"<": "&lt;", "&": "&amp;"}),
    (re.compile("[{#]").match, {"{": "(", "}": ")"}),
    (re.compile("`").match, {"`": "'"}),
]
_RESERVED = frozenset("%<&{}`")


def escape(translation: Layout, source: Items, letters: Mapping[str, list[str]]) -> None:
    """A character that the source has as text is safe. Those of its `letters` that came across are entities again."""
    tokens, escapes = translation.tokens, {}
    if not _RESERVED.isdisjoint(tokens):
        markup = [as_written(item) for item in source if isinstance(item, Mark)]
        text = set("".join(item for item in source if isinstance(item, str)))
        escapes = {old: new for has, table in _ESCAPES if any(map(has, markup)) for old, new in table.items()}
        escapes = {old: new for old, new in escapes.items() if old not in text}
    if letters:
        entities: dict[str, Iterator[str]] = {letter: iter(written) for letter, written in letters.items()}
        if "&" in letters:  # none may be left bare
            entities["&"] = chain(letters["&"], repeat("&amp;"))
        letter = re.compile(f"[{re.escape(''.join(letters))}]")
        tokens[:] = [letter.sub(lambda match: next(entities[match[0]], match[0]), token) for token in tokens]
    if escapes:
        tokens[:] = [escapes.get(token, token) for token in tokens]


def keep_ampersands(translation: Layout, alignment: Alignment, wanted: int) -> None:
    """Where the model wrote its word for "and", or nothing, the sign comes back."""
    tokens, lost = translation.tokens, []
    if not wanted or not tokens:
        return
    for place in (place for place, token in enumerate(alignment.source) if token == "&"):
        source, target, links = alignment.block_of(place)
        lost.append(target[links[:, place - source.start].argmax()] if target else max(target.start - 1, 0))
    lost.sort(key=lambda place: tokens[place] == "&")
    for place in lost[: max(wanted - tokens.count("&"), 0)]:
        is_conjunction = len(tokens[place]) <= 3 and tokens[place].islower()
        tokens[place] = "&" if is_conjunction else f"{tokens[place]} &"
