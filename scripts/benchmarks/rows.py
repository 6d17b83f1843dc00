"""A benchmark's results: one row for each comparison, as a table or as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tabulate import tabulate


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


def table(rows: Sequence[Row]) -> str:
    """Markdown, with two lines for each row: ours, then the peer's."""
    lines = []
    for row in rows:
        ratio = f"{row.ratio:.2f}" if row.ratio else "none"
        lines.append([f"{row.name} ({row.unit})", "nmt", _number(row.ours.value), ratio, row.ours.describe()])
        lines.append(["", row.peer_name, _number(row.peer.value), "", row.peer.describe()])
    return tabulate(lines, ["", "system", "value", "ratio", "details"], tablefmt="github", disable_numparse=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.2f}"
