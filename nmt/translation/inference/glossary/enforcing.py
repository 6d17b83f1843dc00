"""Getting a passage's terms into its translation, where the model has not chosen them by itself.

It then reads the passage again with the target terms in place of the source's, and the search is steered towards them.
So it has no reason to write its own word, and it builds the sentence around the term. A term that it cannot spell, or
has failed on that way too, crosses as a span.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from nmt.decoding.phrases import Phrase
from nmt.translation.inference.glossary.forms import forms_of, is_letter
from nmt.translation.inference.glossary.spelling import Speller
from nmt.translation.inference.glossary.terms import Glossary
from nmt.translation.inference.glossary.wanted import Wanted, missing, wanted
from nmt.translation.inference.guards.checks import Verdict
from nmt.translation.inference.guards.known import KnownWords
from nmt.translation.inference.guards.masking import Passage
from nmt.translation.inference.guards.planning import Plan, Planner
from nmt.translation.inference.guards.spans import Span
from nmt.translation.inference.results import Attempt, Translation

if TYPE_CHECKING:
    from nmt.translation.inference.engine import Engine
    from nmt.translation.model.package import Manifest

LONGEST_LONE_TERM = 80  # characters


class _Try(NamedTuple):
    pull: float  # nats for a word of six letters
    swaps: bool = True  # the model reads the target terms in place of the source's
    masks: bool = False  # it reads spans for the terms that the last try lacked


def _tries_for(model: "Manifest") -> list[_Try]:
    """A strong pull gets a term in at the sentence's expense, so it is kept for the models and terms that need it."""
    if not model.conventions:  # pretrained, and good at copying
        return [_Try(2.5), _Try(9.0), _Try(9.0, masks=True)]
    if model.spec.shared_embeddings:
        return [_Try(7.0), _Try(14.0), _Try(9.0, masks=True)]
    # With a vocabulary for each language, it can make little of a target word in its source.
    return [_Try(5.0, swaps=False), _Try(5.0, swaps=False, masks=True)]


def beam_for_terms(beam: int, n_best: int) -> int:
    """Two at least, so that an article can change. A wide one would gain little for its time."""
    return max(min(beam, 3), 2, n_best)


class Enforcer:
    def __init__(self, engine: "Engine", planner: Planner) -> None:
        self._planner, self._language = planner, engine.package.source
        self._source, self._known = engine.source, KnownWords(engine.source, engine.package.source)
        self._forms = forms_of(engine.package.target)
        self._tries = _tries_for(engine.package)
        self._speller = Speller(engine.target, self._forms, engine.source if self._tries[0].swaps else None)

    def alone(self, sentence: str, glossary: Glossary) -> Translation | None:
        """A sentence that is just a term and punctuation, as on a button, needs no model."""
        if len(sentence) <= LONGEST_LONE_TERM:
            for match in glossary.find(sentence, self._language):
                before, after = sentence[: match.start], sentence[match.end :]
                if not match.inflected and not any(map(str.isalnum, before + after)):
                    term = wanted(match, sentence, True, self._language, self._forms)
                    return Translation(before + term.shown + after, [])
        return None

    def mark(self, passages: list[Passage], glossary: Glossary) -> None:
        """Give each its terms. A span, such as an address, has none inside it."""
        for passage in passages:
            passage.terms = [
                wanted(match, passage.text, passage.starts, self._language, self._forms)
                for match in glossary.find(passage.text, self._language)
                if not any(_breaks(span, passage.text, edge) for span in passage.spans for edge in match[:2])
            ]

    def lacks_terms(self, passage: Passage, translation: str) -> bool:
        """`translation` is as the model wrote it."""
        return bool(missing(passage.terms, self._planner.finish(passage, translation), self._forms))

    def enforce(
        self, passages: list[Passage], attempts: list[Attempt], again: Callable[[list[Passage]], list[Attempt]]
    ) -> dict[int, Plan]:
        """Replace the `attempts` that lack a term. Returns plans for the rows that have to be cut around theirs."""
        cases = {
            row: self._case(passages[row], attempt)
            for row, attempt in enumerate(attempts)
            if attempt.verdict == Verdict.TERMLESS
        }
        for each in self._tries:
            rewritten = {row: self._rewritten(case, each) for row, case in cases.items()}
            tries = {row: passage for row, passage in rewritten.items() if passage}
            for row, attempt in zip(tries, again(list(tries.values())), strict=True):
                case = cases[row]
                if attempt.verdict < Verdict.TERMLESS:
                    attempts[row] = attempt
                    del cases[row]
                elif attempt.verdict == Verdict.WRONG:
                    cases[row] = case._replace(passage=self._planner.stricter(case.passage), failed=case.lacking)
                else:
                    failed = self._lacking(case.passage, attempt)
                    cases[row] = case._replace(lacking=case.lacking | failed, failed=failed)
        return {row: self._planner.simpler(_with_spans(case), after_cut=True) for row, case in cases.items()}

    def _case(self, passage: Passage, attempt: Attempt) -> "_Case":
        unjoined = [term._replace(joins=(False, False)) for term in passage.terms]
        starts = {term.start for term in missing(unjoined, attempt.choices[0].text, self._forms)}
        present = frozenset(term for term in passage.terms if term.start not in starts)
        return _Case(passage, self._lacking(passage, attempt), present)

    def _lacking(self, passage: Passage, attempt: Attempt) -> frozenset[Wanted]:
        """Of a term that comes several times, any may be the one that is missing."""
        targets = {term.targets for term in missing(passage.terms, attempt.choices[0].text, self._forms)}
        return frozenset(term for term in passage.terms if term.targets in targets)

    def _rewritten(self, case: "_Case", how: _Try) -> Passage | None:
        """None if it would be too long, or have too many spans."""
        passage = case.passage
        masked = {term for term in case.lacking if not self._may_steer(term)}
        if how.masks:
            masked |= case.failed
        swapped = sorted(case.lacking if how.swaps else masked)
        text, done, spans = "", 0, []
        between = self._unshouted(passage.text)
        parts: list[Wanted | Span] = [*swapped, *_spans_outside(passage, swapped)]
        for part in sorted(parts, key=lambda each: each.start):
            text += between[done : part.start]
            start, done = len(text), part.end
            if isinstance(part, Span):
                text += passage.text[part.start : part.end]
                spans.append(part._replace(start=start, end=len(text)))
            else:
                text += part.shown
                if part in masked:
                    spans.append(Span(start, len(text), "word", part.shown))
        text += between[done:]

        strict = passage.strict or bool(masked)
        rewritten = self._planner.mask(replace(passage, text=text, masked=text, spans=spans, marks={}, strict=strict))
        if rewritten:
            pulled = case.lacking | case.present if case.failed else case.lacking  # or it may trade one for another
            rewritten.phrases = self._phrases(passage, sorted(pulled - masked), how.pull)
            rewritten.swaps = [(term.shown, passage.text[term.start : term.end]) for term in swapped]
        return rewritten

    def _unshouted(self, text: str) -> str:
        """Beside a term in small letters, a model would take words in capitals for names. The length stays."""
        if not text.isupper():
            return text
        small = re.sub(r"\b[A-Z]{2,}\b", lambda word: self._lowered(word[0]), text)
        return text[0] + small[1:]

    def _lowered(self, word: str) -> str:
        return word.lower() if self._known.is_known(word.lower()) else word

    def _may_steer(self, term: Wanted) -> bool:
        """A word that is never translated would be read as before, and get a second translation beside the model's.

        Symbols at a term's edge, as in .NET and C++, would be taken for punctuation.
        """
        has_plain_edges = all(edge.isdigit() or is_letter(edge) for edge in (term.shown[0], term.shown[-1]))
        return not term.kept and has_plain_edges and self._speller.can_spell(term.shown)

    def _phrases(self, passage: Passage, terms: list[Wanted], pull: float) -> list[Phrase]:
        """A term that comes several times is one phrase. It is due where the source has it first."""
        times, firsts = Counter(term.targets for term in terms), {term.targets: term for term in reversed(terms)}
        befores = self._source.encode([passage.text[: term.start] for term in firsts.values()])
        return [
            Phrase(self._speller.nodes(term, times[term.targets], pull), due=len(before))
            for term, before in zip(firsts.values(), befores, strict=True)
        ]


class _Case(NamedTuple):
    """A passage whose translation lacks terms."""

    passage: Passage
    lacking: frozenset[Wanted]  # in any try so far
    present: frozenset[Wanted]  # those that the model's own translation has outside compounds
    failed: frozenset[Wanted] = frozenset()  # in the last


def _with_spans(case: _Case) -> Passage:
    """For cutting: its text stays, and the terms that it lacks are spans."""
    spans = [Span(term.start, term.end, "word", term.shown) for term in case.lacking]
    return replace(case.passage, spans=sorted(spans + _spans_outside(case.passage, case.lacking)))


def _breaks(span: Span, text: str, edge: int) -> bool:
    """Whether a term's edge is inside it. Neighbours that were merged into one span can be parted again."""
    is_seam = " " in text[edge - 1 : edge + 1] and span.written == text[span.start : span.end]
    return span.start < edge < span.end and not is_seam


def _spans_outside(passage: Passage, terms: Iterable[Wanted]) -> list[Span]:
    """What is left of its spans without these terms."""
    text, spans = passage.text, passage.spans
    for term in terms:
        left = []
        for span in spans:
            if span.end <= term.start or term.end <= span.start:
                left.append(span)
                continue
            for start, end in ((span.start, term.start - 1), (term.end + 1, span.end)):
                if start < end:
                    left.append(Span(start, end, span.kind, text[start:end]))
        spans = left
    return spans
