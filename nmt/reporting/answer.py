"""One item of the report, in plain text. The template decides how it looks."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from nmt.analysis.tables import Table


@dataclass(frozen=True)
class Answer:
    title: str
    brief: str  # its line in the checklist
    text: list[str] = field(default_factory=list)  # paragraphs
    table: Table | None = None
    figure: str | None = None  # a file beside the report
    note: str = ""  # small print under the table or figure
    done: bool = True


def not_run(title: str, remedy: str) -> Answer:
    return Answer(title, "Not run.", [f"Not run. {remedy}"], done=False)


def listing(words: Iterable[str], separator: str = ", ") -> str:
    """a, b and c"""
    *most, last = words
    return f"{separator.join(most)} and {last}" if most else last


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
