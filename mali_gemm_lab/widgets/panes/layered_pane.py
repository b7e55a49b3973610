"""A figure that keeps its axes as pixels, and redraws only what lies on them."""

import io
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from mali_gemm_lab.widgets.panes.figure_pane import CSS_PX_PER_INCH, DRAWING_LOCK, FigurePane, Paint


class LayeredPane(FigurePane):
    def __init__(self, size: tuple[float, float], dpi: int) -> None:
        super().__init__(size, dpi)
        self.width_px = round(size[0] * CSS_PX_PER_INCH)
        self._key: Hashable = None
        self._kept: Any = None
        self._contents: list[Artist] = []

    def draw_over(
        self, key: Hashable, axes: Paint, contents: Callable[[Figure], list[Artist]], alt: str
    ) -> None:
        """Call `axes` only if `key` has changed. `contents` returns the artists that it adds."""
        png = io.BytesIO()
        with DRAWING_LOCK, style.context("default"):
            if key != self._key:
                canvas = FigureCanvasAgg(Figure(self.size, self.dpi))
                axes(canvas.figure)
                canvas.draw()
                self._kept = canvas, canvas.copy_from_bbox(canvas.figure.bbox)
                self._key, self._contents = key, []
            canvas, background = self._kept
            while self._contents:
                self._contents.pop().remove()
            canvas.restore_region(background)
            self._contents = contents(canvas.figure)
            for artist in self._contents:
                canvas.figure.draw_artist(artist)
            picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            picture.save(png, format="png", compress_level=1)
        with self.hold_sync():
            self.figure, self.alt, self.png = canvas.figure, alt, png.getvalue()
