"""A sheet of framed heat maps and short texts, as a PDF or a PNG. Places are in inches from the top left corner.

matplotlib's own Text is laid out afresh for every file, and its raster has four bytes a pixel to resample and to
compress. So a PDF's texts are one artist, and a PNG is put together from cached texts, in a palette.
"""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from PIL import Image

from nmt.analysis.fonts import families

COLOURS = matplotlib.colormaps["RdPu"]
FRAME = 0.6  # its grey, from black to white
MIDDLE = 0.3  # of a line of text, above its baseline, as a share of its size
DPI = 130
GREYS, SHADES = 32, 224  # a PNG's palette: from white to black, then the colours


class Label(NamedTuple):
    """It reads from left to right, or else `upward`. The middle of its line is at x, y."""

    text: str
    x: float
    y: float
    size: float  # in points
    before: float = 0.5  # the share of the text that comes before that point
    upward: bool = False

    @property
    def start(self) -> tuple[float, float]:
        """Of its baseline."""
        length, middle = self.before * text_width(self.text, self.size), MIDDLE * self.size / 72
        return (self.x + middle, self.y + length) if self.upward else (self.x - length, self.y + middle)


class HeatMap(NamedTuple):
    shades: np.ndarray  # [rows, columns], from 0 to 1
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class Sheet:
    width: float
    height: float
    maps: list[HeatMap] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def save(self, path: Path) -> None:
        if path.suffix == ".pdf":
            self._figure().savefig(path, metadata={"CreationDate": None})
        else:
            self._picture().save(path, dpi=(DPI, DPI), compress_level=1)

    def _figure(self) -> Figure:
        figure = Figure((self.width, self.height))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(self.height, 0), autoscale_on=False)
        axes.set_axis_off()
        frames = []
        for shades, left, top, right, bottom in self.maps:
            extent = left, right, bottom, top
            axes.imshow(COLOURS(shades, bytes=True), extent=extent, interpolation="none", aspect="auto")
            frames.append([(left, top), (right, top), (right, bottom), (left, bottom)])
        outlines = PolyCollection(frames, facecolors="none", edgecolors=str(FRAME), linewidths=0.4)
        axes.add_collection(outlines, autolim=False)
        axes.add_artist(_Labels(self.labels))
        return figure

    def _picture(self) -> Image.Image:
        width, height = _pixels(self.width, self.height)
        picture = Image.new("L", (width, height))
        for label in self.labels:
            (ink, mask, across, down), (x, y) = _ink(label.text, label.size, label.upward), _pixels(*label.start)
            picture.paste(ink, (x - across, y - down), mask)
        for shades, *edges in self.maps:
            left, top, right, bottom = _pixels(*edges)
            picture.paste(round((1 - FRAME) * GREYS), (left - 1, top - 1, right + 1, bottom + 1))
            cells = Image.fromarray((GREYS + (SHADES - 1) * shades).round().astype(np.uint8))
            picture.paste(cells.resize((right - left, bottom - top), Image.Resampling.NEAREST), (left, top))
        greys = np.linspace(255, 0, GREYS).repeat(3).astype(np.uint8)
        picture.putpalette(greys.tobytes() + COLOURS(np.linspace(0, 1, SHADES), bytes=True)[:, :3].tobytes())
        return picture


class _Labels(Artist):
    def __init__(self, labels: list[Label]) -> None:
        super().__init__()
        self.labels = labels

    def draw(self, renderer: RendererBase) -> None:
        context, starts = renderer.new_gc(), self.get_transform().transform([label.start for label in self.labels])
        for label, (x, y) in zip(self.labels, starts, strict=True):
            renderer.draw_text(context, x, y, label.text, _font(label.text, label.size), 90 if label.upward else 0)
        context.restore()


@lru_cache(4096)
def text_width(text: str, size: float) -> float:
    """In inches."""
    return text_to_path.get_text_width_height_descent(text, _font(text, size), ismath=False)[0] / 72


@lru_cache(4096)
def _ink(text: str, size: float, upward: bool) -> tuple[Image.Image, Image.Image, int, int]:
    """A text in the palette's greys, the pixels that it covers, and where in them its baseline starts."""
    margin = math.ceil(size / 72 * DPI)
    width = math.ceil(text_width(text, size) * DPI) + 3 * margin
    renderer = RendererAgg(width, 3 * margin, DPI)
    renderer.draw_text(renderer.new_gc(), margin, 2 * margin, text, _font(text, size), 0)
    greys, start = np.asarray(renderer.buffer_rgba())[..., 3] // (256 // GREYS), (margin, 2 * margin)
    if upward:
        greys, start = np.rot90(greys), (2 * margin, width - margin)
    return Image.fromarray(greys), Image.fromarray(greys > 0), *start


@lru_cache(4096)
def _font(text: str, size: float) -> FontProperties:
    return FontProperties(family=families([text]), size=size)


def _pixels(*inches: float) -> list[int]:
    return [round(length * DPI) for length in inches]
