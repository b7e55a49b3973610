"""The text around a plot: its title, warning and legend above, and its caption below."""

import math
import re
import textwrap
from collections.abc import Iterable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

TITLE_PT, TEXT_PT, NOTE_PT = 10.5, 9, 8
_CHARACTER_WIDTH = 0.56  # of the font's size, on average


def write_heading(
    ax: Axes, title: list[str], warning: str, entries: list[Artist], labels_pt: float = 0
) -> None:
    """The title, warning and legend. `labels_pt` is the extra room that long tick labels take."""
    width_pt = max(room_pt(ax)[0] - labels_pt, 100)
    warnings = wrapped([warning], width_pt, NOTE_PT * 1.1)
    write_above(ax, wrapped(title, width_pt, TITLE_PT), warnings, entries, width_pt)


def write_caption(ax: Axes, lines: list[str]) -> None:
    ax.annotate(
        "\n".join(lines), (0, 0), (0, -7), xycoords=("axes fraction", ax.xaxis.label),
        textcoords="offset points", va="top", fontsize=NOTE_PT, linespacing=1.35,
        parse_math=False, annotation_clip=False, gid="caption",
    )  # fmt: skip


def write_in_corner(figure: Figure, text: str) -> None:
    """A remark on the whole figure, which takes no room from its layout."""
    if text:
        figure.text(
            0.006, 0.994, "\n".join(textwrap.wrap(text, 20)), va="top", fontsize=NOTE_PT,
            color="white", bbox={"facecolor": "#444444", "linewidth": 0, "pad": 2}, gid="corner",
        ).set_in_layout(False)  # fmt: skip


def room_pt(ax: Axes) -> tuple[float, float]:
    """The space for the plot and its text. It must not depend on the layout of an earlier draw."""
    place = ax.get_subplotspec()
    page = ax.figure.bbox
    if place is None:
        share = np.array(ax.get_position().size)
    else:
        rows, columns = place.get_gridspec().get_geometry()
        share = np.array([len(place.colspan) / columns, len(place.rowspan) / rows])
    width, height = share * page.size * 72 / ax.figure.dpi
    return max(width - 75, 100), height


def wrapped(lines: Iterable[str], width_pt: float, size_pt: float, indent: str = "") -> list[str]:
    """A config has no spaces, so lines may also break after a comma."""
    wrapper = textwrap.TextWrapper(int(width_pt / (size_pt * _CHARACTER_WIDTH)))
    wrapper.wordsep_re = re.compile(r"(\s+|(?<=,)(?=[a-z]))")
    wrapper.subsequent_indent = indent
    return [part for line in lines for part in wrapper.wrap(line)]


def write_above(
    ax: Axes, heading: list[str], warning: list[str], entries: list[Artist], width_pt: float
) -> None:
    """From the plot upwards: the legend, the warning and the title."""
    height_pt = 6.0
    if entries:
        needed_pt = sum(28 + len(str(e.get_label())) * NOTE_PT * _CHARACTER_WIDTH for e in entries)
        lines = math.ceil(needed_pt / (width_pt - 30))
        legend = ax.legend(
            handles=entries, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False,
            ncols=math.ceil(len(entries) / lines), fontsize=NOTE_PT, borderaxespad=0.3,
            handlelength=1.5, handleheight=1.1, handletextpad=0.5, columnspacing=1.2,
        )  # fmt: skip
        for text in legend.get_texts():
            text.set_parse_math(False)
        height_pt += 3 + 14 * lines
    if warning:
        ax.annotate(
            "\n".join(warning), (0.5, 1), (0, height_pt), xycoords="axes fraction",
            textcoords="offset points", ha="center", va="bottom", fontsize=NOTE_PT,
            fontweight="bold", color="black", parse_math=False, gid="warning",
            bbox={"boxstyle": "round,pad=0.3", "facecolor": "#FFE1A8", "linewidth": 0},
        )  # fmt: skip
        height_pt += 10 + 10 * len(warning)
    ax.set_title("\n".join(heading), fontsize=TITLE_PT, y=1, pad=height_pt, parse_math=False)
