"""One item of the report, in plain text. The template decides how it looks."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from nmt.analysis.tables import Table


@dataclass(frozen=True)
class Answer:
    title: str
    brief: str  # its line in the checklist
    text: list[str] = field(default_factory=list)  # paragraphs: what was observed
    table: Table | None = None
    figure: str | None = None  # a file beside the report
    note: str = ""  # small print under the table or figure
    done: bool = True
    inference: str = ""  # what follows from the observation
    caveat: str = ""  # why it is only tentative, if it is


def not_run(title: str, remedy: str) -> Answer:
    return Answer(title, "Not run.", [f"Not run. {remedy}"], done=False)


def listing(words: Iterable[str], separator: str = ", ") -> str:
    """a, b and c"""
    *most, last = words
    return f"{separator.join(most)} and {last}" if most else last


def difference(amount: float, measure: str, digits: int) -> str:
    """In words, as a bare number would read as a score: "0.3 lower BLEU", or "the same BLEU"."""
    if round(amount, digits) == 0:
        return f"the same {measure}"
    return f"{abs(amount):.{digits}f} {'higher' if amount > 0 else 'lower'} {measure}"


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
