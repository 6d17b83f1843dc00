"""The guards' share of training: clean the sources, note the corpus's habits, and teach the model to copy.

A model depends on all of this, so a change here needs a new format version of the model folder.
"""

import random
import re
import unicodedata
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

# Placeholders for text that must come through unchanged: the faces of a die, which are numbered, are one character
# each, and are neither letters nor digits to any regular expression or normal form.
SYMBOLS = ("⚀", "⚁", "⚂", "⚃")

_FOLDED = str.maketrans(
    dict.fromkeys("“”„‟«»″＂", '"')
    | dict.fromkeys("‘’‚‛‹›′ʼ´`", "'")
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys([*map(chr, range(0x20)), *map(chr, range(0x7F, 0xA0))], " ")  # control characters
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")  # soft hyphen, zero-width and direction marks
    | {"…": "...", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # in text that was copied from a terminal
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d_]+")
_COPYABLE = re.compile(r"(?<![\w&#])(?:\d+(?:[.,:]\d+)*|[^\W\d_]{4,})")  # not the inside of &quot; or &#91;


def clean_source(line: str) -> str:
    """Fold the ways of writing one text into one: accents composed, quotes straight, single plain spaces."""
    if not (line.isascii() and line.isprintable()) or "`" in line:
        line = unicodedata.normalize("NFC", _COLOUR_CODE.sub("", line).translate(_FOLDED))
    return " ".join(line.split())


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """How a corpus is written, as far as translating needs to know. All but the last three describe its sources."""

    alphabet: str  # the characters that the model has seen, without the rare ones
    longest: int  # characters in the longest sentence, outliers aside
    cased: bool  # sentences mix capitals and small letters
    capitalised: str = ""  # the most frequent words that have a capital in mid-sentence
    tokenised: bool = False  # punctuation stands apart from words
    escaped: bool = False  # quotes are written &quot; and &apos;
    swaps_separators: bool = False  # 1,000.5 becomes 1.000,5, or the reverse
    adds_digits: bool = False  # targets often have digits where their sources have none
    digit_words: dict[str, str] = field(default_factory=dict)  # how targets spell a digit out: {"2": "zwei"}


def observe(sample: list[tuple[str, str]]) -> dict[str, Any]:
    """The conventions of a sample of training pairs, as JSON."""
    sources = [clean_source(source) for source, _ in sample]
    text = "\n".join(sources) + "\n"
    numbered = [pair for pair in sample if _DIGIT.search(pair[0])]
    lengths = sorted(map(len, sources))
    conventions = Conventions(
        alphabet=_alphabet(text, rare=len(sources) / 2000),
        longest=lengths[len(lengths) * 999 // 1000],
        cased=sum(line.lower() != line != line.upper() for line in sources) > 0.8 * len(sources),
        capitalised=_capitalised(sources),
        tokenised=text.count(" .\n") + text.count(" , ") > 0.9 * (text.count(".\n") + text.count(", ")),
        escaped=text.count("&apos;") + text.count("&quot;") > text.count("'") + text.count('"'),
        swaps_separators=_swaps_separators(numbered),
        adds_digits=sum(bool(_DIGIT.search(t)) and not _DIGIT.search(s) for s, t in sample) > len(sample) / 200,
        digit_words=_digit_words(numbered, [target for _, target in sample[:20_000]]),
    )
    return asdict(conventions)


def _alphabet(text: str, rare: float) -> str:
    """A few cafés do not teach a model to spell with é, so rare characters are left out, except for ideographs."""
    counts = Counter(text)
    del counts["\n"]
    usual = (c for c in counts if sum(counts[form] for form in {c, c.swapcase()}) > rare)
    return "".join(sorted({*usual, *(c for c in counts if unicodedata.category(c) == "Lo")}))


def _capitalised(sources: list[str]) -> str:
    counts = Counter(word for line in sources[:20_000] for word in _WORD.findall(line)[1:])
    words = [word for word, count in counts.most_common() if count > 2 * counts[word.lower()]]
    return " ".join(words[:50])


def swap_separators(number: str) -> str:
    return number.translate({ord("."): ",", ord(","): "."})


def _swaps_separators(numbered: list[tuple[str, str]]) -> bool:
    numbers = [(number, target) for source, target in numbered for number in re.findall(r"\d+[.,]\d+", source)]
    kept = sum(number in target for number, target in numbers)
    return sum(swap_separators(number) in target for number, target in numbers) > kept + 2


def _digit_words(numbered: list[tuple[str, str]], targets: list[str]) -> dict[str, str]:
    """For each digit, the rarest word among those that most targets have where the digit has vanished."""
    overall = Counter(_WORD.findall(" ".join(targets).lower()))
    spelt = [(source.split(), target.lower()) for source, target in numbered if not _DIGIT.search(target)]
    words = {}
    for digit in "23456789":
        cases = [set(_WORD.findall(target)) for source, target in spelt if digit in source]
        counts = Counter(word for case in cases for word in sorted(case))
        usual = [word for word, count in counts.items() if count >= max(3, 0.7 * len(cases))]
        word = min(usual, key=overall.__getitem__, default=None)
        if word and overall[word] < len(targets) / 4:  # not an article that any target has
            words[digit] = word
    return words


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
