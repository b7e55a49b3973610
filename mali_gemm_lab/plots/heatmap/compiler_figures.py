"""Find the compiler's figures for rows of results: each row's own problem and config, or none."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.current_rows import code_parts
from mali_gemm_lab.analysis.frame import problem_of, results_frame
from mali_gemm_lab.analysis.schema import POINT_COLUMNS
from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.points import MAX_POINTS, PlannedPoint, plan_point
from mali_gemm_lab.compiler.stats import FIGURES, NOT_RECORDED
from mali_gemm_lab.compiler.targets import mesa_target
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem

KEY = list(POINT_COLUMNS)
_TEXTS = ["target", "status", "reason", "emulated", "compiler_version"]


def is_stats(frame: object) -> bool:
    """Whether this came from `compile_stats`, even if some of its columns have gone."""
    if not isinstance(frame, pd.DataFrame) or "device" in frame:
        return False
    return "compiler" in frame or "registers" in frame


def checked(stats: Any, target: str | None) -> pd.DataFrame:
    """One target's rows, typed as in a results frame. `target` only chooses among several."""
    if not is_stats(stats):
        raise ValueError(
            "stats is no frame of compiler figures: pass that of lab.compile_stats, or True for "
            "those that are cached or recorded"
        )
    if "conv_form" not in stats:  # as in a file that the first release wrote
        stats = stats.assign(conv_form="")
    if missing := [name for name in (*KEY, *_TEXTS, *FIGURES) if name not in stats]:
        raise ValueError(
            f"these figures have no column {', '.join(missing)}: keep those of lab.compile_stats"
        )
    if stats.empty:
        raise ValueError("the frame of figures has no rows: check the filter")
    stats = stats.assign(target=stats["target"].map(mesa_target))
    if len(targets := list(stats["target"].unique())) > 1:
        with suppress(ValueError):
            target = mesa_target(target or "")
        if target not in targets:
            raise ValueError(
                f"the figures are for several targets ({', '.join(targets)}): use one, as in "
                f"stats[stats.target == {targets[0]!r}]"
            )
        stats = stats[stats["target"] == target]
    typed = results_frame(stats[[*KEY, *_TEXTS, *FIGURES]].assign(device=""))
    typed["compiler_version"] = [v if isinstance(v, str) else "" for v in typed["compiler_version"]]
    # Of two rows for one kernel, as when a build is joined to a recording, one may lack figures.
    typed = typed.loc[(typed["status"] == "ok").sort_values(kind="stable").index]
    typed = typed.drop_duplicates(KEY, keep="last").sort_index()
    return typed[[*KEY, *_TEXTS, *FIGURES]].astype(dict.fromkeys(FIGURES, float))


def check_overlap(stats: pd.DataFrame, rows: pd.DataFrame) -> None:
    """Raise if `stats` describes none of these results."""
    if len(rows[KEY].merge(stats[KEY])):
        return
    remedy = "use lab.compile_stats(problem, frame.config) with the frame's problem, or stats=True"
    if not len(rows[list(PROBLEM_FIELDS)].drop_duplicates().merge(stats[list(PROBLEM_FIELDS)])):
        built, timed = (problem_of(table.iloc[0]) for table in (stats, rows))
        raise ValueError(f"the figures are for {built}, but the times for {timed}: {remedy}")
    raise ValueError(f"the figures and the times have no config in common: {remedy}")


def points_of(rows: pd.DataFrame, target: str) -> list[PlannedPoint]:
    """A point for each distinct row whose family is defined here."""
    distinct = rows[KEY].drop_duplicates()
    if len(distinct) > MAX_POINTS:
        raise ValueError(
            f"{len(distinct):,} kernels exceed the limit of {MAX_POINTS:,}: filter the frame"
        )
    points = []
    for row in distinct.to_dict("records"):
        with suppress(ValueError):
            config = families.config(row["config"])
            points.append(plan_point(problem_of(row), config, target))
    return points


def known_stats(rows: pd.DataFrame, target: str) -> pd.DataFrame:
    """What is cached or recorded for these rows, as from `checked`. It starts no compiler."""
    if not (points := points_of(rows, target)):
        return rows[KEY].iloc[:0].reindex(columns=[*KEY, *_TEXTS, *FIGURES])
    stats = compiler.stats_frame(points, compiler.known_builds(points, target), target)
    return checked(stats, target)


def figures_by_config(
    problem: Problem, configs: Sequence[Config], target: str
) -> dict[str, dict[str, Any]]:
    """The figures that are cached or recorded for these configs, by the text of each."""
    if not (points := [plan_point(problem, config, target) for config in configs]):
        return {}
    stats = compiler.stats_frame(points, compiler.known_builds(points, target), target)
    built = stats[stats["status"] == "ok"].drop_duplicates("config").set_index("config")
    return built[list(FIGURES)].astype(float).to_dict("index")


def with_figure_columns(
    frame: pd.DataFrame, figures: Mapping[str, Mapping[str, Any]]
) -> pd.DataFrame:
    """One problem's results, with what `figures_by_config` gave for them."""
    columns = [name for name in FIGURES if figures and name not in frame]
    table = pd.DataFrame.from_dict(dict(figures), orient="index").reindex(columns=columns)
    return frame.join(table, on="config") if columns and len(frame) else frame


def outdated(rows: pd.DataFrame) -> bool:
    """Whether some of these results were timed with a source other than today's.

    A frame tells too little of its device to make its plans again, so they are not compared.
    """
    known = families.all_families()
    sources = set(zip(rows["family"], code_parts(rows["kernel_hash"]), strict=True))
    return any(
        digest and name in known and digest != families.code_hash(known[name])
        for name, digest in sources
    )


def figures_of(rows: pd.DataFrame, stats: pd.DataFrame, target: str) -> pd.DataFrame:
    """A row of `stats` for each of `rows`, under its index."""
    found = rows[KEY].merge(stats, how="left", on=KEY).set_axis(rows.index)
    blanks = dict.fromkeys(_TEXTS, "") | {"target": target, "status": NOT_RECORDED}
    texts = {name: found[name].astype(object).where(found[name].notna(), blank)
             for name, blank in blanks.items()}  # fmt: skip
    return found.assign(**texts)
