"""A figure that takes clicks, which ipywidgets lacks."""

import io
import threading
from collections.abc import Callable

import traitlets
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave

from mali_gemm_lab.widgets.panes.scripted import Scripted

Paint = Callable[[Figure], object]
Click = Callable[[Axes, float, float], object]

CSS_PX_PER_INCH = 100
# Views draw in their own threads, and matplotlib shares its fonts and settings between figures.
DRAWING_LOCK = threading.RLock()


class FigurePane(Scripted, script="figure.js"):
    """A matplotlib Figure as a picture. It needs no pyplot, and is white in either theme."""

    png = traitlets.Bytes().tag(sync=True)
    alt = traitlets.Unicode().tag(sync=True)
    width_px = traitlets.Int(800).tag(sync=True)
    clickable = traitlets.Bool(False).tag(sync=True)
    box = traitlets.List(traitlets.Float()).tag(sync=True)

    def __init__(self, size: tuple[float, float] = (7.6, 5.6), dpi: int = 150) -> None:
        """`size` is in inches. A lower `dpi` draws faster."""
        super().__init__()
        self.size, self.dpi = size, dpi
        self.figure: Figure | None = None
        self._handlers: list[Click] = []
        self.on_msg(lambda _widget, place, _buffers: self.click_fraction(place["x"], place["y"]))

    def draw(self, paint: Paint) -> None:
        """Call `paint` with a new Figure that has constrained layout, and show that."""
        with DRAWING_LOCK, style.context("default"):
            figure = Figure(self.size, self.dpi, layout="constrained")
            paint(figure)
            self.show(figure)

    def show(self, figure: Figure) -> None:
        """Show a finished Figure."""
        png = io.BytesIO()
        with DRAWING_LOCK:
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
            imsave(png, canvas.buffer_rgba(), format="png", pil_kwargs={"compress_level": 2})
        with self.hold_sync():
            self.figure, self.box = figure, []
            self.alt = " ".join(ax.get_title() for ax in figure.axes)
            self.width_px = round(figure.get_figwidth() * CSS_PX_PER_INCH)
            self.png = png.getvalue()

    def clear(self) -> None:
        self.figure, self.png, self.box = None, b"", []

    def on_click(self, handler: Click) -> None:
        """`handler(ax, x, y)` gets the Axes clicked and the place in its data coordinates."""
        self._handlers.append(handler)
        self.clickable = True

    def click_fraction(self, x: float, y: float) -> None:
        """Act on a click at these fractions of the picture, from its top left."""
        if (figure := self.figure) is None:
            return
        pixel = figure.transFigure.transform((x, 1 - y))
        if ax := next((ax for ax in figure.axes if ax.bbox.contains(*pixel)), None):
            for handler in self._handlers:
                handler(ax, *map(float, ax.transData.inverted().transform(pixel)))

    def outline(self, ax: Axes, x0: float, y0: float, x1: float, y1: float) -> None:
        """Outline a rectangle in data coordinates, with no redraw, until the next picture."""
        to_fractions = ax.transData + ax.figure.transFigure.inverted()
        xs, ys = to_fractions.transform([(x0, y0), (x1, y1)]).T.tolist()
        self.box = [min(xs), 1 - max(ys), max(xs) - min(xs), max(ys) - min(ys)]
