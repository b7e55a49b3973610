"""A figure of several panels, under one title and warning and over one caption."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from mali_gemm_lab.plots.common.colours import GREY
from mali_gemm_lab.plots.common.headings import NOTE_PT, TEXT_PT, TITLE_PT, wrapped, write_above
from mali_gemm_lab.plots.common.new_figure import new_figure


def sheet(
    figure: Figure | None,
    size: tuple[float, float],
    heading: Sequence[str],
    warning: str,
    caption: Sequence[str],
    legend: Sequence[Artist] = (),
) -> SubFigure:
    """Write the text, and return the room that is left for panels. `size` is a new figure's."""
    if figure is None:
        figure = new_figure(size)
    figure.clear()
    figure.set_layout_engine("constrained")
    width_pt, height_pt = figure.get_size_inches() * 72 - (12, 0)
    title = wrapped(heading, width_pt, TITLE_PT)
    warnings, notes = wrapped([warning], width_pt, 9), wrapped(caption, width_pt, NOTE_PT * 0.95)
    above = 16 + 13 * len(title) + (10 + 10 * len(warnings)) * bool(warnings) + 17 * bool(legend)
    below = 8 + 11 * len(notes)
    ratios = [above, max(height_pt - above - below, 50), below]
    grid = figure.add_gridspec(3, height_ratios=ratios)
    top, body, bottom = (figure.add_subfigure(place) for place in (grid[0], grid[1], grid[2]))
    anchor = top.add_axes((0, 0, 1, 0.001))
    anchor.set_axis_off()
    write_above(anchor, title, warnings, list(legend), width_pt)
    bottom.text(
        0.012, 0.95, "\n".join(notes), va="top", fontsize=NOTE_PT, linespacing=1.3,
        parse_math=False, gid="caption",
    )  # fmt: skip
    return body


def rows_panel(ax: Axes, labels: Sequence[str], xlabel: str, size_pt: float = TEXT_PT) -> None:
    """Make `ax` a list of rows, the first on top."""
    ax.set_yticks(range(len(labels)), labels, fontsize=size_pt, parse_math=False)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.set_xlabel(xlabel, fontsize=TEXT_PT)
    ax.tick_params(axis="x", labelsize=NOTE_PT)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="x", color=GREY, alpha=0.25, linewidth=0.6)


def say_empty(ax: Axes, text: str) -> None:
    ax.set_xticks([])
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GREY)
