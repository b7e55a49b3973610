"""f32, f16, 8-bit and 4-bit side by side: speed, error, and the launches that only 8-bit has."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mali_gemm_lab import families
from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.launches import launch_times
from mali_gemm_lab.analysis.setups import one_setup
from mali_gemm_lab.analysis.statistics import geometric_mean
from mali_gemm_lab.analysis.type_choices import stands_for_its_type
from mali_gemm_lab.core.problem import Q4
from mali_gemm_lab.core.wording import number
from mali_gemm_lab.heuristics.acl.kernel_types import RESHAPED_ONLY_RHS
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots.common import panels
from mali_gemm_lab.plots.common.colours import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY
from mali_gemm_lab.plots.common.headings import NOTE_PT, TEXT_PT
from mali_gemm_lab.plots.common.labels import caveat, shape_label

_OWN_F32 = "own f32"
_TYPES = {
    "f32": BLUE, "f16": ORANGE, "qasymm8": GREEN, "qasymm8_signed": PURPLE, _OWN_F32: "#999933",
    Q4: "#882255",
}  # fmt: skip
_NAMES = {
    "qasymm8": "8-bit", "qasymm8_signed": "8-bit signed", _OWN_F32: "the lab's f32",
    Q4: "4-bit weights",
}  # fmt: skip
_STAGES = {
    "row sums, plain": "#332288",
    "row sums, dot8": SKY,
    "column sums": GREY,
    "output stage": PURPLE,
}
_STAND_IN = "f16 is emulated by computing in f32, so its rounding is not a Mali's."


def precision(frame: pd.DataFrame, figure: Figure | None = None) -> list[Axes]:
    """Three panels: the speed and the error of ACL's choice in each type, and the 8-bit stages.

    For 4-bit weights, which ACL lacks, it shows the lab's fastest kernel, beside any of the lab's
    own in f32. The errors are those of `lab.ops.with_errors`. A given `figure` is cleared first.
    """
    frame = one_setup(frame, "the frame")
    shapes = list(dict.fromkeys(_shapes(frame)))
    chosen, stages = _chosen(frame), _stages(frame)
    types = [dtype for dtype in _TYPES if dtype in {*frame["dtype"], *chosen["dtype"]}]
    rules = frame.loc[frame["target"] != "", ["release", "target"]].drop_duplicates()
    if len(rules) > 1:
        raise ValueError("the frame has the choices of several targets: keep the rows of one")
    device = frame["device"].iloc[0]
    heading = ["Speed and error by type", f"Measured on {device}"]
    release, target = rules.to_numpy()[0] if len(rules) else ("", "")
    heading += [f"ACL {release} rules for a {gpu_name(target)}"] if target else []
    body = panels.sheet(
        figure, precision_size(len(shapes)), heading,
        caveat(device, target, release, frame["emulated"]), _caption(frame, chosen),
        [Patch(color=_TYPES[dtype], label=_NAMES.get(dtype, dtype)) for dtype in types],
    )  # fmt: skip
    axes = body.subplot_mosaic("se;ll", height_ratios=[1.35, 1])
    panels.rows_panel(axes["s"], shapes, "GFLOPS (8-bit: GOPS)")
    panels.rows_panel(axes["e"], [""] * len(shapes), "Relative RMS error against float64")
    panels.rows_panel(axes["l"], shapes, "Time of the launch (µs)")
    titles = {"s": "Speed", "e": "Error", "l": "What 8-bit adds to multiplying"}
    for key, title in titles.items():
        axes[key].set_title(title, fontsize=TEXT_PT, fontweight="bold", loc="left")
    for key in "sl":
        axes[key].set_ylabel("M×N×K", fontsize=TEXT_PT)
    chosen = chosen.assign(y=_places(chosen["shape"], shapes, chosen["dtype"], types))
    _draw_speed(axes["s"], chosen, 0.76 / len(types))
    _draw_errors(axes["e"], chosen[chosen["error"] >= 0])
    places = _places(stages["shape"], shapes, stages["stage"], list(_STAGES))
    _draw_stages(axes["l"], stages.assign(y=places))
    return list(axes.values())


def precision_size(shapes: int) -> tuple[float, float]:
    return 7.8, 4.7 + 1.4 * shapes


def precision_summary(frame: pd.DataFrame) -> str:
    """The speeds and errors in words."""
    chosen, lines = _chosen(frame), []
    for dtype, rows in chosen[chosen["base"] != ""].groupby("dtype", sort=False):
        if len(gains := rows["gain"].dropna()):
            line = f"{_NAMES.get(dtype, dtype)} runs at {geometric_mean(gains):.2f}× f32's speed"
            if dtype == Q4:
                speed = f"{geometric_mean(gains):.2f}× the speed of {rows['base'].iloc[0]}"
                line = f"The lab's kernel for 4-bit weights runs at {speed}"
            if len(errors := rows["error"].dropna()):
                line += f", with a typical (RMS) error of {errors.max():.2%}"
                line += " on its worst shape" * (len(errors) > 1)
            lines.append(f"{line}.")
    if lines:
        shapes = chosen["shape"].unique()
        which = f"as a geometric mean over {len(shapes)} shapes"
        which = which if len(shapes) > 1 else "for " + shapes[0].replace("\n", ", ")
        lines.insert(0, f"On {frame['device'].iloc[0]}, {which}:")
    return "\n".join([*lines, *[_STAND_IN] * _half_is_emulated(frame)])


def stages_summary(frame: pd.DataFrame) -> str:
    """The last panel in words."""
    stages, lines = _stages(frame), []
    times = stages.pivot(index="shape", columns="stage", values="time_us")
    times = times.reindex(columns=list(_STAGES))
    if len(ratios := (times["row sums, dot8"] / times["row sums, plain"]).dropna()):
        emulated = (
            ", which is emulated here" if stages["emulated"].str.contains("dot8").any() else ""
        )
        lines.append(
            f"With the dot product for bytes (dot8){emulated}, summing A's rows takes "
            f"{geometric_mean(ratios):.2f}× the plain time."
        )
    if len(shares := stages.loc[stages["stage"] == "output stage", "share"]):
        lines.append(
            "Turning the sums back into bytes in a launch of its own (the output stage) takes up "
            f"to {shares.max():.0%} of a call."
        )
    return " ".join(lines)


def _shapes(rows: pd.DataFrame) -> list[str]:
    problems = (replace(problem_of(row), dtype="f32") for row in rows.itertuples())
    return [shape_label(problem).replace(", ", "\n") for problem in problems]


def _chosen(frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame[stands_for_its_type(frame)]
    errors = rows.reindex(columns=["error", "input_error"]).apply(pd.to_numeric, errors="coerce")
    rows = rows.assign(shape=_shapes(rows), **errors.astype(float))
    own = ~rows["acl_choice"]
    rows["dtype"] = rows["dtype"].mask(own & (rows["dtype"] == "f32"), _OWN_F32)
    acls_us, owns_us = (
        rows["time_us"].where(rows["dtype"] == name).groupby(rows["shape"]).transform("min")
        for name in ("f32", _OWN_F32)
    )
    # A kernel of the lab's is compared with another of the lab's, where there is one.
    alike = own & owns_us.notna()
    base = pd.Series("f32", rows.index).mask(alike, _NAMES[_OWN_F32])
    return rows.assign(
        gain=acls_us.mask(alike, owns_us) / rows["time_us"],
        base=base.mask(rows["dtype"].isin(["f32", _OWN_F32]), ""),
    )


def _stages(frame: pd.DataFrame) -> pd.DataFrame:
    """Each stage once per shape: from a config without dot8 that leaves it unfused, if any."""
    launches = launch_times(frame)
    launches = launches[launches["stage"].isin(list(_STAGES))]
    launches = launches.assign(shape=_shapes(launches)).sort_values(["acl_choice", "config"])
    return launches.drop_duplicates(["shape", "stage"])


def _places(shapes: pd.Series, order: list[str], kinds: pd.Series, every: list[str]) -> np.ndarray:
    within = (pd.Index(every).get_indexer(kinds) + 0.5) / len(every) - 0.5
    return pd.Index(order).get_indexer(shapes) + 0.82 * within


def _label(ax: Axes, text: str, x: float, y: float, gap_pt: float = 3) -> None:
    ax.annotate(text, (x, y), (gap_pt, 0), textcoords="offset points", va="center", size=NOTE_PT)


def _draw_speed(ax: Axes, rows: pd.DataFrame, height: float) -> None:
    for row in rows.itertuples():
        if row.status != "ok":
            _label(ax, f"{_NAMES.get(row.dtype, row.dtype)}: {row.status}", 0, row.y)
            continue
        ax.barh(row.y, row.gflops, height, color=_TYPES[row.dtype])
        gain = f" ({row.gain:.2f}× {row.base})" if row.base and row.gain > 0 else ""
        _label(ax, number(row.gflops) + "*" * bool(row.emulated) + gain, row.gflops, row.y)
    if rows["gflops"].notna().any():
        ax.set_xlim(0, (2.1 if (rows["dtype"] == Q4).any() else 1.55) * rows["gflops"].max())
    else:
        panels.say_empty(ax, "No time for ACL's choice")


def _draw_errors(ax: Axes, rows: pd.DataFrame) -> None:
    if rows.empty:
        return panels.say_empty(ax, "Not measured yet")
    ax.set(xscale="log", xlim=(1e-8, 3))
    for row in rows.itertuples():
        error, floor = np.clip([row.error, row.input_error], 1e-8, 1)
        ax.plot(
            [floor, error], [row.y] * 2, "|-", markevery=[0], color=_TYPES[row.dtype], markersize=8
        )
        ax.plot(error, row.y, "o", color=_TYPES[row.dtype], markersize=5)
        star = "*" * ("f16" in row.emulated)
        _label(ax, f"{row.error:.1e}{star}".replace("e-0", "e−"), max(error, floor), row.y, 6)
    return None


def _draw_stages(ax: Axes, rows: pd.DataFrame) -> None:
    if rows.empty:
        return panels.say_empty(ax, "Not measured yet")
    for row in rows.itertuples():
        ax.barh(row.y, row.time_us, 0.19, color=_STAGES[row.stage])
        star = "*" * ("dot8" in row.stage and "dot8" in row.emulated)
        share = "once" if row.once else f"{row.share:.1%} of its call"
        _label(ax, f"{row.stage}: {number(row.time_us)}{star} µs, {share}", row.time_us, row.y)
    ax.set_xlim(0, 1.75 * rows["time_us"].max())
    return None


def _half_is_emulated(frame: pd.DataFrame) -> bool:
    return bool(frame["emulated"].str.contains("f16").any())


def _caption(frame: pd.DataFrame, chosen: pd.DataFrame) -> list[str]:
    lines = ["Speed: ACL picks other blocks for each type, which explains part of any difference."]
    has_q4 = (chosen["dtype"] == Q4).any()
    lines[0] += " It has no kernel for 4-bit weights, so that one is the lab's." * int(has_q4)
    if len(measured := chosen[chosen["error"].notna()]):
        data = f" ({measured['error_data'].iloc[0]})" if "error_data" in measured else ""
        lines.append(
            f"Error: every type gets the same real numbers{data}. The dot is the kernel's result; "
            "the tick is what rounding the operands alone costs. 8-bit has one scale per tensor"
            + (", and 4-bit one per 32 weights." if has_q4 else ".")
        )
    lines += [_STAND_IN] * _half_is_emulated(frame)
    unfused = {family.family for family in families.with_traits(fuses_output_stage=False)}
    if timed := " and ".join(sorted(unfused.intersection(frame["family"]))):
        lines.append(
            f"Stages: timed with {timed}, since the {RESHAPED_ONLY_RHS} kernels fuse the output "
            "stage. A constant right operand needs its column sums only once."
        )
    return lines
