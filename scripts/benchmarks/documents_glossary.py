"""Glossaries: how many terms are used, what that does to BLEU, and what it costs, beside the same model without one.

The terms are the tagged words of a parallel text: glossary.en and glossary.de, with <g id="1"> around both sides.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from benchmarks.timing import in_turn
from nmt import Glossary, Translator, UserError
from nmt.text.cleaning import clean_source
from nmt.text.lines import read_lines
from nmt.translation.inference.glossary.terms import Match
from nmt.translation.project import bundled_model
from nmt.translation.scoring import bleu

PEER = "no glossary"
IDLE_ENTRIES = 10_000

_TAGGED = re.compile(r'<g id="(\d+)">([^<]*)</g>')
_TAG = re.compile("<[^>]*>")

Terms = dict[str, str]


class Line(NamedTuple):
    source: str
    reference: str
    terms: Terms


class LineByLine(Glossary):
    """Each line has its own terms, as is usual in research. A user would call the Translator once for each."""

    def __init__(self, lines: list[Line]) -> None:
        super().__init__(pair for line in lines for pair in line.terms.items())
        self._own = {clean_source(line.source): Glossary(line.terms) for line in lines}

    def find(self, text: str, language: str) -> list[Match]:
        own = self._own.get(text) or next((terms for line, terms in self._own.items() if text in line), None)
        return own.find(text, language) if own else []


def tagged_lines(setup: Setup) -> list[Line]:
    files = [next(setup.data.glob(f"glossary.{language}*"), None) for language in ("en", "de")]
    if not all(files):
        raise UserError(f"{setup.data}: it has no glossary.en and glossary.de. Give --data a folder that has.")
    lines = []
    for source, reference in zip(*map(read_lines, files), strict=True):
        targets = dict(_TAGGED.findall(reference))
        terms = {term.strip(): targets[number].strip() for number, term in _TAGGED.findall(source) if number in targets}
        lines.append(Line(_TAG.sub("", source), _TAG.sub("", reference), terms))
    return lines[: max(round(len(lines) * setup.scale), 10)]


def with_shared_terms(lines: list[Line]) -> tuple[list[Line], Terms]:
    """One glossary for all lines, with each term's most frequent translation. It then applies wherever a term is."""
    shared: Terms = {}
    for (term, target), _ in Counter(pair for line in lines for pair in line.terms.items()).most_common():
        shared.setdefault(term, target)
    glossary = Glossary(shared)

    def own(source: str) -> Terms:
        text = clean_source(source)
        found = (text[match.start : match.end] for match in glossary.find(text, "en"))
        return {term: shared[term] for term in found if term in shared}

    return [line._replace(terms=own(line.source)) for line in lines], shared


def quality(lines: list[Line], translations: list[str]) -> dict[str, float]:
    """A term is used if the translation holds it letter for letter, case aside. Some start no word of their own."""
    pairs = zip(lines, translations, strict=True)
    wanted = [(target.lower(), text.lower()) for line, text in pairs for target in line.terms.values()]
    starts_a_word = [bool(re.search(rf"(?<!\w){re.escape(target)}", text)) for target, text in wanted]
    return {
        "bleu": bleu(translations, [line.reference for line in lines]),
        "terms": len(wanted),
        "used_percent": 100 * sum(target in text for target, text in wanted) / max(len(wanted), 1),
        "outside_compounds_percent": 100 * sum(starts_a_word) / max(len(wanted), 1),
    }


def compared(name: str, translator: Translator, lines: list[Line], glossary: Glossary, beam: int | None) -> Row:
    sources = [line.source for line in lines]
    translator.translate(sources[:10], beam, glossary=glossary)
    sides = [lambda terms=terms: translator.translate(sources, beam, glossary=terms) for terms in (glossary, None)]
    ours, peer = (Measure(len(lines) / seconds, quality(lines, found)) for seconds, found in in_turn(sides, 1, 6))
    return Row(name, "lines/s", ours, peer, PEER)


def glossary(setup: Setup) -> Iterator[Row]:
    """On one core, since the lines' own glossaries cannot be sent to workers."""
    lines = tagged_lines(setup)
    with_shared, shared = with_shared_terms(lines)
    words = map("".join, product("bdfgklmprstvz", "aeiou", "xq", "aeiou", "bdfgklmprstvz", "aeiou"))
    idle = Glossary({word: word.capitalize() for word in islice(words, IDLE_ENTRIES)})
    for model in setup.models or (Path("hf:google-t5/t5-small"), bundled_model()):
        translator = Translator.load(model, threads=1)
        yield compared(f"{model.name}, each line's own terms", translator, lines, LineByLine(lines), None)
        yield compared(f"{model.name}, the same, greedy", translator, lines, LineByLine(lines), 1)
        yield compared(f"{model.name}, one glossary of {len(shared)}", translator, with_shared, Glossary(shared), None)
        without_terms = [line._replace(terms={}) for line in lines]
        yield compared(f"{model.name}, {IDLE_ENTRIES:,} other terms, greedy", translator, without_terms, idle, 1)


PARTS = {"glossary": glossary}
