"""Numbers that one language writes with other figures than the next: 1400万 is 14 million, and 3月 is March."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cache

from nmt.text import languages
from nmt.text.languages import Separators

MONTH = re.compile(r"(?<![0-9])(?:1[0-2]|0?[1-9])(?= ?[月월])|(?<=háng )(?:1[0-2]|0?[1-9])(?![\w/.-]?[0-9])")
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")

_MYRIADS, _LAKHS = {"zh", "yue", "ja", "ko"}, {"hi", "bn", "ur", "mr", "gu", "pa"}
_UNITS = {"十십": 1, "百백": 2, "千천": 3, "万萬만": 4, "億亿억": 8, "兆조": 12}
_POWERS = {unit: power for units, power in _UNITS.items() for unit in units}
# Not the first syllable of Expo, Halloween, comics and the like. The last two also mean mega and article.
_LARGE = r"(?:[万萬](?![博圣聖])|만(?!화(?!소)|[큼약])|[億亿억]|[兆조](?= ?(?:[0-9円元원]|ドル|달러)))"
_UNIT = rf" ?(?:[十십百백千천]?{_LARGE}{{1,2}}|[十십百백千천])"
_DIGITS = r"[0-9]{1,9}(?:,[0-9]{3}){0,3}(?:\.[0-9]{1,9})?"
_IN_MYRIADS = rf"(?:{_DIGITS}{_UNIT}(?: (?={_DIGITS}{_UNIT}))?){{1,8}}+(?:[0-9]{{3,4}})?(?![0-9])"
_RANGE = r" ?[-–~～〜至到] ?| (?:to|or|bis|oder|ou|o|до|से|(?P<needs_lead>and|und|et|à|a|y|e|и)) "
_LEAD = re.compile(r"\b(?:between|zwischen|entre|tra|de|da|между) $", re.IGNORECASE).search
_BORROWED = {"lakh": 5, "lakhs": 5, "crore": 7, "crores": 7, "मिलियन": 6, "बिलियन": 9}
_LARGEST = 10**18
_LETTER = r"[A-Za-zÀ-\u04ff\u0620-\u065f\u0900-\u0963\u0980-\u0dff]"  # or vowel sign, of a script with spaces
_POINT = Separators(decimal=".", group=",")


def in_western_digits(text: str) -> str:
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)


def count_alike(first: str, second: str) -> bool:
    """Whether two languages group large numbers in the same way: by thousands, by ten thousands or by lakhs."""
    one, other = languages.bare_language(first), languages.bare_language(second)
    return all((one in system) == (other in system) for system in (_MYRIADS, _LAKHS))


def large_numbers(text: str, language: str) -> Iterator[tuple[int, int, Decimal]]:
    """The start, end and value of each that has a word such as million."""
    notation = languages.separators(language) or _POINT
    for match in _pattern(language).finditer(text):
        value, power = _value(match["number"], language)
        if power < 4 or value > _LARGEST:  # every language has thousands
            continue
        is_range = match["opening"] and (
            not match["needs_lead"] or _LEAD(text, max(match.start() - 9, 0), match.start())
        )
        if is_range and (opening := _decimal(match["opening"], notation).scaleb(power)) < value:  # 5-10 million
            yield *match.span("opening"), opening
        yield *match.span("number"), value


def in_digits(value: Decimal, language: str) -> str:
    decimal, group = languages.separators(language) or _POINT
    return f"{value.normalize():,f}".translate({ord(","): group, ord("."): decimal})


def as_usual(value: Decimal, language: str) -> str:
    """With a word such as million, where that is exact and no grammar depends on it."""
    bare = languages.bare_language(language)
    if (bare in _MYRIADS and value < 10**12) or (bare == "en" and value >= 10**6):
        short = languages.in_scale_words(value, language)
        if [found for _, _, found in large_numbers(short, language)] == [value]:
            return short
    return in_digits(value, language)


@cache
def _pattern(language: str) -> re.Pattern[str]:
    digits, number = _DIGITS, _IN_MYRIADS
    if languages.bare_language(language) not in _MYRIADS:
        decimal, group = map(re.escape, languages.separators(language) or _POINT)
        group = r"\s" if group[-1].isspace() else group
        digits = rf"(?:[0-9]{{1,3}}(?:{group}[0-9]{{3}}){{1,3}}|[0-9]{{1,9}})(?:{decimal}[0-9]{{1,9}})?"
        words = sorted(_scale_words(language), key=len, reverse=True)
        number = rf"{digits} (?:{'|'.join(map(re.escape, words))})(?!{_LETTER})"
    return re.compile(rf"(?<![0-9.,第제])(?:(?P<opening>{digits})(?:{_RANGE}))?(?P<number>{number})")


def _value(number: str, language: str) -> tuple[Decimal, int]:
    """And the power of ten that its largest word stands for."""
    if languages.bare_language(language) in _MYRIADS:
        return _in_myriads(number), max(_POWERS.get(character, 0) for character in number)
    digits, word = re.split(" (?![0-9])", number, maxsplit=1)
    power = _scale_words(language)[word]
    return _decimal(digits, languages.separators(language) or _POINT).scaleb(power), power


def _scale_words(language: str) -> dict[str, int]:
    return _BORROWED | languages.scale_words(language)


def _in_myriads(number: str) -> Decimal:
    """1億2千5百万 is one hundred million, and two thousand five hundred ten thousands."""
    total = group = Decimal(0)
    for digits, unit in re.findall(r"([0-9.,]*)([^0-9.,]?)", number.replace(" ", "")):
        count, power = _decimal(digits or "0", _POINT), _POWERS.get(unit, 0)
        if power < 4:
            group += count.scaleb(power)
        elif count or group:
            total, group = total + (group + count).scaleb(power), Decimal(0)
        else:  # 万亿
            total = total.scaleb(power)
    return total + group


def _decimal(digits: str, notation: Separators) -> Decimal:
    return Decimal("".join(digits.split()).replace(notation.group, "").replace(notation.decimal, "."))
