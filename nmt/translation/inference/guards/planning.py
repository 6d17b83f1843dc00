"""A plan for a sentence: the passages that the model is to translate, and the text to be copied between them."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from nmt.translation.inference.guards.checks import STOPS, Verdict, has_letters, has_words, is_term, judge_term
from nmt.translation.inference.guards.known import KnownWords
from nmt.translation.inference.guards.masking import Masking, Passage, Placeholders, outside
from nmt.translation.inference.guards.placeholders import is_open_message, keeps_order, without_added_markup
from nmt.translation.inference.guards.quantities import DIGIT, Notation
from nmt.translation.inference.guards.spans import Span
from nmt.translation.inference.guards.splitting import clause_boundary, word_boundary
from nmt.translation.inference.guards.stand_ins import StandIns
from nmt.translation.inference.results import NO_FLAGS, Flag, Translation
from nmt.translation.model.tokenizer import Vocabulary

if TYPE_CHECKING:
    from nmt.translation.model.package import Manifest

_ROOM_FOR_SPANS = 1000  # characters by which a passage may pass the longest sentence, if they are all in spans
_LONGEST_RUN_ON = 150  # characters in a part with no clause's end; in longer ones, a model skips words
_ENDING = re.compile(r"'s\b|[a-z]*")  # 20th, Zoë's
_ENDS_IN_TIME = re.compile(r"\d ?[ap]\. ?m\.$", re.IGNORECASE).search  # in a part, its dot is no full stop
_AROUND = ("''", '""', "[]")  # they stay with the span inside
_OPEN_ENTITY = re.compile(r"&#?\w+$")

Plan = list[Translation | Passage]  # what is copied needs no model, and so is done already


class Planner:
    def __init__(self, model: "Manifest", source: Vocabulary, target: Vocabulary) -> None:
        self._source, self._target = KnownWords(source, model.source), KnownWords(target, model.target)
        self._max_pieces = model.max_pieces
        conventions = model.conventions
        self._has_entities = not (conventions and conventions.escaped)
        notation = Notation(model.source, model.target, bool(conventions and conventions.swaps_separators))
        self._masking: Masking
        if conventions:
            self._masking = Placeholders(conventions, notation, self._source, self._target)
        else:
            self._masking = StandIns(notation, self._source, self._target)
        self._spans = self._masking.spans

    def plan(self, text: str, starts: bool = True, ends: bool = True) -> Plan:
        """One passage, unless the text is longer or has more spans than the model has seen."""
        if not has_letters(text):
            return [self.copy(text)]
        if not (starts and ends) and (inner := _trim(text, starts, ends)) != (0, len(text)):
            return self._around(text, *inner, starts, ends)
        if not ends and _ENDS_IN_TIME(text[-8:]):
            text = text[:-1]
        if len(text) > self._masking.longest + _ROOM_FOR_SPANS:
            return self._halve(text, starts, ends)
        spans = self._spans.find(text, lone_digits=False)
        if spans and spans[0].kind == "symbol" and spans[0].start == 0:  # a bullet, say, needs no model to place it
            return self._around(text, spans[0].end, len(text), starts, ends)
        if spans and spans[-1].kind == "symbol" and spans[-1].end == len(text):
            return self._around(text, 0, spans[-1].start, starts, ends)
        if spans and not has_letters(outside(text, spans)):
            return [self.copy(text, failed=starts and ends and any(span.kind in ("word", "blob") for span in spans))]
        passage = self.mask(Passage(text, spans, text, starts, ends, starts and ends and is_term(text)))
        if passage is None:
            return self._halve(text, starts, ends)
        return [passage]

    def copy(self, text: str, failed: bool = False) -> Translation:
        return Translation(self._spans.copy(text), [], frozenset({Flag.COPIED}) if failed else NO_FLAGS)

    def mask(self, passage: Passage) -> Passage | None:
        """None if it is too much for the model."""
        masked = self._masking.mask(passage)
        return None if masked is None or self._is_too_long(masked) else masked

    def stricter(self, passage: Passage) -> Passage:
        """The passage with all its spans masked, lone digits too, if the model can take as many."""
        return self._masking.mask(replace(passage, spans=self._all_spans(passage), strict=True)) or passage

    def halves(self, passage: Passage) -> Plan:
        return self._halve(passage.text, passage.starts, passage.ends)

    def simpler(self, passage: Passage, after_cut: bool) -> Plan:
        """For a passage that the model gets wrong: its halves, or the words around its spans, which stay in place."""
        text, starts, ends = passage.text, passage.starts, passage.ends
        spans = self._all_spans(passage)
        if after_cut and not spans:  # the model has failed twice on plain words: the source is better than nothing
            return [self.copy(text, failed=True)]
        if not spans or clause_boundary(text):
            return self.halves(passage)
        plan: Plan = []
        done = 0
        for start, end, kind, written in spans:
            if kind in ("number", "word") and (ending := _ENDING.match(text, end)):
                end, written = ending.end(), written + ending[0]
            elif text[start - 1 : start] + text[end : end + 1] in _AROUND:
                start, end, written = start - 1, end + 1, text[start - 1] + written + text[end]
            if start < done:
                start, written = done, text[done:end]
            plan += [*self.plan(text[done:start], starts and not done, False), Translation(written, [])]
            done = max(end, done)
        return plan + self.plan(text[done:], False, ends)

    def judge(self, passage: Passage, translation: str) -> Verdict:
        if not has_words(translation):
            return Verdict.WRONG
        verdict = self._masking.judge(passage, translation)
        if passage.marks and not keeps_order(passage, translation):
            return Verdict.WRONG
        if (tamed := without_added_markup(passage.masked, translation, self._has_entities)) != translation:
            verdict = max(verdict, Verdict.DOUBTFUL, self.judge(passage, tamed))
        return max(verdict, judge_term(passage.text, translation)) if passage.is_term else verdict

    def finish(self, passage: Passage, translation: str) -> str:
        """Undo the masking. The model makes a whole sentence of a term or of a part of one, so undo that too."""
        translation = without_added_markup(passage.masked, translation, self._has_entities)
        if passage.is_term or (passage.marks and is_open_message(passage.text)):
            translation = translation.rstrip(STOPS)
        if passage.text[0].islower() or (passage.is_term and passage.text[0] != "-"):  # it is no list's item
            translation = translation.lstrip("- ")
        if not passage.ends:
            translation = translation[: _trim(translation.rstrip(" .!?。"), True, False)[1]]
            translation += passage.text[len(passage.text.rstrip(" .!?")) :]
        if not passage.starts and passage.text[0].islower():
            first = translation.split(" ", 1)[0]
            if first == first.capitalize() and self._target.is_known(first.lower()):
                translation = first.lower() + translation[len(first) :]
        return self._masking.unmask(passage, translation)

    def _all_spans(self, passage: Passage) -> list[Span]:
        """With the lone digits."""
        if passage.spans and not DIGIT(outside(passage.text, passage.spans)):
            return passage.spans
        return self._spans.find(passage.text, lone_digits=True)

    def _halve(self, text: str, starts: bool, ends: bool) -> Plan:
        cut = clause_boundary(text) or self._spans.outside_quantities(text, word_boundary(text) or 0)
        if not 0 < cut < len(text):
            return [self.copy(text, failed=True)]
        return self.plan(text[:cut], starts, False) + self.plan(text[cut:], False, ends)

    def _is_too_long(self, passage: Passage) -> bool:
        masked = passage.masked
        if len(masked) > self._masking.longest:
            return True
        if len(masked) > _LONGEST_RUN_ON and not (passage.starts and passage.ends) and not clause_boundary(masked):
            return True
        if len(masked.encode()) < self._max_pieces:  # a piece is at least a byte, so most texts need not be encoded
            return False
        return len(self._source.vocabulary.encode([masked])[0]) > self._max_pieces

    def _around(self, text: str, start: int, end: int, starts: bool, ends: bool) -> Plan:
        """Copy what is outside text[start:end], spaces included, and plan what is inside."""
        inside = text[start:end]
        start, end = end - len(inside.lstrip()), start + len(inside.rstrip())
        planned = self.plan(text[start:end], starts, ends and end == len(text))
        return [self.copy(text[:start]), *planned, self.copy(text[end:])]


def _trim(text: str, starts: bool, ends: bool) -> tuple[int, int]:
    """The range of a text without the spaces and joining punctuation at the ends where it was cut."""
    start = 0 if starts else len(text) - len(text.lstrip(" ,;:)"))
    if not starts and text[start : start + 1] == "-" and text[start + 1 : start + 2].isalpha():
        start += 1
    end = len(text) if ends else len(text.rstrip(" ,;:(-"))
    if text[end : end + 1] == ";" and _OPEN_ENTITY.search(text[max(end - 8, 0) : end]):
        end += 1
    return start, end
