"""What workers do. Each task is a value that is called with the models and some items, from one request or many."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from nmt.server.models import Models
from nmt.server.pairs import Pair
from nmt.server.schema import Alignment
from nmt.text.cleaning import clean_source
from nmt.translation.inference.glossary.terms import Glossary
from nmt.translation.inference.guards.splitting import sentences
from nmt.translation.inference.results import Flags

Terms = tuple[tuple[str, str | None], ...]  # a glossary


@lru_cache(maxsize=8)
def glossary(terms: Terms) -> Glossary | None:
    """A client sends the same one again and again."""
    return Glossary(terms) if terms else None


def names(flags: Flags) -> list[str]:
    return sorted(map(str, flags))


class Line(NamedTuple):
    choices: list[str]  # best first
    flags: list[str]
    alignment: Alignment


@dataclass(frozen=True)
class TranslateLines:
    pair: Pair
    terms: Terms = ()
    choices: int = 1
    aligned: bool = False

    def __call__(self, models: Models, lines: list[str]) -> list[Line]:
        translator, terms = models.translator(self.pair), glossary(self.terms)
        if self.choices == 1 and not self.aligned:
            return [Line([text], names(flags), []) for text, flags in translator.flagged(lines, glossary=terms)]
        return [
            Line([one.text for one in ranked], names(ranked[0].flags), ranked[0].alignment)
            for ranked in translator.n_best(lines, self.choices, glossary=terms)
        ]


@dataclass(frozen=True)
class SplitLines:
    language: str

    def __call__(self, _: Models, lines: list[str]) -> list[list[str]]:
        return [sentences(text, self.language) if text else [] for text in map(clean_source, lines)]
