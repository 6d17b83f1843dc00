"""Attention maps drawn as a grid of layers by heads."""

from collections.abc import Iterable
from pathlib import Path

import seaborn
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from nmt.analysis.attention import KINDS, AttentionMap, label
from nmt.analysis.style import plain_text

CELL = 0.16  # inches a piece: room for an 8-point label
LONGEST_SIDE = 40  # inches; past it the cells and their labels shrink
AXIS_TITLES = {
    "encoder": ("Source piece that looks", "Source piece looked at"),
    "decoder": ("Target piece that looks", "Target piece looked at"),
    "cross": ("Target piece being written", "Source piece looked at"),
}


def plot_grid(attention: AttentionMap, kind: str, paths: Iterable[Path], title: bool = True) -> None:
    with plain_text():
        figure = _grid(attention, kind)
        if title:
            figure.suptitle(KINDS[kind], fontsize=12)
        for path in paths:
            figure.savefig(path, dpi=130, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)


def _grid(attention: AttentionMap, kind: str) -> Figure:
    weights = attention.weights[kind]
    layers, heads, rows, columns = weights.shape
    queries, keys = ([label(piece) for piece in side] for side in attention.axes(kind))
    cell = min(CELL, LONGEST_SIDE / max(heads * columns, layers * rows))
    size = 8 * cell / CELL  # of the labels, in points
    left, bottom = (0.6 + max(map(len, labels)) * size / 110 for labels in (queries, keys))  # inches for the labels
    width = heads * (max(columns * cell, 1.1) + 0.1) + left + 0.5
    height = layers * (max(rows * cell, 1) + 0.3) + bottom
    figure = Figure((width, height), layout="constrained")
    FigureCanvasAgg(figure)
    grid = figure.subplots(layers, heads, squeeze=False)
    colours = seaborn.color_palette("rocket_r", as_cmap=True)
    for layer in range(layers):
        for head, axes in enumerate(grid[layer]):
            mesh = axes.imshow(weights[layer, head], cmap=colours, vmin=0, vmax=1, interpolation="none", aspect="auto")
            axes.set_title(f"Layer {layer + 1}, head {head + 1}", fontsize=9)
            axes.set(xticks=[], yticks=[])
            if head == 0:
                axes.set_yticks(range(rows), queries)
            if layer == layers - 1:
                axes.set_xticks(range(columns), keys, rotation=90)
            axes.tick_params(length=0, labelsize=size)
    seaborn.despine(figure, left=True, bottom=True)
    figure.colorbar(mesh, ax=grid, aspect=15 * layers, pad=0.01, label="Weight").outline.set_visible(False)
    query_title, key_title = AXIS_TITLES[kind]
    figure.supylabel(query_title, fontsize=9)
    figure.supxlabel(key_title, fontsize=9)
    return figure
