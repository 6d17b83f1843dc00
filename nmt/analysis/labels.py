"""Many short texts as one matplotlib artist. A Text for each would be laid out afresh for every file."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

MIDDLE = 0.3  # of a line of text, above its baseline, as a share of its size


class Labels(Artist):
    """Each text ends at its point, and reads from left to right or else `upward`. Points are in inches."""

    def __init__(self, placed: Iterable[tuple[str, float, float]], size: float, upward: bool = False) -> None:
        super().__init__()
        self.placed, self.size, self.upward = list(placed), size, upward

    def draw(self, renderer: RendererBase) -> None:
        font, context = FontProperties(size=self.size), renderer.new_gc()
        middle, angle = MIDDLE * self.size / 72, 90 if self.upward else 0
        _, height = renderer.get_canvas_width_height()
        for text, x, y in self.placed:
            length = text_width(text, self.size)
            start = (x + middle, y + length) if self.upward else (x - length, y + middle)
            across, up = self.get_transform().transform(np.array(start))
            renderer.draw_text(context, across, height - up if renderer.flipy() else up, text, font, angle)
        context.restore()


@lru_cache(4096)
def text_width(text: str, size: float) -> float:
    """In inches."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0] / 72
