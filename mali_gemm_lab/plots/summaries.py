"""ACL's choice against the best in sentences, for the views and the report."""

import pandas as pd

from mali_gemm_lab.analysis import model_totals, regret
from mali_gemm_lab.analysis.statistics import geometric_mean
from mali_gemm_lab.analysis.totals import LEAST_OF_THE_TIME, covered_share
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.formats.coverage import percent
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.common.labels import duration, number


def of_one_problem(frame: pd.DataFrame) -> str:
    """How far ACL's choice is from the best config in a frame of one problem."""
    if not (frame["status"] == "ok").any():
        return ""
    row = regret(frame).iloc[0]
    choice, best = f"ACL's choice for {row['target']}", f"{number(row['best_us'])} µs"
    if pd.isna(row["heuristic_us"]):
        why = row["reason"].partition(": add it")[0]
        return f"{choice} has no time ({why}). The best takes {best}: {row['best_config']}"
    takes = f"{choice} takes {number(row['heuristic_us'])} µs on this device"
    stand_ins = f" Emulated here: {row['emulated']}." if row["emulated"] else ""
    if row["heuristic_config"] == row["best_config"]:
        return f"{takes}, and nothing measured is faster.{stand_ins}"
    if row["tie"]:
        return f"{takes}, a tie with the best ({best}): their spreads overlap.{stand_ins}"
    faster = f"is {row['speedup']:.2f}× as fast, at {best}"
    return f"{takes}. The best, {row['best_config']}, {faster}.{stand_ins}"


def of_model(layers: pd.DataFrame, listed: int) -> str:
    """The total gain in a table of `layer_gains`, for a model of `listed` layers."""
    totals = model_totals(layers).iloc[0]
    if not (timed := totals["timed_layers"]):
        return ""
    scope = f"All {listed:,} layers" if timed == listed else f"{timed:,} of the {listed:,} layers"
    takes = f"{scope} take {duration(totals['heuristic_us'])} on this device with ACL's choices."
    sentences = [takes, of_the_bests(layers, totals)]
    if len(worth := layers[layers["worth"]]):
        part = worth["saved_us"].sum() / layers["saved_us"].sum()
        shapes = f"{len(worth)} of the {len(layers)} shapes"
        sentences.append(f"Tuning {shapes} gives {part:.0%} of that gain.")
    elif totals["speedup"] > 1:
        sentences.append(f"No single shape saves {LEAST_OF_THE_TIME:.0%} of the time.")
    return " ".join(sentences) + of_coverage(layers)


def of_coverage(layers: pd.DataFrame) -> str:
    """A sentence to follow a total, if the rows say which part of a model they are."""
    if (share := covered_share(layers)) is None:
        return ""
    return f" The total covers {percent(share.fraction)} of the multiply-adds of {share.model}."


def of_the_bests(layers: pd.DataFrame, totals: pd.Series) -> str:
    """A model's time with the best configs. `totals` is its row of `model_totals`."""
    if totals["speedup"] <= 1:
        return "There is no gain: nothing measured beats them beyond noise."
    times = {one.label: totals[f"{one.name}_us"] for one in gain_series.series(layers)[1:]}
    return " ".join(
        f"With the {label}: {duration(us)}, {totals['heuristic_us'] / us:.2f}× as fast."
        for label, us in times.items()
    )


def of_shapes(layers: pd.DataFrame) -> str:
    """How often and how badly ACL's choice loses, in a table of `layer_gains`."""
    timed = layers.dropna(subset="speedup")
    if timed.empty:
        return ""
    if not (lost := int((timed["speedup"] > 1).sum())):
        return f"Nothing measured beats ACL's choice beyond noise on these {len(timed)} shapes."
    worst = timed.loc[timed["speedup"].idxmax()]
    means = [
        f"the {one.label} is {geometric_mean(timed['heuristic_us'] / timed[f'{one.name}_us']):.2f}×"
        for one in gain_series.series(timed)[1:]
    ]
    return (
        f"On this device, ACL's choice loses on {lost} of {len(timed)} shapes. As a geometric "
        f"mean, {' and '.join(means)} as fast. The largest gap is {worst['speedup']:.2f}×, at "
        f"{worst['m']}×{worst['n']}×{worst['k']}, to {worst['best_config']}."
    )


def of_emulation(frame: pd.DataFrame) -> str:
    """A sentence to follow a gain, if ACL's choice was emulated."""
    cells = frame.loc[frame["acl_choice"] & (frame["status"] == "ok"), "emulated"].unique()
    names = ", ".join(emulated_in(cells))
    return names and f" Some of ACL's choices emulated {names} here, which may slow them."
