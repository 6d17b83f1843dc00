"""A model must neither reorder the placeholders that take their arguments in turn, nor write markup of its own."""

import html
import re
from collections import Counter

from nmt.translation.inference.guards.masking import Passage
from nmt.translation.inference.markup.patterns import ENTITY, HELD_SYMBOL, ORDERED, PLACEHOLDER, TAG

_MAY_HAVE_MARKUP = re.compile("[<%{$`&]").search
_PROSE = r"%\d++\b(?!\$) | (?<=[\d⚀-⚃]\ )%[a-z]{2} | \$[A-Z]{1,3}\b"  # Turkish %50, German 5 %ig, French 5 $US
_MARKUP = re.compile(rf"\ ?(?:(?P<prose>{_PROSE})|(?P<entity>{ENTITY})|{TAG}|(?!-[^-])(?:{PLACEHOLDER}))", re.VERBOSE)
_ORDERED = re.compile(f"[{ORDERED}]")


def is_open_message(text: str) -> bool:
    """A program's message without a full stop, which is to get none."""
    return text[-1] not in ".!?。！？" and text[-2:-1] != "." and bool(HELD_SYMBOL.search(text))


def keeps_order(passage: Passage, translation: str) -> bool:
    """`translation` has each of the passage's marks once."""
    places = [translation.find(mark) for mark, span in passage.marks.items() if _ORDERED.search(span.written)]
    return places == sorted(places)


def without_added_markup(source: str, translation: str, entities: bool) -> str:
    """Both as the model has them. Without `entities`, those are the corpus's own way to write."""
    if not _MAY_HAVE_MARKUP(translation) and "--" not in translation:
        return translation
    while (tamed := _tamed(source, translation, entities)) != translation:  # what is left may join up into more
        translation = tamed
    return translation.strip()


def _tamed(source: str, translation: str, entities: bool) -> str:
    given = Counter(match[0].lstrip() for match in _MARKUP.finditer(source))

    def kept(match: re.Match[str]) -> str:
        markup = match[0].lstrip()
        given[markup] -= 1
        if given[markup] >= 0 or match["prose"] or (markup[0] in "<{" and markup[0] in source):
            return match[0]
        if match["entity"]:
            return html.unescape(match[0]) if entities else match[0]
        if markup[0] in "`-" or (match["attributes"] and "=" not in match["attributes"]):  # it has words in it
            return re.sub("[`<>]|--", "", match[0])
        return ""

    return _MARKUP.sub(kept, translation)
