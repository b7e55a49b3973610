"""A race on one problem: a bar for each config, with ACL's choice among them."""

import pandas as pd
from matplotlib.axes import Axes

from mali_gemm_lab.core.wording import number
from mali_gemm_lab.families.support.descriptions import spelt_out
from mali_gemm_lab.plots.common.colours import ACCENT, BLUE
from mali_gemm_lab.plots.common.headings import write_above
from mali_gemm_lab.plots.common.new_figure import new_figure
from mali_gemm_lab.plots.heatmap import wording
from mali_gemm_lab.plots.heatmap.cells import timed_cells

_MOST_BARS = 16


def race(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One problem's fastest configs and ACL's choice. A config with no time shows its status."""
    cells = timed_cells(frame, "n", "m")
    if len(cells.choices) > 1:
        raise ValueError(f"a race has one problem, not {len(cells.choices)}: select its rows")
    ranked = cells.rows.sort_values("gflops", ascending=False).drop_duplicates("config")
    ranked = ranked.reset_index(drop=True)
    rows = ranked[(ranked.index < _MOST_BARS) | ranked["acl_choice"]]
    if ax is None:
        ax = new_figure((7.6, 2.2 + 0.3 * len(rows))).subplots()
    ax.clear()
    labels = []
    for place, row in enumerate(rows.itertuples()):
        text, end = row.status.replace("_", " "), 0.0
        if row.status == "ok":
            ax.barh(place, row.gflops, 0.7, color=ACCENT if row.acl_choice else BLUE)
            text, end = number(row.gflops) + "*" * bool(row.emulated), row.gflops
            if row.time_p20_us > 0:
                slow, fast = (end * row.time_us / us for us in (row.time_p80_us, row.time_p20_us))
                ax.hlines(place, slow, fast, "black", linewidth=1)
                end = max(end, fast)
        ax.annotate(text, (end, place), (4, 0), textcoords="offset points", va="center", size=8.5)
        labels.append(f"ACL's choice ({row.family})" if row.acl_choice else _short(row.config))
    ax.set_yticks(range(len(rows)), labels, fontsize=8.5, parse_math=False)
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlim=(0, ax.get_xlim()[1] * 1.1))
    label = f"{wording.scale_label(cells)} (lines: 20th to 80th percentile)"
    if len(rows) < len(ranked):
        label += f"; {len(ranked) - len(rows):,} more configs are left out"
    ax.set_xlabel(label, fontsize=9)
    ax.spines[["top", "right"]].set_visible(False)
    write_above(ax, wording.title(cells), list(filter(None, [wording.warning(cells)])), [], 0)
    return ax


def _short(text: str) -> str:
    config = spelt_out(text)
    return config if len(config) <= 44 else config.replace("(", "\n(", 1)
