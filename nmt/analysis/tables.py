"""A table of plain text, written as Markdown or LaTeX."""

import re
from dataclasses import dataclass

from nmt.analysis.latex import escape


@dataclass(frozen=True)
class Table:
    header: list[str]
    groups: list[list[list[str]]]  # groups of rows of cells; LaTeX leaves a little space between groups
    align: str  # "l" or "r" for each column

    def markdown(self) -> str:
        rows = [[markdown_text(cell) for cell in row] for group in [[self.header], *self.groups] for row in group]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        columns = list(zip(self.align, widths, strict=True))
        rows.insert(1, ["-" * (width - 1) + (":" if side == "r" else "-") for side, width in columns])
        padded = (
            [cell.rjust(n) if side == "r" else cell.ljust(n) for cell, (side, n) in zip(row, columns, strict=True)]
            for row in rows
        )
        return "".join(f"| {' | '.join(row)} |\n" for row in padded)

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


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def signed(value: float, digits: int) -> str:
    """A difference, with a true minus sign, and no sign at all on one that rounds to nothing."""
    if round(value, digits) == 0:
        return f"{0:.{digits}f}"
    return f"{value:+.{digits}f}".replace("-", "\N{MINUS SIGN}")
