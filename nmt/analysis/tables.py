"""A table of plain text, written as Markdown or LaTeX."""

import re
from dataclasses import dataclass
from itertools import chain

from nmt.analysis.latex import escape


@dataclass(frozen=True)
class Table:
    header: list[str]
    groups: list[list[list[str]]]  # groups of rows of cells; LaTeX leaves a little space between groups
    align: str  # "l" or "r" for each column

    def markdown(self) -> str:
        rows = [[markdown_text(cell) for cell in row] for row in chain([self.header], *self.groups)]
        columns = [_padded(cells, side) for cells, side in zip(zip(*rows, strict=True), self.align, strict=True)]
        return "".join(f"| {' | '.join(row)} |\n" for row in zip(*columns, strict=True))

    def latex(self, environment: str = "tabular") -> str:
        """Needs the booktabs package. As a "longtable", it may run over pages."""

        def line(row: list[str]) -> str:
            return " & ".join(map(escape, row)) + " \\\\\n"

        body = "\\addlinespace\n".join("".join(map(line, group)) for group in self.groups if group)
        repeat = "\\endhead\n" if environment == "longtable" else ""
        return (
            f"\\begin{{{environment}}}{{@{{}}{self.align}@{{}}}}\n\\toprule\n{line(self.header)}\\midrule\n{repeat}"
            f"{body}\\bottomrule\n\\end{{{environment}}}\n"
        )


def _padded(cells: tuple[str, ...], side: str) -> list[str]:
    """A Markdown column of one width, with the rule under its heading."""
    width = max(len("---"), *map(len, cells))
    heading, *body = (cell.rjust(width) if side == "r" else cell.ljust(width) for cell in cells)
    rule = ":".rjust(width, "-") if side == "r" else "-" * width
    return [heading, rule, *body]


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def signed(value: float, digits: int) -> str:
    """A difference, with a true minus sign, and no sign at all on one that rounds to nothing."""
    if round(value, digits) == 0:
        return f"{0:.{digits}f}"
    return f"{value:+.{digits}f}".replace("-", "\N{MINUS SIGN}")
