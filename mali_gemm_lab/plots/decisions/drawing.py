"""The decision map. Its axes and its contents are drawn apart, so a view can keep the axes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path

from mali_gemm_lab import families
from mali_gemm_lab.analysis.thresholds import SIZES
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots.common.colours import ACCENT
from mali_gemm_lab.plots.common.labels import axis_label, type_label
from mali_gemm_lab.plots.common.lettering import moved, outline
from mali_gemm_lab.plots.common.new_figure import new_figure
from mali_gemm_lab.plots.decisions.regions import (
    Decider,
    Region,
    RegionMaps,
    Scale,
    Versus,
    deciders_of,
    with_activation,
)

SIZE = (8.4, 5.2)
# Okabe and Ito's colours, by how many operands a family packs. They stay put as the sliders move.
_HUES, _V1_HUES = {0: "#009E73", 1: "#3D9BD9", 2: "#E69F00"}, {0: "#E0D030", 2: "#9C7A5B"}
_MMUL_HUE = "#CC79A7"
_OTHER_HUE, _NO_ANSWER = "#8E7CC3", "#BBBBBB"
_LABEL_PT, _KEY_PT = 8.5, 8.5
_CHARACTER_WIDTH = 0.64  # of the font's size
_SEARCH_CELLS = 96
_MOST_LABELS = 12
_FADED = 0.2
_COMPARED = {"family": "family", "blocks": "family or blocks", "layout": "family, blocks or layout"}


def decision_map(
    problem: Problem,
    target: str | None,
    x: str = "n",
    y: str = "m",
    *,
    release: str = DEFAULT_RELEASE,
    heuristic: Heuristic | None = None,
    versus: Versus = None,
    detail: str = "blocks",
    largest: int = 4096,
    figure: Figure | None = None,
) -> list[Axes]:
    """Map what the rules choose over two of m, n, k, batch and activation. Needs no device.

    `problem` gives everything else, and is marked. `versus` adds a second map and lights the
    differences: it is a target, or a dict of the `target`, `release` or `heuristic` to change.
    `detail` is `family`, `blocks` or `layout`. Returns the Axes of each map.
    """
    deciders = deciders_of(Decider(target, release, heuristic), versus)
    maps = RegionMaps(problem, deciders, x, y, detail, largest)
    if figure is None:
        figure = new_figure(SIZE, constrained=False)
    draw_axes(maps, figure)
    draw_contents(maps, figure)
    return figure.axes


def draw_axes(maps: RegionMaps, figure: Figure) -> None:
    """All that depends only on the scales, the titles and the detail."""
    figure.clear()
    figure.set_layout_engine("none")
    margins = {"left": 0.09, "right": 0.975, "bottom": 0.21, "top": 0.84, "wspace": 0.06}
    axes = figure.subplots(1, len(maps.codes), squeeze=False, gridspec_kw=margins)[0]
    for ax, title in zip(axes, maps.titles, strict=True):
        ax.set_title(title, fontsize=10, parse_math=False)
        ax.set(xlim=maps.x.edges[[0, -1]], ylim=maps.y.edges[[0, -1]])
        _label_axis(ax.xaxis, maps.x, maps.problem)
        _label_axis(ax.yaxis, maps.y, maps.problem)
        ax.label_outer()
    if maps.detail != "family":
        hint = "Labels are M0×N0×K0, and a larger block is darker."
        figure.text(0.975, 0.012, hint, ha="right", fontsize=_KEY_PT, color="0.3")


def draw_contents(maps: RegionMaps, figure: Figure) -> list[Artist]:
    """Add the rest to `draw_axes`' figure. Returns what was added, the lowest first."""
    artists: list[Artist] = []
    for ax, codes in zip(figure.axes, maps.codes, strict=True):
        labels = PathCollection(list(_labels(maps, codes, ax)), facecolor="black", linewidth=0)
        labels.set_zorder(3)
        shapes = [_areas(maps, codes), *_borders(maps, codes), labels, _mark(maps)]
        artists += [ax.add_artist(shape) for shape in shapes]
    artists.append(figure.text(0.53, 0.95, subject(maps), ha="center", fontsize=11.5))
    if len(maps.codes) > 1:
        what = _COMPARED[maps.detail]
        hint = f"{maps.differs.sum():,} of {maps.differs.size:,} cells differ in {what}"
        hint += ", and the others are faded" * bool(maps.differs.any())
        artists.append(figure.text(0.53, 0.905, hint, ha="center", fontsize=_KEY_PT, color="0.3"))
    return [*artists, *_key(maps, figure)]


def subject(maps: RegionMaps) -> str:
    problem, free = maps.problem, (maps.x.name, maps.y.name)
    facts = [f"{type_label(problem.dtype)} {'MatMul' if problem.op == 'matmul' else 'GEMM'}"]
    facts += [
        f"{name.upper() if len(name) == 1 else name}={getattr(problem, name):,}"
        for name in SIZES
        if name not in free
    ]
    facts += ["A transposed"] * problem.adj_lhs + ["B transposed"] * problem.adj_rhs
    if problem.op == "gemm" and not problem.rhs_constant:
        facts.append("right operand not constant")
    if problem.activation and "activation" not in free:
        facts.append(str(problem.activation))
    return ", ".join(facts)


def _label_axis(axis: Axis, scale: Scale, problem: Problem) -> None:
    if scale.name == "activation":
        axis.set_ticks([0, 1], ["none", str(with_activation(problem, True).activation)])
    else:
        bits = scale.largest.bit_length()
        step = 1 << max(bits - 4, 0)
        ticks = [1 << shift for shift in range(0, bits, 2 * math.ceil(bits / 14))]
        if not scale.logarithmic:
            ticks = sorted({1, *range(step, scale.largest + 1, step)})
        axis.set_ticks(scale.place(ticks), [f"{tick:,}" for tick in ticks])
    axis.set_tick_params(labelsize=9)
    axis.set_label_text(axis_label(scale.name), fontsize=9)


def _hue(name: str) -> str:
    family = families.all_families().get(name)
    if family is None or not family.in_acl:
        return _OTHER_HUE if name else _NO_ANSWER
    hues = _V1_HUES if family.is_v1 else _HUES
    return _MMUL_HUE if family.uses_mmul else hues[len(family.packed_operands)]


def _colour(region: Region, strength: float = 1) -> Any:
    depth = (
        min(0.36 + 0.125 * math.log2(math.prod(region.blocks[:2])), 1) if region.blocks else 0.75
    )
    return tuple(1 - (1 - part) * depth * strength for part in to_rgb(_hue(region.family)))


def _areas(maps: RegionMaps, codes: np.ndarray) -> Artist:
    """One path for each colour, made of the runs of equal cells in each row."""
    faded = ~maps.differs if maps.differs.any() else False
    kinds = 2 * codes + faded
    rows, starts = np.nonzero(np.diff(kinds, axis=1, prepend=-1))
    ends = np.nonzero(np.diff(kinds, axis=1, append=-1))[1] + 1
    xs = maps.x.edges[np.column_stack([starts, ends, ends, starts])]
    ys = maps.y.edges[np.column_stack([rows, rows, rows + 1, rows + 1])]
    corners, of_run = np.stack([xs, ys], axis=2), kinds[rows, starts]
    found = np.unique(of_run)
    colours = [_colour(maps.regions[kind // 2], _FADED if kind % 2 else 1) for kind in found]
    paths = [Path.make_compound_path_from_polys(corners[of_run == kind]) for kind in found]
    return PathCollection(paths, facecolor=colours, linewidth=0, antialiased=False)


def _borders(maps: RegionMaps, codes: np.ndarray) -> Iterator[Artist]:
    def between(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        i, j = np.nonzero(grid[:, 1:] != grid[:, :-1])
        p, q = np.nonzero(grid[1:] != grid[:-1])
        xs = maps.x.edges[np.r_[j[:, None] + [1, 1], q[:, None] + [0, 1]]]
        ys = maps.y.edges[np.r_[i[:, None] + [0, 1], p[:, None] + [1, 1]]]
        gaps = np.full(len(xs), np.nan)
        return np.c_[xs, gaps].ravel(), np.c_[ys, gaps].ravel()

    yield Line2D(*between(codes), color="white", linewidth=0.7)
    if maps.differs.any():
        yield Line2D(*between(maps.differs), color="0.15", linewidth=0.7, gid="differs")


def _mark(maps: RegionMaps) -> Artist:
    problem = maps.problem
    values = problem.columns() | {"activation": int(problem.activation is not None)}
    x, y = ([scale.place(values[scale.name])] for scale in (maps.x, maps.y))
    return Line2D(x, y, marker="o", markersize=8, color=ACCENT, mec="white", mew=1.5, zorder=4)


def _labels(maps: RegionMaps, codes: np.ndarray, ax: Axes) -> Iterator[Path]:
    """Each large region's blocks, where they fit inside it, lying or upright."""
    xs, ys = (np.linspace(s.edges[0], s.edges[-1], _SEARCH_CELLS) for s in (maps.x, maps.y))
    even = codes[maps.y.cell(ys)][:, maps.x.cell(xs)]
    cell_pt = np.array(ax.bbox.size) * 72 / ax.figure.dpi / _SEARCH_CELLS
    scale = np.array([xs[1] - xs[0], ys[1] - ys[0]]) / cell_pt * _LABEL_PT
    counts = np.bincount(even.ravel())
    for code in np.argsort(-counts)[: min(_MOST_LABELS, np.count_nonzero(counts))]:
        region = maps.regions[code]
        text = "×".join(map(str, region.blocks))
        if not text:
            continue
        text += " image" * bool(dict(region.layout).get("rhs_image"))
        needed_pt = np.array([len(text) * _CHARACTER_WIDTH, 1.15]) * _LABEL_PT
        sums = np.zeros((_SEARCH_CELLS + 1,) * 2, int)
        sums[1:, 1:] = (even == code).cumsum(0).cumsum(1)
        for upright, box_pt in ((False, needed_pt), (True, needed_pt[::-1])):
            w, h = np.ceil(box_pt / cell_pt).astype(int)
            fits = np.argwhere(
                sums[h:, w:] - sums[:-h, w:] - sums[h:, :-w] + sums[:-h, :-w] == w * h
            )
            if len(fits):
                i, j = fits[np.square(fits - fits.mean(axis=0)).sum(axis=1).argmin()]
                x, y = (xs[j] + xs[j + w - 1]) / 2, (ys[i] + ys[i + h - 1]) / 2
                yield moved(outline(text), scale, (x, y), upright)
                break


def _key(maps: RegionMaps, figure: Figure) -> Iterator[Artist]:
    used = np.flatnonzero(np.bincount(np.ravel(maps.codes)))
    width_pt, line = figure.get_figwidth() * 72, 0
    x = left = 0.095
    for family in sorted({maps.regions[code].family for code in used}):
        text = family or "no answer"
        width = (len(text) * _CHARACTER_WIDTH * 0.9 + 2) * _KEY_PT / width_pt
        if x + width > 1:
            x, line = left, line + 1
        box = {"facecolor": _colour(Region(family)), "linewidth": 0, "pad": 3}
        yield figure.text(x, 0.078 - 0.045 * line, text, fontsize=_KEY_PT, color="black", bbox=box)
        x += width
