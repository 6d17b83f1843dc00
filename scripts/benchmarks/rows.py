"""A benchmark's results: one row for each comparison, as a table or as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

WIDTHS = 58, 20, 8, 5, 7  # of the columns; fixed, as each row is printed before the next is known


@dataclass(frozen=True)
class Measure:
    """One side of a comparison."""

    value: float
    details: Mapping[str, float] = field(default_factory=dict)  # the quality, and what else the value depends on
    memory_gb: float | None = None  # the process's peak

    def describe(self) -> str:
        details = [f"{name} {_number(value)}" for name, value in self.details.items()]
        return ", ".join(details + ([f"{self.memory_gb:.1f} GB"] if self.memory_gb else []))


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    ours: Measure
    peer: Measure
    peer_name: str
    lower_is_better: bool = False

    @property
    def ratio(self) -> float | None:
        """Above 1 when we are ahead. There is none to a value of zero."""
        above, below = (self.peer, self.ours) if self.lower_is_better else (self.ours, self.peer)
        return above.value / below.value if below.value else None

    def as_json(self) -> dict[str, Any]:
        row = {"name": self.name, "unit": self.unit, "peer_name": self.peer_name, "ratio": self.ratio}
        for side, measure in (("ours", self.ours), ("peer", self.peer)):
            row |= {side: measure.value, f"{side}_memory_gb": measure.memory_gb}
            row |= {f"{side}_{name}": value for name, value in measure.details.items()}
        return row


def table_head() -> str:
    rule = "|".join("-" * (width + 2) for width in WIDTHS)
    return f"{_line('', 'system', 'value', 'ratio', 'details')}\n|{rule}|"


def table_lines(row: Row) -> str:
    """Markdown: our line, then the peer's."""
    ratio = f"{row.ratio:.2f}" if row.ratio else "none"
    ours = _line(f"{row.name} ({row.unit})", "nmt", _number(row.ours.value), ratio, row.ours.describe())
    return f"{ours}\n{_line('', row.peer_name, _number(row.peer.value), '', row.peer.describe())}"


def _line(*cells: str) -> str:
    return f"| {' | '.join(cell.ljust(width) for cell, width in zip(cells, WIDTHS, strict=True))} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.2f}"
