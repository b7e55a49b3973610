"""The words on a heatmap: title, warning, labels and caption."""

import re
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.statistics import geometric_mean
from mali_gemm_lab.compiler.stats import CAVEAT
from mali_gemm_lab.core.config import format_value
from mali_gemm_lab.core.wording import counted, number
from mali_gemm_lab.families.support.descriptions import spelt_out
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots.common.labels import caveat, rate_unit
from mali_gemm_lab.plots.heatmap.cells import Cells
from mali_gemm_lab.plots.heatmap.compiler_cells import by_figure

_QUANTITIES = {
    "time_us": ("Time", "µs"),
    "time_p20_us": ("Time, 20th percentile", "µs"),
    "time_p80_us": ("Time, 80th percentile", "µs"),
    "prepare_us": ("One-off preparation", "µs"),
    "build_s": ("Build time", "s"),
    "speedup": ("Speed-up over the choice", "×"),
    "clock_mhz": ("Clock", "MHz"),
    "temperature_c": ("Temperature", "°C"),
}
FIGURE_NAMES = {
    "registers": "Registers",
    "occupancy": "Occupancy",
    "spills": "Spills",
    "fills": "Fills",
    "instructions_per_k": "Instructions per K step",
    "fmas_per_k": "FMAs per K step",
    "loads_per_k": "Loads per K step",
}
# ACL clamps these to the shape, so they vary between problems that one leaf answers.
_CLAMPED = re.compile(r",[hv]0=\d+|[hv]0=\d+,?")
_KEY_LINES = 10


def tick_label(value: Any) -> str:
    return {"": "default", "0x0x0": "the driver's"}.get(text := format_value(value), text)


def scale_label(cells: Cells) -> str:
    name, unit = _quantity(cells)
    return f"{name} ({unit})" if unit else name


def _subject(cells: Cells) -> str:
    problems = cells.problems
    first = problems.iloc[0]
    if len(problems) == 1:
        return re.sub(r"(?<=\d)x", "×", str(problem_of(first)))
    varying = [name for name in problems if problems[name].nunique() > 1]
    subject = f"{len(problems)} problems"
    if by_figure(cells):
        pass  # figures are never averaged
    elif cells.table["expected"].max() == len(problems):
        subject = f"geometric mean of {subject}"
    elif cells.table["problems"].max() > 1:
        subject += " (geometric mean within a cell)"
    elif unseen := [name for name in varying if name not in (cells.x, cells.y)]:
        subject += f" that also differ in {', '.join(unseen)}"
    facts = {name: f"{name.upper()}={first[name]}" for name in "mnk"}
    facts |= {
        "batch": f"batch={first['batch']}" if first["batch"] > 1 else "",
        "dtype": first["dtype"],
    }
    return ", ".join([subject, *(v for name, v in facts.items() if v and name not in varying)])


def title(cells: Cells) -> list[str]:
    first = cells.choices.iloc[0]
    verb = "Configs timed" if cells.shows_merged_figure else "Measured"
    lines = [f"{_quantity(cells)[0]}: {_subject(cells)}", f"{verb} on {first['device']}"]
    if first["target"]:
        rules = f"ACL {first['release']}" if cells.rules == "ACL" else cells.rules
        lines.append(f"{rules} rules for a {gpu_name(first['target'])}")
    return lines


def warning(cells: Cells) -> str:
    """Why these times must not be taken for the target's; empty if they may."""
    device, target, release = cells.choices.iloc[0][["device", "target", "release"]]
    behind = pd.concat([cells.shown, cells.rows[cells.rows.index.isin(cells.choices["row"])]])
    return caveat(device, target, release, behind["emulated"].unique())


def regions(cells: Cells) -> tuple[pd.Series, dict[str, str]]:
    """For a map over problems: a letter for each cell's choice, and the config of each letter."""
    made = cells.choices[cells.choices["cell"] >= 0]
    exact = made["config"].nunique() == 1
    kinds = made["config"] if exact else made["config"].str.replace(_CLAMPED, "", regex=True)
    letters = {
        kind: ascii_uppercase[rank % 26] + str(rank // 26 or "")
        for rank, kind in enumerate(kinds.value_counts().index)
    }
    by_cell = kinds.map(letters).groupby(made["cell"])
    key = {}
    for kind, configs in made["config"].groupby(kinds):
        same = configs.nunique() == 1
        key[letters[kind]] = (
            spelt_out(configs.iloc[0]) if same else f"{spelt_out(kind)}, h0 or v0 varying"
        )
    return by_cell.first().where(by_cell.nunique() == 1, "mixed"), {
        v: key[v] for v in letters.values()
    }


def caption(cells: Cells) -> list[str]:
    return [*_choice_lines(cells), *_best_lines(cells), *left_out(cells)]


def left_out(cells: Cells) -> list[str]:
    line = (
        f"Left out: {counted(cells.left_out, 'row')} from families with no {cells.x} or {cells.y}."
    )
    return [line] if cells.left_out else []


def _quantity(cells: Cells) -> tuple[str, str]:
    if by_figure(cells):
        return FIGURE_NAMES[cells.value], ""
    if cells.value != "gflops":
        return _QUANTITIES.get(cells.value, (cells.value, ""))
    return rate_unit(cells.problems), ""


def _figure(cells: Cells, value: float) -> str:
    name, unit = _quantity(cells)
    return f"{number(value)} {unit or name}"


def _choice_lines(cells: Cells) -> list[str]:
    choices = cells.choices
    made, timed = choices[choices["config"] != ""], choices[choices["share"].notna()]
    whose = f"{cells.rules}'s choice"
    if made.empty:
        return [f"{whose} is not drawn ({choices['reason'].iloc[0]})."]
    distinct = made["config"].nunique()
    what = (
        spelt_out(made["config"].iloc[0])
        if distinct == 1
        else f"one of {distinct} configs, by problem"
    )
    if timed.empty:
        verdict = f"No time ({_brief(made['reason'].iloc[0])})"
    else:
        figure = geometric_mean(timed["value"])
        verdict = f"{geometric_mean(timed['share']):.0%} of the fastest config's speed"
        if np.isfinite(figure) and cells.value != "speedup":
            verdict = f"{_figure(cells, figure)}, {verdict}"
        if (cells.rows.loc[cells.rows.index.isin(timed["row"]), "emulated"] != "").any():
            verdict += "*"
        if len(choices) > 1:
            count = "" if len(timed) == len(choices) else f"the {len(timed)} timed of "
            verdict += f" (geometric means over {count}{len(choices)} problems)"
    lines = [f"{whose}: {what}", f"    {verdict}."]
    if off_grid := int((made["cell"] < 0).sum()):
        some = "" if off_grid == len(choices) else f" for {off_grid} of the problems"
        lines.append(f"    Not outlined{some}: its family has no {cells.x} or {cells.y}.")
    if cells.over_problems and not timed.empty:
        lines.append("    Percentages give the choice's share of each cell's best speed.")
    if cells.over_problems and distinct > 1:
        key = list(regions(cells)[1].items())
        lines += [f"    {letter}: {config}" for letter, config in key[:_KEY_LINES]]
        if rarer := key[_KEY_LINES:]:
            lines.append(f"    and {len(rarer)} rarer choices, which lab.regret lists.")
    return lines


def _best_lines(cells: Cells) -> list[str]:
    if cells.shows_merged_figure:
        return [f"{CAVEAT}."]
    if (cells.table["state"] == "unmeasured").all():
        return ["Nothing is measured yet."]
    if cells.best is None and (cells.table["state"] == "ok").any():
        return ["No other cell is measured yet."]
    if cells.best is None:
        some = cells.table["problems"].any()
        return ["No cell has a time for every problem." if some else f"No row has a {cells.value}."]
    cell = cells.table.iloc[cells.best]
    what = spelt_out(cell["config"]) or "its fastest config differs by problem"
    place = ", ".join(f"{name}={tick_label(cell[name])}" for name in (cells.x, cells.y))
    return [f"Best cell ({place}): {_figure(cells, cell['value'])}, {what}"]


def _brief(reason: str) -> str:
    """A build log may run to pages."""
    text = " ".join(reason.split())
    return text if len(text) <= 160 else f"{text[:159]}…"
