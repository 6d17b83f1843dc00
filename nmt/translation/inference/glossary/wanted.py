"""What a term asks of a translation, and whether a translation has it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmt.text.cleaning import clean_source
from nmt.text.languages import bare_language
from nmt.translation.inference.glossary.forms import Forms
from nmt.translation.inference.glossary.plurals import plural
from nmt.translation.inference.glossary.terms import Match
from nmt.translation.inference.guards.spans import WORD_CHARACTER

_words_of = re.compile(rf"{WORD_CHARACTER}+|\S").findall
_WORD_BEFORE, _WORD_AFTER = re.compile(r"(?:\w{4} |\w-)$"), re.compile(r" \w{4}|-\w")
_SUBJECT = re.compile(r"\b(?:(?P<first>I)|[Yy]ou) $")  # an English verb has no ending after these, but others have
_WITHOUT_CASES = {"en", "fr", "es", "pt", "it", "nl", "de"}  # or nearly: a noun's other form is its plural


class Wanted(NamedTuple):
    start: int  # of the source term, in its passage
    end: int
    targets: tuple[str, ...]  # any will do
    shown: str  # the first of them, in the form that the sentence is likely to need
    inflected: bool  # the source term is, so the target's stem may change too
    kept: bool  # it is never translated
    is_spaced: bool  # the source term follows a space or nothing, rather than a bracket or a hyphen
    joins: tuple[bool, bool]  # it may begin a compound, and end one, as the source has a word on that side

    def changes(self, forms: Forms, is_last: bool) -> bool:
        """Whether a word of the target may lose its own ending. One before the last is mostly an adjective."""
        return not self.kept and (self.inflected or forms.replaces_endings or not is_last)

    def accepts(self, word: str, own: str, forms: Forms, changes: bool) -> bool:
        if self.kept:
            return word in (own, f"{own}s")
        if word.isupper() and not own.isupper():
            word = word.lower() if own.islower() else own[0] + word[1:].lower()
        elif own.islower():
            word = word[0].lower() + word[1:]
        return forms.is_target_form(word, own, changes)


def wanted(match: Match, text: str, starts: bool, source: str, forms: Forms) -> Wanted:
    """`starts` if the text begins its sentence."""
    start, end, targets, inflected, kept, capital_is_idle = match
    if capital_is_idle:
        small = tuple(target[0].lower() + target[1:] for target in targets)
        targets = targets + small if forms.language == "de" else small + targets

    shown, before = targets[0], text[max(start - 5, 0) : start]
    is_genitive = bare_language(source) == "de" and text[end - 1] == "s"
    if inflected and not kept and bare_language(source) in _WITHOUT_CASES and not is_genitive:
        head, space, last = shown.rpartition(" ")
        if not space or forms.language in ("de", "en"):
            shown = head + space + plural(last, forms.language)
    elif forms.language == "de" and shown.islower() and not kept and (subject := _SUBJECT.search(before)):
        inflected = True
        if subject["first"] and " " not in shown and shown.endswith("en"):
            shown = shown[:-1]
    if starts and text[start].isupper() and not any(map(str.isalnum, text[:start])) and shown.split()[0].islower():
        shown = shown[0].upper() + shown[1:]

    joins = bool(_WORD_AFTER.match(text, end)) and not kept, bool(_WORD_BEFORE.search(before)) and not kept
    return Wanted(start, end, targets, shown, inflected, kept, before[-1:] in ("", " "), joins)


def missing(terms: Sequence[Wanted], translation: str, forms: Forms) -> list[Wanted]:
    """Each needs words of its own, or else a share in a compound."""
    words = _words_of(clean_source(translation))
    taken: set[int] = set()
    lacking = []
    for term in sorted(terms, key=lambda each: -len(each.targets[0])):
        if place := next(filter(taken.isdisjoint, _places(term, words, forms)), None):
            taken.update(place)
        elif not _in_compound(term, translation, forms):
            lacking.append(term)
    return lacking


def _in_compound(term: Wanted, translation: str, forms: Forms) -> bool:
    inside = [target for target in term.targets if any(term.joins) and target[1:] in translation]
    return any(forms.is_in_compound(word, target, *term.joins) for target in inside for word in _words_of(translation))


def _places(term: Wanted, words: list[str], forms: Forms) -> Iterator[range]:
    for target in term.targets:
        own = _words_of(clean_source(target))
        changes = [term.changes(forms, at == len(own) - 1) for at in range(len(own))]
        initials = "".join(root[0] + root[0].upper() for root in forms.roots(own[0], changes[0]))
        for first in range(len(words) - len(own) + 1):
            if (forms.clitics or words[first][0] in initials) and all(
                term.accepts(words[first + at], word, forms, changes[at]) for at, word in enumerate(own)
            ):
                yield range(first, first + len(own))
