"""The conventions of a corpus, from a sample of its pairs."""

import re
import unicodedata
from collections import Counter
from dataclasses import asdict
from typing import Any

from nmt.text.cleaning import clean_source
from nmt.translation.model.conventions import Conventions, swap_separators

_DIGIT = re.compile(r"\d")
_APOSTROPHE = re.compile(r"(?<=\w) ?' ?(?=\w)")
_WORD = re.compile(r"[^\W\d_]+")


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
        apostrophe=_apostrophe(text.replace("&apos;", "'")),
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


def _apostrophe(text: str) -> str:
    """A corpus that leaves some inside their words, as in do n't, must not get those split."""
    forms = Counter(_APOSTROPHE.findall(text))
    return "'" if forms["'"] > forms.total() / 10 else max([" '", "' ", " ' "], key=forms.__getitem__)


def _capitalised(sources: list[str]) -> str:
    counts = Counter(word for line in sources[:20_000] for word in _WORD.findall(line)[1:])
    words = [word for word, count in counts.most_common() if count > 2 * counts[word.lower()]]
    return " ".join(words[:50])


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
