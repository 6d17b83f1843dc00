"""How a model's corpus was written, as far as translating needs to know."""

from dataclasses import dataclass, field

# Placeholders for text that must come through unchanged: the faces of a die, which are numbered, are one character
# each, and are neither letters nor digits to any regular expression or normal form.
SYMBOLS = ("⚀", "⚁", "⚂", "⚃")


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


def swap_separators(number: str) -> str:
    return number.translate({ord("."): ",", ord(","): "."})
