"""How a model's corpus was written, as far as translating needs to know."""

from dataclasses import dataclass, field, replace
from typing import get_origin, get_type_hints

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
    apostrophe: str = " '"  # as such a corpus has one inside a word: it 's, l' homme, Ankara'da
    escaped: bool = False  # quotes are written &quot; and &apos;
    swaps_separators: bool = False  # 1,000.5 becomes 1.000,5, or the reverse
    adds_digits: bool = False  # targets often have digits where their sources have none
    digit_words: dict[str, str] = field(default_factory=dict)  # how targets spell a digit out: {"2": "zwei"}

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(Conventions).items():
            if not isinstance(getattr(self, name), get_origin(hint) or hint):
                raise TypeError(f"{name!r} is of the wrong type")

    def followed_by(self, new: "Conventions") -> "Conventions":
        """For a model that went on to learn from a corpus with the `new` ones. It knows the letters of both."""
        return replace(
            new,
            alphabet="".join(sorted({*self.alphabet, *new.alphabet})),
            longest=max(self.longest, new.longest),
            cased=self.cased and new.cased,
            capitalised=" ".join(dict.fromkeys(f"{self.capitalised} {new.capitalised}".split())),
            swaps_separators=self.swaps_separators or new.swaps_separators,
            adds_digits=self.adds_digits or new.adds_digits,
            digit_words=self.digit_words | new.digit_words,
        )


def swap_separators(number: str) -> str:
    return number.translate({ord("."): ",", ord(","): "."})
