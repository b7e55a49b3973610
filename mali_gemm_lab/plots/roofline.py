"""The roofline: each shape's speed against what the device's arithmetic and memory allow."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.gain.gain import gain
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.values import as_float
from mali_gemm_lab.core.wording import counted, number
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.common.headings import TEXT_PT, write_caption
from mali_gemm_lab.plots.common.labels import rate_unit


def roofline(
    frame: pd.DataFrame,
    peak_gflops: float | None = None,
    bandwidth_gbs: float | None = None,
    target: str | None = None,
    ax: Axes | None = None,
    *,
    release: str | None = None,
) -> Axes:
    """ACL's choice and the best for each problem, under the peaks of the frame's device.

    `mali-gemm-lab doctor` measures the peaks; a roof that is not given is not drawn. The bytes
    are those of both operands and the result, each moved once.
    """
    for name, peak in {"peak_gflops": peak_gflops, "bandwidth_gbs": bandwidth_gbs}.items():
        if peak is not None and not 0 < as_float(name, peak) < np.inf:
            raise ValueError(f"{name}={peak} is no peak: give a positive number, or leave it out")
    layers = gain(frame, target, release=release).table
    if layers["best_us"].isna().all():
        raise ValueError("no row has a time: see the rows' status and reason")
    ax = ax or gain_series.new_axes(8, 5.4)[0]
    ax.clear()
    moved = [Job.measuring(problem_of(row)).moved_bytes for row in layers.itertuples()]
    intensity = layers["flops"] / np.array(moved, float)
    ax.vlines(intensity, layers["heuristic_gflops"], layers["best_gflops"], "#b0b0b0", lw=0.8)
    entries: list[Artist] = []
    for rank, one in enumerate(gain_series.series(layers)):
        entries += ax.plot(
            intensity, layers[f"{one.name}_gflops"], one.marker, color=one.colour, label=one.label,
            markersize=4.5 + rank, zorder=5 - rank, gid=one.name,
        )  # fmt: skip
    unit = rate_unit(layers)
    ridge = [peak_gflops / bandwidth_gbs] if peak_gflops and bandwidth_gbs else []
    span = np.array([min([intensity.min(), *ridge]) / 2, max([intensity.max(), *ridge]) * 2])
    if bandwidth_gbs:
        xs, label = np.array([span[0], *(ridge or span[1:])]), f"{number(bandwidth_gbs)} GB/s"
        entries += ax.plot(xs, xs * bandwidth_gbs, "k--", label=f"memory: {label}", gid="memory")
    if peak_gflops:
        xs, label = np.array([*(ridge or span[:1]), span[1]]), f"{number(peak_gflops)} {unit}"
        entries += ax.plot(xs, [peak_gflops] * 2, "k", label=f"peak: {label}", gid="peak")
    ax.set(xscale="log", yscale="log", xlim=span)
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1e3 else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
    gain_series.tidy_axes(ax, "both")
    ax.set_xlabel("Arithmetic intensity (operations per byte)", fontsize=TEXT_PT)
    ax.set_ylabel(unit, fontsize=TEXT_PT)
    types = ", ".join(layers["dtype"].unique())
    subject = f"Roofline: {counted(len(layers), 'shape')}, {types}"
    gain_series.write_gain_heading(ax, layers, subject, entries)
    notes = ["A shape whose data stays in a cache can lie above the sloping line."] * bool(
        bandwidth_gbs
    )
    notes += [f"No {types} peak is known for this device."] * (not peak_gflops)
    notes += ["Its bandwidth is not known."] * (not bandwidth_gbs)
    write_caption(ax, [" ".join(notes)])
    return ax
