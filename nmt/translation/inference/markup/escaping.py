"""What the model writes stays text, also beside markup that gives some characters a meaning."""

import re
from collections.abc import Mapping

from nmt.translation.inference.markup.layout import Layout
from nmt.translation.inference.markup.marks import Items, Mark, as_written

# For each kind of markup, how to write the characters that it reserves.
_ESCAPES = [
    (re.compile(r"(?![\]]|<[^>]*=)[^%]*%").match, {"%": "%%"}),
    (re.compile("[<&]").match, {"<": "&lt;", "&": "&amp;"}),
    (re.compile("[{#]").match, {"{": "(", "}": ")"}),
    (re.compile("`").match, {"`": "'"}),
]
_RESERVED = frozenset("%<&{}`")


def escape(translation: Layout, source: Items, letters: Mapping[str, list[str]]) -> None:
    """A character that the source has as text is safe. Those of its `letters` that came across are entities again."""
    tokens = translation.tokens
    if not _RESERVED.isdisjoint(tokens):
        markup = [as_written(item) for item in source if isinstance(item, Mark)]
        text = set("".join(item for item in source if isinstance(item, str)))
        escapes = {old: new for has, table in _ESCAPES if any(map(has, markup)) for old, new in table.items()}
        tokens[:] = [token if token in text else escapes.get(token, token) for token in tokens]
    if letters:
        entities = {letter: iter(written) for letter, written in letters.items()}
        tokens[:] = ["".join(next(entities[c], c) if c in entities else c for c in token) for token in tokens]
