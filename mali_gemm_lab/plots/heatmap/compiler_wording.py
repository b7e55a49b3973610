"""The words on a heatmap that has a compiler's figures. They never call a kernel faster."""

from typing import Any

import pandas as pd

from mali_gemm_lab.compiler.mesa.installation import INSTALL_COMMAND
from mali_gemm_lab.compiler.stats import NOT_RECORDED, credit
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.families.support.descriptions import spelt_out
from mali_gemm_lab.heuristics.acl.targets import gpu_name, model_name
from mali_gemm_lab.plots.heatmap import compiler_figures, wording
from mali_gemm_lab.plots.heatmap.compiler_cells import CompiledCells, by_figure

_CAUSES = {
    NOT_RECORDED: "not built", "build_failed": "failed to build", "timeout": "took too long",
}  # fmt: skip


def figure_text(value: float) -> str:
    return "–" if pd.isna(value) else f"{round(float(value), 2 if value < 100 else 0):g}"


def span_text(low: float, high: float, emulated: bool) -> str:
    return "–".join(dict.fromkeys(map(figure_text, (low, high)))) + "*" * bool(emulated)


def in_brief(figures: Any) -> str:
    """The registers, occupancy and spills of one row of figures."""
    spills = int(figures["spills"])
    return (
        f"{int(figures['registers'])} registers, "
        f"{'half' if figures['occupancy'] < 1 else 'full'} occupancy, "
        f"{spills or 'no'} spill{'s' * (spills != 1)}"
    )


def title(cells: CompiledCells) -> list[str]:
    subject, measured, *rules = wording.title(cells)
    if not by_figure(cells):
        return [subject, measured, *rules]
    built = f"Built by Mesa for a {gpu_name(cells.built_for)}"
    if cells.timed:
        built += f"; configs timed on {cells.choices['device'].iloc[0]}"
    return [subject, built, *rules]


def warning(cells: CompiledCells) -> str:
    notes = [wording.warning(cells)] if cells.timed and not by_figure(cells) else []
    rules = cells.choices["target"].iloc[0]
    if rules and model_name(rules) != model_name(f"Mali-{cells.built_for}"):
        built, asked = gpu_name(cells.built_for), gpu_name(rules)
        notes.append(f"The figures and borders are for a {built}, not a {asked}")
    return "; ".join(filter(None, notes))


def caption(cells: CompiledCells) -> list[str]:
    if by_figure(cells):
        lines = [*_choice_lines(cells), *_cell_lines(cells), *wording.left_out(cells)]
    else:
        lines = [*wording.caption(cells), *_chosen_figures(cells, f"{cells.rules}'s choice has ")]
    return [*lines, *_side_lines(cells), *_gap_lines(cells), *_credit_lines(cells)]


def cell_texts(cells: CompiledCells) -> dict[int, str]:
    """For cells coloured by a figure."""
    emulated = set(cells.kernels.loc[cells.kernels["emulated"] != "", "cell"])
    spans = cells.spans(cells.value).itertuples()
    return {cell: span_text(low, high, cell in emulated) for cell, low, high in spans}


def _choice_lines(cells: CompiledCells) -> list[str]:
    made, whose = cells.choices[cells.choices["config"] != ""], f"{cells.rules}'s choice"
    if made.empty:
        return [f"{whose} is not drawn ({cells.choices['reason'].iloc[0]})."]
    distinct = made["config"].nunique()
    what = (
        spelt_out(made["config"].iloc[0])
        if distinct == 1
        else f"one of {distinct} configs, by problem"
    )
    lines = [f"{whose}: {what}", *_chosen_figures(cells, "    ")]
    if (made["cell"] < 0).any():
        lines.append(f"    Not outlined where its family has no {cells.x} or {cells.y}.")
    elif cells.chosen["registers"].isna().all():
        lines.append("    Its place is marked, but this map has no figures for that exact config.")
    return lines


def _chosen_figures(cells: CompiledCells, opening: str) -> list[str]:
    known = cells.chosen.dropna(subset="registers")
    if known.empty:
        return []
    if len(cells.chosen) == 1:
        return [f"{opening}{in_brief(known.iloc[0])}."]
    half, spilling = (known["occupancy"] < 1).sum(), (known["spills"] > 0).sum()
    return [
        f"{opening}half occupancy on {half} and spills on {spilling} of the {len(known)} problems "
        "for which it has figures."
    ]


def _cell_lines(cells: CompiledCells) -> list[str]:
    lines = ["Each cell shows the figures of its fastest config."] * cells.timed
    spans = cells.spans(cells.value)
    if (spans["min"] != spans["max"]).any():
        lines.append("A cell with several kernels shows their range, in the colour of the highest.")
    without = cells.spans("registers").index.difference(spans.index)
    if len(without):
        lines.append(f"{_cells(len(without))} with no single loop over K to count.")
    return lines


def _side_lines(cells: CompiledCells) -> list[str]:
    """The borders in words, which a picture whose cells all lie on one side cannot do without."""
    if not (known := len(cells.spans("registers"))):
        return []
    parts = []
    for figure, beyond, within in (
        ("occupancy", "half occupancy", "full occupancy"),
        ("spills", "spills", "no spills"),
    ):
        sides = cells.sides(figure)
        count, mixed = int(sides.sum()), known - sides.count()
        if not mixed and count in (0, known):
            parts.append(f"{beyond if count else within} in all")
        else:
            both = f" (and for some of the kernels in {mixed} more)" if mixed else ""
            parts.append(f"{beyond} in {count}{both}")
    return [f"The compiler's figures cover {_cells(known)}: {'; '.join(parts)}."]


def _gap_lines(cells: CompiledCells) -> list[str]:
    lacking = cells.kernels[cells.kernels["registers"].isna()].drop_duplicates("cell")
    if lacking.empty:
        return []
    causes = lacking["status"].value_counts()
    counts = ", ".join(f"{n} {_CAUSES.get(str(cause), cause)}" for cause, n in causes.items())
    line = f"{_cells(len(lacking))} with no figures, and so no border: {counts}."
    if NOT_RECORDED in causes:
        line += f" Building them needs the compiler, which `{INSTALL_COMMAND}` sets up."
    return [line]


def _credit_lines(cells: CompiledCells) -> list[str]:
    kernels = pd.concat([part for part in (cells.kernels, cells.chosen) if len(part)])
    built = kernels.loc[kernels["status"] == "ok", "emulated"]
    lines = []
    if stand_ins := emulated_in(built):
        what = ", ".join(stand_ins)
        lines.append(f"{'* ' * by_figure(cells)}Mesa lacks {what}, so it built an emulation.")
    if cells.timed and len(built) and compiler_figures.outdated(cells.shown):
        lines.append("The kernels' source has changed since these times were taken.")
    return [*lines, credit(kernels)]


def _cells(count: int) -> str:
    return f"{count:,} cell{'s' * (count != 1)}"
