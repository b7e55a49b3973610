"""One self-contained HTML page: a model's gain, its heatmaps, the device and the method."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import pandas as pd

from mali_gemm_lab.analysis import layer_gains, problem_of, results_frame
from mali_gemm_lab.analysis.frame import rows_of_problem
from mali_gemm_lab.analysis.gain.delivered import LocalSizes
from mali_gemm_lab.analysis.gain.gain import Gain, gain
from mali_gemm_lab.analysis.gain.sentences import in_a_word
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.device import names_a_mali
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, Q4
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.core.wording import duration
from mali_gemm_lab.families.support.descriptions import spelt_out
from mali_gemm_lab.formats.text_files import write_text
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.targets import gpu_name, is_that_mali
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.common.labels import shape_label
from mali_gemm_lab.plots.heatmap.drawing import heatmap
from mali_gemm_lab.plots.html import text
from mali_gemm_lab.plots.layer_times import draw_layer_times, height_in, slowest_first

MOST_HEATMAPS = 6
_SENSORS = {"clock_mhz": ("Clock", "MHz"), "temperature_c": ("Temperature", "°C")}
_NO_TARGET = "No gain can be stated: these results name no Mali. Give a target, such as g610."
_NO_BASELINE = f"No gain can be stated: {ACL_LACKS_Q4}."
_METHOD = (
    "The kernels follow the layouts, block ownership and work sizes of Arm Compute Library (ACL), "
    "but are not ACL's code. ACL has nothing like those whose names begin with lab_. ACL's choice "
    "is the config that its rules pick for the target.",
    "The lab times a kernel only after comparing its result with a NumPy answer. A time is the "
    "median of OpenCL profiling times, summed over one call's launches. Building, and packing a "
    "constant operand, are left out.",
    "The best is the fastest config measured, which may not be the fastest possible. It is timed "
    "again in turns with ACL's choice, and counts as a gain only if it leads beyond the noise. The "
    "interval of a total puts every layer at the low end of its bounds, and then at the high end.",
    "Totals count repeated layers, and only matrix products: a whole inference gains less. Confirm "
    "a gain in ACL itself, by running mali-gemm-lab verify --run on the board.",
)


def write_report(
    frame: pd.DataFrame,
    path: PathLike,
    target: str | None = None,
    *,
    release: str | None = None,
    name: str = "",
    heuristic: Heuristic | None = None,
    tuner: LocalSizes | None = None,
) -> None:
    """Write `report_html` to `path`. A failure leaves the old file."""
    page = report_html(frame, target, release=release, name=name, heuristic=heuristic, tuner=tuner)
    write_text(as_path(path), page)


def report_html(
    frame: pd.DataFrame,
    target: str | None = None,
    *,
    release: str | None = None,
    name: str = "",
    heuristic: Heuristic | None = None,
    tuner: LocalSizes | None = None,
) -> str:
    """The page, with a section for each device, driver and protocol. `name` is the model's.

    The other arguments are those of `lab.gain`, whose answer heads each section.
    """
    if isinstance(frame, pd.DataFrame) and frame.empty:
        raise ValueError("there are no results to report: run a sweep first")
    setups = results_frame(frame).groupby(list(SETUP_COLUMNS), sort=False)
    parts = []
    if len(setups) > 1:
        parts.append(text("p", f"{len(setups)} setups follow. Their times are never pooled."))
    for _, rows in setups:
        gained = None
        if target or rows["target"].any() or (heuristic and heuristic.target):
            gained = gain(rows, target, heuristic, release=release, tuner=tuner)
        parts += ["<section>", *_section(rows, gained, name), "</section>"]
    parts += [text("h2", "Method"), *(text("p", paragraph) for paragraph in _METHOD)]
    parts.append(text("footer", f"Written by mali_gemm_lab {version('mali_gemm_lab')}."))
    return html.document(f"GEMM report: {name}" if name else "GEMM report", parts)


def _section(rows: pd.DataFrame, gained: Gain | None, name: str) -> Iterator[str]:
    layers = gained.table if gained else layer_gains(rows)
    device, target, release = layers.iloc[0][["device", "target", "release"]]
    yield text("h2", device)
    yield from (text("p", note, "warning") for note in _warnings(rows, device, target, release))
    no_gain = _NO_BASELINE if (rows["dtype"] == Q4).all() else _NO_TARGET
    yield text("p", gained or no_gain, "gain")
    yield from (text("p", line) for line in (gained.details if gained else ()))
    if gained and layers["best_total_us"].notna().any():
        yield html.picture(
            (9, height_in(len(layers))), partial(draw_layer_times, gained, name=name)
        )
    yield html.folded(f"Every shape ({len(layers):,}), with its configs", _layer_table(layers))
    yield from _heatmaps(rows, layers)
    yield text("h3", "Device")
    yield html.table(_facts(rows, layers))


def _warnings(rows: pd.DataFrame, device: str, target: str, release: str) -> Iterator[str]:
    if not names_a_mali(device) or (target and not is_that_mali(device, target, release)):
        mali = f"a {gpu_name(target)}" if target else "a Mali"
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


def _layer_table(layers: pd.DataFrame) -> str:
    shown = gain_series.series(layers)

    def timed(layer: Any, figure: str) -> str:
        us, config = getattr(layer, f"{figure}_us"), getattr(layer, f"{figure}_config")
        return (
            "no time" if pd.isna(us) else f"{duration(us)}: {spelt_out(config).replace(',', ', ')}"
        )

    gains = layers["reason"].str[:200]
    if "files" in layers:
        gains = in_a_word(layers).where(layers["speedup"].notna(), gains)
        gains += (". Out of the files' reach: " + layers["not_carried"]).where(
            layers["not_carried"] != "", ""
        )
    rows = [
        [layer.name, shape_label(problem_of(layer), dtype=True), layer.count, gains[layer.Index]]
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
    cells = (
        "A cell shows the fastest config measured with its block size. The outline holds the "
        "figure of ACL's own choice."
    )
    yield text("p", cells + some * (len(maps) < len(layers)))
    yield f'<div class="maps">{"".join(maps)}</div>'


def _heatmap(rows: pd.DataFrame, rules: dict[str, Any], ax: Any) -> None:
    heatmap(rows, "n0", "m0", ax=ax, **rules)


def _facts(rows: pd.DataFrame, layers: pd.DataFrame) -> Iterator[tuple[str, str]]:
    first = layers.iloc[0]
    yield from ((name.capitalize(), first[name] or "not recorded") for name in SETUP_COLUMNS)
    if first["target"]:
        yield "Rules", f"ACL {first['release']} for a {gpu_name(first['target'])}"
    counts = rows["status"].value_counts().items()
    yield (
        "Measurements",
        ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in counts),
    )
    yield "Families", ", ".join(rows["family"].unique())
    if dates := sorted(set(rows["measured_at"].dropna().astype(str).str[:10]) - {""}):
        yield "Measured (UTC)", " to ".join(dict.fromkeys([dates[0], dates[-1]]))
    for column, (label, unit) in _SENSORS.items():
        if len(values := rows[column].dropna()):
            ends = dict.fromkeys(f"{value:,.0f}" for value in (values.min(), values.max()))
            yield label, f"{' to '.join(ends)} {unit}"
    if governors := sorted(set(rows["governor"].dropna()) - {""}):
        yield "Governor", ", ".join(governors)
