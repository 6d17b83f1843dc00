"""Whether two texts have the same numbers, though their languages write them differently."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal

from nmt.translation.inference.guards.quantities import figures

_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_MONTH = re.compile(r"(?<![0-9])(?:1[0-2]|0?[1-9]) ?[月월]|(?<=háng )(?:1[0-2]|0?[1-9])\b")  # elsewhere it has a name
_POWERS = {"千": 3, "천": 3, "万": 4, "萬": 4, "만": 4, "億": 8, "亿": 8, "억": 8, "兆": 12, "조": 12}
_PART = re.compile(rf"([0-9]+(?:,[0-9]{{3}})*(?:\.[0-9]+)?) ?([{''.join(_POWERS)}]*)")
_IN_PARTS = re.compile(rf"(?<![0-9.,])(?:[0-9][0-9.,]*+ ?[{''.join(_POWERS)}]++ ?)+(?:[0-9]{{1,4}}(?![0-9]))?")
_REGROUPED = re.compile(rf"[0-9] ?(?:[{''.join(_POWERS)}]|lakh|crore|लाख|करोड़|লাখ|লক্ষ|কোটি|لاکھ|کروڑ)").search
_SEPARATOR = re.compile(r"(?<=[0-9])[.,](?=[0-9])")


def in_western_digits(text: str) -> str:
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)


def has_numbers_of(source: str, translation: str) -> bool:
    """Each as often as the source has it. The translation may have others too."""
    if _agree(figures(source), figures(translation)):
        return True
    source, translation = _MONTH.sub(" ", source), _MONTH.sub(" ", translation)
    if _REGROUPED(source) or _REGROUPED(translation):
        return _agree(_significant(source), _significant(translation))
    return _agree(figures(source), figures(translation))


def _agree(wanted: tuple[str, ...], found: tuple[str, ...]) -> bool:
    counts = Counter(found)
    return all(counts[figure] == count for figure, count in Counter(wanted).items())


def _significant(text: str) -> tuple[str, ...]:
    """The digits that stay when a number is counted in ten thousands or lakhs: 12 for 120 million and 1億2000万."""
    whole = _SEPARATOR.sub("", _IN_PARTS.sub(_added_up, text))
    return tuple(figure.rstrip("0") for figure in figures(whole))


def _added_up(number: re.Match[str]) -> str:
    parts = _PART.findall(number[0])
    total = sum(
        Decimal(digits.replace(",", "")).scaleb(sum(map(_POWERS.__getitem__, units))) for digits, units in parts
    )
    return f"{total:f}; "
