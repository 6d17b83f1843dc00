"""Attention maps drawn as a grid of layers by heads.

Everything is placed by arithmetic on one sheet. Axes for each head, with their ticks and a layout engine, take several
times as long to draw.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from nmt.analysis.attention import KINDS, AttentionMap, label
from nmt.analysis.fonts import warn_of_boxes
from nmt.analysis.sheet import SHADES, HeatMap, Label, Sheet, text_width
from nmt.analysis.style import plain_text
from nmt.progress import bar
from nmt.workers import Workers

# Lengths are in inches, and the size of text in points.
CELL, LABEL_SIZE = 0.16, 8  # a piece, and the text that it has room for
HEADING_SIZE, TITLE_SIZE = 9, 12
LONGEST_SIDE = 40  # past it the cells and their labels shrink
NARROWEST, LOWEST = 1.1, 1.0  # a map, for its heading to fit
LINE = 0.22  # the room for a line of text
GAP = 0.06
BAR, BESIDE_BAR = 0.1, 0.5  # the colour bar's width, and the room for its text

TICKS = (0, 0.05, 0.2, 0.5, 1)
AXIS_TITLES = {
    "encoder": ("Source piece that looks", "Source piece looked at"),
    "decoder": ("Target piece that looks", "Target piece looked at"),
    "cross": ("Target piece being written", "Source piece looked at"),
}


def plot_grid(attention: AttentionMap, kind: str, paths: Iterable[Path]) -> None:
    """Every head, as large as its labels need."""
    layers, heads, rows, columns = attention.weights[kind].shape
    with plain_text(*labels(attention, kind)):
        cell = min(CELL, LONGEST_SIDE / max(heads * columns, layers * rows))
        grid = _Grid(attention, kind, range(layers), range(heads), LABEL_SIZE * cell / CELL)
        sheet = grid.draw(max(columns * cell, NARROWEST), max(rows * cell, LOWEST), KINDS[kind])
        for path in paths:
            sheet.save(path)


def plot_grids(grids: Sequence[tuple[AttentionMap, str, list[Path]]], processes: int) -> None:
    """`plot_grid` for each, so many at a time."""
    warn_of_boxes(text for attention, kind, _ in grids for text in labels(attention, kind))
    workers = Workers()
    with bar(None, "Drawing", total=len(grids), unit="grid") as shown:
        for start in range(0, len(grids), processes):
            shown.update(len(workers.run(plot_grid, grids[start : start + processes])))


def plot_for_page(
    attention: AttentionMap, kind: str, layers: Sequence[int], heads: Sequence[int], width: float, path: Path
) -> None:
    """Some heads, at most `width` inches wide, so that a page can show them without shrinking the labels."""
    rows, columns = attention.weights[kind].shape[2:]
    warn_of_boxes(labels(attention, kind))
    with plain_text(*labels(attention, kind)):
        grid = _Grid(attention, kind, layers, heads, LABEL_SIZE)
        cell = min(2 * CELL, grid.map_width_within(width) / columns)
        grid.label_size = min(LABEL_SIZE, 72 * cell)
        grid.draw(columns * cell, rows * cell).save(path)


def labels(attention: AttentionMap, kind: str) -> list[str]:
    return [label(piece) for side in attention.axes(kind) for piece in side]


class _Grid:
    def __init__(
        self, attention: AttentionMap, kind: str, layers: Sequence[int], heads: Sequence[int], label_size: float
    ) -> None:
        self.weights, self.titles = attention.weights[kind], AXIS_TITLES[kind]
        self.layers, self.heads, self.label_size = layers, heads, label_size
        self.queries, self.keys = ([label(piece) for piece in side] for side in attention.axes(kind))
        self.left, self.below = (
            LINE + max(text_width(text, label_size) for text in side) + GAP for side in (self.queries, self.keys)
        )

    def map_width_within(self, width: float) -> float:
        return (width - self.left - BAR - BESIDE_BAR) / len(self.heads) - GAP

    def draw(self, map_width: float, map_height: float, title: str = "") -> Sheet:
        above = 1.5 * LINE if title else 0
        lefts = self.left + np.arange(len(self.heads)) * (map_width + GAP)
        tops = above + LINE + np.arange(len(self.layers)) * (map_height + LINE)
        right, bottom = lefts[-1] + map_width, tops[-1] + map_height

        sheet = Sheet(right + GAP + BAR + BESIDE_BAR, bottom + self.below)
        for layer, top in zip(self.layers, tops, strict=True):
            for head, left in zip(self.heads, lefts, strict=True):
                shades = _shades(self.weights[layer, head])
                sheet.maps.append(HeatMap(shades, left, top, left + map_width, top + map_height))
                heading = f"Layer {layer + 1}, head {head + 1}"
                sheet.labels.append(Label(heading, left + map_width / 2, top - 0.45 * LINE, HEADING_SIZE))
            for text, y in zip(self.queries, _middles(top, map_height, len(self.queries)), strict=True):
                sheet.labels.append(Label(text, self.left - GAP / 2, y, self.label_size, before=1))
        for left in lefts:
            for text, x in zip(self.keys, _middles(left, map_width, len(self.keys)), strict=True):
                sheet.labels.append(Label(text, x, bottom + GAP / 2, self.label_size, before=1, upward=True))

        query_title, key_title = self.titles
        sheet.labels.append(Label(query_title, LINE / 2, (tops[0] + bottom) / 2, HEADING_SIZE, upward=True))
        sheet.labels.append(Label(key_title, (self.left + right) / 2, sheet.height - LINE / 2, HEADING_SIZE))
        if title:
            sheet.labels.append(Label(title, sheet.width / 2, above / 2, TITLE_SIZE))
        _add_colour_bar(sheet, right + GAP, tops[0], bottom)
        return sheet


def _shades(weights: np.ndarray) -> np.ndarray:
    """Most weights are small, and on a linear scale they would hardly show."""
    return np.sqrt(weights.clip(0, 1))


def _add_colour_bar(sheet: Sheet, left: float, top: float, bottom: float) -> None:
    right = left + BAR
    sheet.maps.append(HeatMap(np.linspace(1, 0, SHADES)[:, None], left, top, right, bottom))
    for weight, shade in zip(TICKS, _shades(np.array(TICKS)), strict=True):
        sheet.labels.append(
            Label(f"{weight:g}", right + GAP / 2, bottom - shade * (bottom - top), LABEL_SIZE, before=0)
        )
    sheet.labels.append(Label("Weight", right + BESIDE_BAR - LINE / 2, (top + bottom) / 2, HEADING_SIZE, upward=True))


def _middles(start: float, length: float, count: int) -> np.ndarray:
    return start + (np.arange(count) + 0.5) * length / count
