"""Extra training pairs that teach a model to carry placeholders across."""

import random
import re
from collections import Counter

from nmt.translation.model.conventions import SYMBOLS

_DIGIT = re.compile(r"\d")
# Not the inside of &quot; or &#91;. In a script without spaces, a number follows a letter.
_COPYABLE = re.compile(r"(?<![&#])(?:(?<![^\W\u0e00-\u0eff\u3040-\ud7ff])\d+(?:[.,:]\d+)*|(?<!\w)[^\W\d_]{4,})")


def teach(source: str, target: str, number: int) -> tuple[str, str] | None:
    """For a few of the corpus's pairs (`number` counts them), a copy with placeholders on both sides.

    Numbers and words that the two sides share become placeholders, which shows them in their real grammar. Where
    there are too few, as between two scripts, placeholders are put in at the same relative place on both sides.
    """
    if number % 16 and (number % 4 or not _DIGIT.search(source)):
        return None
    chance = random.Random(number)
    wanted = chance.choice((1, 1, 1, 2, 2, 3, 4))
    places = _shared(source, target)[:wanted]
    for _ in range(wanted - len(places)):
        share = chance.uniform(-0.1, 1.1)  # beyond the ends, so that first and last come up often
        place = _gap(source, share), _gap(target, share)
        if all(taken[side][0] != place[side][0] for taken in places for side in (0, 1)):
            places.append(place)
    in_source, in_target = zip(*sorted(places), strict=True)  # placeholders are numbered in the source's order
    return _mark(source, in_source), _mark(target, in_target)


_Range = tuple[int, int]


def _shared(source: str, target: str) -> list[tuple[_Range, _Range]]:
    """Where a number or word stands once on each side: numbers first, then names, then other words."""

    def once(text: str) -> dict[str, re.Match[str]]:
        found = [(match[0].lower().replace(",", "."), match) for match in _COPYABLE.finditer(text)]
        counts = Counter(key for key, _ in found)
        return {key: match for key, match in found if counts[key] == 1}

    ours, theirs = once(source), once(target)
    keys = sorted((key for key in ours if key in theirs), key=lambda key: (key.isalpha(), ours[key][0].islower()))
    return [(ours[key].span(), theirs[key].span()) for key in keys]


def _gap(text: str, share: float) -> _Range:
    """The empty range nearest to `share` of the way through: before a word, or after the last one."""
    end = len(text.rstrip(" .!?。"))
    starts = [match.start() for match in re.finditer(r"(?<!\S)\S|[\u3040-\u9fff]", text[:end])]
    at = min([*starts, end], key=lambda start: abs(start - share * end))
    return at, at


def _mark(text: str, ranges: tuple[_Range, ...]) -> str:
    for (start, end), symbol in sorted(zip(ranges, SYMBOLS, strict=False), reverse=True):
        if start == end:
            symbol = f"{symbol} " if start == 0 or text[start - 1] == " " else f" {symbol}"
        text = text[:start] + symbol + text[end:]
    return text
