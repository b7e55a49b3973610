"""One self-contained HTML page: a model's gain, its heatmaps, the device and the method."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import pandas as pd

from mali_gemm_lab.analysis import layer_gains, model_totals, problem_of, results_frame
from mali_gemm_lab.analysis.frame import rows_of_problem
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.analysis.totals import gains_on_one_device
from mali_gemm_lab.core.device import names_a_mali
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.formats.text_files import write_text
from mali_gemm_lab.heuristics.acl.targets import is_that_mali
from mali_gemm_lab.plots import html, summaries
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.common.labels import duration, shape_label
from mali_gemm_lab.plots.heatmap.drawing import heatmap
from mali_gemm_lab.plots.html import text
from mali_gemm_lab.plots.layer_times import draw_layer_times, height_in, slowest_first

MOST_HEATMAPS = 6
_SENSORS = {"clock_mhz": ("Clock", "MHz"), "temperature_c": ("Temperature", "°C")}
_METHOD = (
    "The lab's kernels follow the layouts, block ownership and work sizes of Arm Compute Library "
    "(ACL), but are not ACL's code. ACL's choice is the config that its rules pick for the target.",
    "The lab times a kernel only after comparing its result with a NumPy answer. A time is the "
    "median of OpenCL profiling times, summed over one call's launches. Building, and packing a "
    "constant operand, are left out.",
    "The best is the fastest config measured, which may not be the fastest possible. Where its "
    "spread (20th to 80th percentile) overlaps that of ACL's choice, it counts as no gain.",
    "Totals count repeated layers, and only matrix products: a whole inference gains less. Files "
    "for ACL cannot name every config, so confirm the gain with ACL on the board.",
)


def write_report(
    frame: pd.DataFrame,
    path: PathLike,
    target: str | None = None,
    *,
    release: str | None = None,
    name: str = "",
) -> None:
    """Write `report_html` to `path`. A failure leaves the old file."""
    write_text(as_path(path), report_html(frame, target, release=release, name=name))


def report_html(
    frame: pd.DataFrame, target: str | None = None, *, release: str | None = None, name: str = ""
) -> str:
    """The page, with a section for each device, driver and protocol. `name` is the model's.

    `target` and `release` default to the frame's.
    """
    if isinstance(frame, pd.DataFrame) and frame.empty:
        raise ValueError("there are no results to report: run a sweep first")
    setups = results_frame(frame).groupby(list(SETUP_COLUMNS), sort=False)
    parts = []
    if len(setups) > 1:
        parts.append(text("p", f"{len(setups)} setups follow. Their times are never pooled."))
    for _, rows in setups:
        parts += ["<section>", *_section(rows, target, release, name), "</section>"]
    parts += [text("h2", "Method"), *(text("p", paragraph) for paragraph in _METHOD)]
    parts.append(text("footer", f"Written by mali_gemm_lab {version('mali_gemm_lab')}."))
    return html.document(f"GEMM report: {name}" if name else "GEMM report", parts)


def _section(
    rows: pd.DataFrame, target: str | None, release: str | None, name: str
) -> Iterator[str]:
    layers = layer_gains(rows, target, release=release)
    device, target, release = layers.iloc[0][["device", "target", "release"]]
    yield text("h2", device)
    yield from (text("p", note, "warning") for note in _warnings(rows, device, target, release))
    yield text("p", _gain(layers), "gain")
    if layers["heuristic_us"].notna().any():
        drawn = gains_on_one_device(rows, target, release)
        yield html.picture((9, height_in(len(drawn))), partial(draw_layer_times, drawn, name=name))
    yield html.folded(f"Every shape ({len(layers):,}), with its configs", _layer_table(layers))
    yield from _heatmaps(rows, layers)
    yield text("h3", "Device")
    yield html.table(_facts(rows, layers))


def _warnings(rows: pd.DataFrame, device: str, target: str, release: str) -> Iterator[str]:
    if not names_a_mali(device) or (target and not is_that_mali(device, target, release)):
        mali = f"a Mali {target}" if target else "a Mali"
        yield (
            f"THESE ARE NOT THE TIMES OF {mali.upper()}. They were measured on {device}, and say "
            f"nothing about {mali}: measure on the board before you rely on them."
        )
    timed = rows[rows["status"] == "ok"]
    if emulated := emulated_in(timed["emulated"].unique()):
        yield (
            f"Some kernels emulated features that this device lacks ({', '.join(emulated)}), "
            "which may slow them."
        )
    if throttled := timed["throttled"].sum():
        yield f"The device was throttled for {throttled:,} of {len(timed):,} times: cool it."


def _gain(layers: pd.DataFrame) -> str:
    totals = model_totals(layers).iloc[0]
    target, timed, listed = totals[["target", "timed_layers", "layers"]]
    if not target:
        return "No gain can be stated: these results name no Mali. Give a target, such as g610."
    if not timed:
        return (
            f"No gain can be stated: ACL's choice for {target} has no time on any layer. "
            "Measure with that target."
        )
    takes = (
        f"With ACL's choices for {target}, the model's matrix products take "
        f"{duration(totals['heuristic_us'])} on this device."
    )
    bests = [summaries.of_the_bests(layers[layers["heuristic_us"].notna()], totals)]
    if timed < listed:
        bests.append(
            f"This covers {timed:,} of {listed:,} layers: ACL's choice has no time on the others."
        )
    return " ".join([takes, *bests]) + summaries.of_coverage(layers)


def _layer_table(layers: pd.DataFrame) -> str:
    shown = gain_series.series(layers)

    def timed(layer: Any, figure: str) -> str:
        us, config = getattr(layer, f"{figure}_us"), getattr(layer, f"{figure}_config")
        return "no time" if pd.isna(us) else f"{duration(us)}: {config.replace(',', ', ')}"

    def gain(layer: Any) -> str:
        if pd.isna(layer.speedup):
            return layer.reason[:200]
        return f"{layer.speedup:.2f}×" if layer.speedup > 1 else "none"

    rows = [
        [layer.name, shape_label(problem_of(layer), dtype=True), layer.count, gain(layer)]
        + [timed(layer, one.name) for one in shown]
        for layer in slowest_first(layers).itertuples()
    ]
    return html.table(rows, ["Layer", "M×N×K", "Count", "Gain", *(one.heading for one in shown)])


def _heatmaps(rows: pd.DataFrame, layers: pd.DataFrame) -> Iterator[str]:
    maps: list[str] = []
    blocked = rows[(rows["status"] == "ok") & rows["m0"].notna() & rows["n0"].notna()]
    cost = layers["heuristic_us"].fillna(layers["best_us"]) * layers["count"]
    for _, layer in layers.loc[cost.sort_values(ascending=False, kind="stable").index].iterrows():
        if len(maps) == MOST_HEATMAPS:
            break
        if len(rows_of_problem(blocked, layer)):
            own = rows_of_problem(rows, layer)
            rules = {"target": layer["target"] or None, "release": layer["release"] or None}
            picture = html.picture((7, 6), partial(_heatmap, own, rules))
            title = layer["name"] or shape_label(problem_of(layer))
            maps.append(f"<div>{text('h4', title)}{picture}</div>")
    yield text("h3", "Heatmaps")
    if not maps:
        yield text("p", "No timed config has both an M0 and an N0.")
        return
    some = f" These are the {len(maps)} slowest of {len(layers):,} shapes."
    cells = "A cell shows the fastest config measured with its block size."
    yield text("p", cells + some * (len(maps) < len(layers)))
    yield f'<div class="maps">{"".join(maps)}</div>'


def _heatmap(rows: pd.DataFrame, rules: dict[str, Any], ax: Any) -> None:
    heatmap(rows, "n0", "m0", ax=ax, **rules)


def _facts(rows: pd.DataFrame, layers: pd.DataFrame) -> Iterator[tuple[str, str]]:
    first = layers.iloc[0]
    yield from ((name.capitalize(), first[name] or "not recorded") for name in SETUP_COLUMNS)
    if first["target"]:
        yield "Rules", f"ACL {first['release']} for {first['target']}"
    counts = rows["status"].value_counts().items()
    yield "Points", ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in counts)
    yield "Families", ", ".join(rows["family"].unique())
    if dates := sorted(set(rows["measured_at"].dropna().astype(str).str[:10]) - {""}):
        yield "Measured (UTC)", " to ".join(dict.fromkeys([dates[0], dates[-1]]))
    for column, (label, unit) in _SENSORS.items():
        if len(values := rows[column].dropna()):
            ends = dict.fromkeys(f"{value:,.0f}" for value in (values.min(), values.max()))
            yield label, f"{' to '.join(ends)} {unit}"
    if governors := sorted(set(rows["governor"].dropna()) - {""}):
        yield "Governor", ", ".join(governors)
