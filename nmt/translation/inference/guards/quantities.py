"""Quantities: amounts, ranges and times of day. Each stays in one piece, and is written as the target language has it.

One rule decides whether a number gets the target's separators: it does if it would be misread otherwise (1,500), or if
what stands beside it shows that it measures something (2.5 mg, $3.50). So versions, dates and sections stay.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from nmt.text import languages
from nmt.text.languages import Separators
from nmt.translation.inference.guards.numerals import as_usual, count_alike, in_digits, in_western_digits, large_numbers

DIGIT = re.compile("[0-9]").search
NUMBER = r"(?:[0-9]{1,3}(?:[ \u00a0\u202f][0-9]{3}(?![0-9]))+|[0-9]+|(?<![\w.])\.[0-9]+)(?:[.,:][0-9]+)*"
_NUMBER = re.compile(NUMBER)
_GROUP_MARK = re.compile(r"(?<=[0-9])\D(?=[0-9]{3}(?![0-9]))")
_CURRENCY = "[$¢-¥₠-₿]"
# Symbols are the same in any language, so the model need not see them. The last few are money's: £5m.
_UNIT = r"""(?:[ ]?(?:[kMGTcmµμn]?(?:g|m|l|L|Wh?|Hz|V|i?B|Pa|J|b?ps|bit|Ah|mol)|dB|dl|ms|kcal|mph|ha|°[CF]?)
    [²³]?(?:/(?:h|s|k?g|[dm]?[lL]|k?m[²³]?))?|bn|[kKM])"""
_WORD_GOES_ON = r"[0-9A-Za-zÀ-ɏ]|['.&-][A-Za-z]"
_AMOUNT = re.compile(
    rf"""(?P<numbers>{NUMBER}(?:[-–/x×]{_CURRENCY}?{NUMBER})*)
    (?P<unit>{_UNIT}(?!{_WORD_GOES_ON})|[ ]?(?:[%‰]|{_CURRENCY}(?![ ]?[0-9])))?""",
    re.VERBOSE,
)
_SIGN_BEFORE = re.compile(rf"(?:\b[A-Z]{{1,2}})?{_CURRENCY} ?$")
_CODE_BEFORE, _CODE_AFTER = re.compile(r"\b([A-Z]{3}) ?$"), re.compile(r" ?([A-Z]{3})\b")
_LINK = r"(?: ?[-–] ?| (?:to|and|or|till|until|by|x) )"  # between the numbers of a range
_NEXT_WORD = re.compile(rf"(?:(?:{_LINK}|, ){NUMBER}){{0,8}}[ -]?(?P<word>%|per cent|°|[^\W\d_]*)")
_PLURAL = re.compile(r"(?!was$|has$|does$|its$)[a-z]{2,}[^isu]s|people|children|tonne|metre|litre").fullmatch
_LABEL = re.compile(
    r"""(?:(?:\b(?:v|ver|version|release|build|(?:sub)?section|sec|chapter|clause|article|art|paragraph|para|rule|item
    |step|figure|fig|table|equation|eq|appendix|exercise|no)s?\.?|§)[ ]?(?:[0-9.]+(?:,|[ ]and|[ ]or|[ ]to)[ ])*
    |[a-z][-_.]?)$""",
    re.VERBOSE | re.IGNORECASE,
).search
_VERSION_GOES_ON = re.compile(r"\.[a-z*]|[-+]?(?:alpha|beta|rc|dev|[ab][0-9])").match
_IP_ADDRESS = re.compile(r"[0-9]+(?:\.[12][0-9]{2}){3}").fullmatch
_SPEAKS_OF_AMOUNT = re.compile(
    r"""\b(?:average|mean|total|rate|ratio|score|value|factor|index|magnitude|price|cost|pay|paid|rose|fell|grew
    |increase|decrease|times|plus|minus|equal)[sd]?\b(?!.*\b(?:at|in|until|before|after|since)[ ]$)""",
    re.VERBOSE | re.IGNORECASE,
).search
_NAME = re.compile(r"[A-Z]\w* $").search  # Python 3.11
_REACH = 40  # characters before a number in which to look for these

_CLOCK = r"(?:1[0-2]|0?[1-9])(?:[:.][0-5][0-9]){0,2}"
_HALF_OF_DAY = re.compile(r"[0-9k] ?[AaPp]\.? ?[Mm]\b").search
_TIME = re.compile(
    rf"""(?<![\w.,])(?<![0-9]:)(?:(?P<opening>{_CLOCK})(?:[ ]?[-–][ ]?|[ ](?:to|and|or|till|until)[ ]))?
    (?P<clock>{_CLOCK})(?:[ ]o'clock)?[ ]?(?P<half>[ap])(?:(?P<dots>\.)[ ]?m\b(?:\.(?!["')]*$))?|m\b)""",
    re.VERBOSE | re.IGNORECASE,
)
# After these, a number is no hour, though a time follows it: May 5 and 6 p.m., $5 until 9 p.m.
_NO_HOUR = re.compile(
    rf"""(?:(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?[ ]|{_CURRENCY}[ ]?|\#|[0-9]/
    |\b(?i:room|hall|table|floor|gate|platform|track|line|route|channel|under|over|aged?)[ ])$""",
    re.VERBOSE,
).search

_POINT, _COMMA = Separators(decimal=".", group=","), Separators(decimal=",", group=".")


class Quantity(NamedTuple):
    start: int
    end: int
    written: str  # for the target's reader


class Notation:
    """Where a side is no known language, `swaps_separators` tells what the corpus does."""

    def __init__(self, source: str, target: str, swaps_separators: bool) -> None:
        self._source, self._target, self._swaps_separators = source, target, swaps_separators
        self._count_alike = count_alike(source, target)

    def find(self, text: str) -> list[Quantity]:
        """In order, those that are more than a bare number, or are written otherwise in the target."""
        if not DIGIT(text):
            return []
        text = text.replace("\u00a0", " ")
        restated = self._large_numbers(text, self._source, as_usual)
        if _HALF_OF_DAY(text) and not _is_english(self._target):  # a model drops the p.m.; no reader mistakes 21:00
            restated = sorted([*restated, *_times(blanked(text, restated, "_"), self._source)])
        quantities: list[Quantity] = []
        for quantity in sorted([*restated, *self._amounts(blanked(text, restated, "_"))]):
            if not quantities or quantities[-1].end <= quantity.start:
                quantities.append(quantity)
        return quantities

    def readings(self, translation: str) -> Iterator[str]:
        """With its numbers in full. In English, 3 p.m. may stand for 3 in the afternoon or for 15 Uhr."""
        text = in_western_digits(translation)
        text = rewritten(text, self._large_numbers(text, self._target, in_digits), 0, len(text))
        yield text
        if _is_english(self._target):
            yield rewritten(text, list(_times(text, self._target)), 0, len(text))

    def _large_numbers(self, text: str, language: str, written: Callable[[Decimal, str], str]) -> list[Quantity]:
        """Where the languages count differently. A model would make 1400 million of 1400万."""
        found = () if self._count_alike else large_numbers(text, language)
        return [Quantity(start, end, written(value, self._target)) for start, end, value in found]

    def _amounts(self, text: str) -> Iterator[Quantity]:
        done = 0
        # Finding the next digit first is several times as quick.
        while (digit := DIGIT(text, done)) and (match := _AMOUNT.search(text, max(digit.start() - 1, done))):
            done = match.end()
            (first, last), numbers = match.span("numbers"), match["numbers"]
            start, end = self._with_currency(text, first, match.end())
            if not numbers.isdigit():
                numbers = self._localised(text, first, last, has_unit=(start, end) != (first, last))
            if (written := text[start:first] + numbers + text[last:end]) != match["numbers"]:
                yield Quantity(start, end, written)

    def _with_currency(self, text: str, start: int, end: int) -> tuple[int, int]:
        sign = _SIGN_BEFORE.search(text, max(start - 4, 0), start)
        before, after = _CODE_BEFORE.search(text, max(start - 4, 0), start), _CODE_AFTER.match(text, end)
        if sign and not DIGIT(text, max(sign.start() - 2, 0), sign.start()):  # else it is the last number's
            start = sign.start()
        elif before and self._is_currency(before[1], text):
            start = before.start()
        return start, after.end() if after and self._is_currency(after[1], text) else end

    def _is_currency(self, code: str, text: str) -> bool:
        """TOP and ALL are currencies too, but not among other words in capitals."""
        return (not text.isupper() or code in ("USD", "EUR", "GBP")) and languages.is_currency(code)

    def _localised(self, text: str, start: int, end: int, has_unit: bool) -> str:
        def localise(match: re.Match[str]) -> str:
            number = match[0]
            for source, target in self._separators if "." in number or "," in number else ():
                parts = _parts(number, source)
                if parts and (has_unit or self._is_amount(text, start, end, *parts, source)):
                    whole, fraction = parts
                    whole = whole.replace(_mark_of_groups(source), target.group) or "0"
                    return f"{whole}{target.decimal}{fraction}" if fraction else whole
            return number

        return _NUMBER.sub(localise, text[start:end])

    def _is_amount(self, text: str, start: int, end: int, whole: str, fraction: str, source: Separators) -> bool:
        if "," in (whole + source.decimal if fraction else whole):  # no version or section has a comma
            return True
        if not whole or is_labelled(text, start) or _VERSION_GOES_ON(text, end) or _IP_ADDRESS(whole):
            return False
        if "." in whole:  # thousands
            return True
        following = _NEXT_WORD.match(text, end)
        word = following["word"] if following else ""
        if len(fraction) == 3 or word in ("%", "per cent", "°") or self._is_measure(word):
            return True
        if _before(_NAME, text, start):
            return False
        return whole == "0" or bool(_PLURAL(word)) or _before(_SPEAKS_OF_AMOUNT, text, start)

    def _is_measure(self, word: str) -> bool:
        return len(word) > 1 and word != "in" and word.lower().removesuffix("s") in self._measures

    @cached_property
    def _measures(self) -> set[str]:
        return {word.lower().removesuffix("s") for word in languages.measure_words(self._source)}

    @cached_property
    def _separators(self) -> list[tuple[Separators, Separators]]:
        """The ways in which a number may be written in the source, each with the target's. None if they agree."""
        source, target = languages.separators(self._source), languages.separators(self._target)
        if source and target:
            return [(source, target)] if source != target else []
        return [(_POINT, _COMMA), (_COMMA, _POINT)] if self._swaps_separators else []


def is_labelled(text: str, start: int) -> bool:
    """Whether the number at `start` names a version, a section or the like."""
    return _before(_LABEL, text, start)


def blanked(text: str, quantities: list[Quantity], filler: str) -> str:
    """The text, as long as it was, with `filler` for the characters of the quantities."""
    return rewritten(text, [Quantity(start, end, filler * (end - start)) for start, end, _ in quantities], 0, len(text))


def within(quantities: list[Quantity], start: int, end: int) -> list[Quantity]:
    return quantities[bisect_left(quantities, (start,)) : bisect_left(quantities, (end,))]


def rewritten(text: str, quantities: list[Quantity], start: int, end: int) -> str:
    """text[start:end], with the quantities in it as they are to be written."""
    pieces = []
    for quantity in within(quantities, start, end):
        pieces += [text[start : quantity.start], quantity.written]
        start = quantity.end
    return "".join([*pieces, text[start:end]])


def figures(text: str) -> tuple[str, ...]:
    """What is left of a text's numbers in any notation: 1,500 and 1500 give the same, as do 21:00 and 21."""
    ungrouped = _GROUP_MARK.sub("", " ; ".join(_NUMBER.findall(text)))
    return tuple(re.findall("[1-9][0-9]*", ungrouped))


def _before(search: Callable[..., object], text: str, start: int) -> bool:
    return bool(search(text, max(start - _REACH, 0), start))


def _mark_of_groups(separators: Separators) -> str:
    """The one that could be misread. Spaces between groups cannot, and stay."""
    return "," if separators.decimal == "." else "."


def _parts(number: str, separators: Separators) -> tuple[str, str] | None:
    """The whole part and the fraction, if the number is well formed with these separators."""
    group, decimal = re.escape(_mark_of_groups(separators)), re.escape(separators.decimal)
    whole = rf"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{2}})*{group}[0-9]{{3}}|(?:{group}[0-9]{{3}})+)|[0-9\s]*"
    match = re.fullmatch(rf"({whole})(?:{decimal}([0-9]+))?", number)
    return (match[1], match[2] or "") if match else None


def _is_english(language: str) -> bool:
    return languages.bare_language(language) == "en"


def _times(text: str, language: str) -> Iterator[Quantity]:
    """Those on the 12-hour clock, each written on the 24-hour one."""
    for match in _TIME.finditer(text):
        if not match["dots"] and not _is_english(language):  # German: um 5 am Montag
            continue
        hour, minutes = _on_24_hours(match["clock"], match["half"])
        start, written = match.start("clock"), f"{hour}:{minutes}"
        if match["opening"] and (":" in match["opening"] or not _before(_NO_HOUR, text, match.start())):
            first, first_minutes = _on_24_hours(match["opening"], match["half"])
            if (first, first_minutes) >= (hour, minutes):  # 11-1 p.m., 8-8 p.m.
                first = (first + 12) % 24
            yield Quantity(*match.span("opening"), f"{first}:{first_minutes}")
        yield Quantity(start, match.end(), written)


def _on_24_hours(clock: str, half: str) -> tuple[int, str]:
    hour, _, minutes = clock.replace(".", ":").partition(":")
    return int(hour) % 12 + (12 if half in "Pp" else 0), minutes or "00"
