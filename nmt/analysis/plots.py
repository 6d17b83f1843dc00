"""Attention maps drawn as a grid of layers by heads.

Everything is placed by arithmetic on one pair of axes that counts in inches. Axes for each head, with their ticks and
a layout engine, took several times as long to draw.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from nmt.analysis.attention import KINDS, AttentionMap, label
from nmt.analysis.labels import Labels, text_width
from nmt.analysis.style import plain_text
from nmt.progress import bar
from nmt.workers import Workers

# Lengths are in inches, and the size of text in points.
CELL, LABEL_SIZE = 0.16, 8  # a piece, and the text that it has room for
LONGEST_SIDE = 40  # past it the cells and their labels shrink
NARROWEST, LOWEST = 1.1, 1.0  # a map, for its heading to fit
LINE = 0.22  # the room for a line of text
GAP = 0.06
BAR, BESIDE_BAR = 0.1, 0.5  # the colour bar's width, and the room for its text
DPI = 130

COLOURS = matplotlib.colormaps["RdPu"]
SCALE = PowerNorm(0.5, 0, 1)  # most weights are small, and on a linear scale they would hardly show
TICKS = (0, 0.05, 0.2, 0.5, 1)
AXIS_TITLES = {
    "encoder": ("Source piece that looks", "Source piece looked at"),
    "decoder": ("Target piece that looks", "Target piece looked at"),
    "cross": ("Target piece being written", "Source piece looked at"),
}


def plot_grid(attention: AttentionMap, kind: str, paths: Iterable[Path]) -> None:
    """Every head, as large as its labels need."""
    layers, heads, rows, columns = attention.weights[kind].shape
    with plain_text():
        cell = min(CELL, LONGEST_SIDE / max(heads * columns, layers * rows))
        grid = _Grid(attention, kind, range(layers), range(heads), LABEL_SIZE * cell / CELL)
        _save(grid.draw(max(columns * cell, NARROWEST), max(rows * cell, LOWEST), KINDS[kind]), paths)


def plot_grids(grids: Sequence[tuple[AttentionMap, str, list[Path]]], processes: int) -> None:
    """`plot_grid` for each, so many at a time."""
    workers = Workers()
    with bar(None, "Drawing", total=len(grids), unit="grid") as shown:
        for start in range(0, len(grids), processes):
            shown.update(len(workers.run(plot_grid, grids[start : start + processes])))


def plot_for_page(
    attention: AttentionMap, kind: str, layers: Sequence[int], heads: Sequence[int], width: float, path: Path
) -> None:
    """Some heads, at most `width` inches wide, so that a page can show them without shrinking the labels."""
    rows, columns = attention.weights[kind].shape[2:]
    with plain_text():
        grid = _Grid(attention, kind, layers, heads, LABEL_SIZE)
        cell = min(2 * CELL, grid.map_width_within(width) / columns)
        grid.label_size = min(LABEL_SIZE, 72 * cell)
        _save(grid.draw(columns * cell, rows * cell), [path])


def _save(figure: Figure, paths: Iterable[Path]) -> None:
    for path in paths:
        if path.suffix == ".pdf":
            figure.savefig(path, metadata={"CreationDate": None})
        else:
            figure.savefig(path, dpi=DPI, pil_kwargs={"compress_level": 1})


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

    def draw(self, map_width: float, map_height: float, title: str = "") -> Figure:
        above = 1.5 * LINE if title else 0
        lefts = self.left + np.arange(len(self.heads)) * (map_width + GAP)
        tops = above + LINE + np.arange(len(self.layers)) * (map_height + LINE)
        right, bottom = lefts[-1] + map_width, tops[-1] + map_height
        width, height = right + GAP + BAR + BESIDE_BAR, bottom + self.below

        figure = Figure((width, height))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0), autoscale_on=False)
        axes.set_axis_off()
        for layer, top in zip(self.layers, tops, strict=True):
            for head, left in zip(self.heads, lefts, strict=True):
                _paint(axes, SCALE(self.weights[layer, head]), left, top, map_width, map_height)
                axes.text(left + map_width / 2, top - GAP, f"Layer {layer + 1}, head {head + 1}", ha="center")
            middles = _middles(top, map_height, len(self.queries))
            beside = [(text, self.left - GAP / 2, y) for text, y in zip(self.queries, middles, strict=True)]
            axes.add_artist(Labels(beside, self.label_size))
        for left in lefts:
            middles = _middles(left, map_width, len(self.keys))
            under = [(text, x, bottom + GAP / 2) for text, x in zip(self.keys, middles, strict=True)]
            axes.add_artist(Labels(under, self.label_size, upward=True))

        query_title, key_title = self.titles
        axes.text(LINE / 2, (tops[0] + bottom) / 2, query_title, ha="center", va="center", rotation=90)
        axes.text((self.left + right) / 2, height - LINE / 2, key_title, ha="center", va="center")
        if title:
            axes.text(width / 2, above / 2, title, size=12, ha="center", va="center")
        _colour_bar(axes, right + GAP, tops[0], bottom - tops[0])
        return figure


def _paint(axes: Axes, shades: np.ndarray, left: float, top: float, width: float, height: float) -> None:
    """`shades` [rows, columns], from 0 to 1, in a frame."""
    right, bottom = left + width, top + height
    axes.imshow(COLOURS(shades, bytes=True), extent=(left, right, bottom, top), interpolation="none", aspect="auto")
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    axes.add_collection(PolyCollection([corners], facecolors="none", edgecolors="0.6", linewidths=0.4), autolim=False)


def _colour_bar(axes: Axes, left: float, top: float, height: float) -> None:
    _paint(axes, np.linspace(1, 0, COLOURS.N)[:, None], left, top, BAR, height)
    for weight, shade in zip(TICKS, np.asarray(SCALE(TICKS)), strict=True):
        axes.text(left + BAR + GAP / 2, top + height * (1 - shade), f"{weight:g}", size=LABEL_SIZE, va="center")
    axes.text(left + BAR + BESIDE_BAR - LINE / 2, top + height / 2, "Weight", ha="center", va="center", rotation=90)


def _middles(start: float, length: float, count: int) -> np.ndarray:
    return start + (np.arange(count) + 0.5) * length / count
