"""The frame of compiler figures."""

import math
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.parameters import parameter_table
from mali_gemm_lab.compiler.builds import Build, BuildCache, Request
from mali_gemm_lab.compiler.mesa import pool
from mali_gemm_lab.compiler.mesa.installation import (
    COMPILER,
    INSTALL_COMMAND,
    Installation,
    installed,
)
from mali_gemm_lab.compiler.points import PlannedPoint, plan_points, requests_of, time_limits
from mali_gemm_lab.compiler.recorded import RECORD_COMMAND, recorded_build, stale_kernels
from mali_gemm_lab.compiler.targets import mesa_target
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem, as_problems
from mali_gemm_lab.core.progress import progress_bar
from mali_gemm_lab.core.values import as_flag, as_float
from mali_gemm_lab.families.support.source import kernel_source
from mali_gemm_lab.heuristics.acl.targets import gpu_name

CAVEAT = "These counts come from Mesa's open-source Mali compiler. Arm's driver may differ"
NOT_RECORDED = "not_recorded"
FIGURES = {
    "registers": "Int64", "occupancy": "float64", "spills": "Int64", "fills": "Int64",
    "instructions_per_k": "float64", "fmas_per_k": "float64", "loads_per_k": "float64",
}  # fmt: skip
_AFTER_PARAMETERS = {
    "target": str, "status": str, "reason": str, **FIGURES, "emulated": str, "compiler": str,
    "compiler_version": str,
}  # fmt: skip
_LISTINGS = {"inner_loop": str, "disassembly": str}

Configs = Config | str | Iterable[Config | str]


def compile_stats(
    problem: Problem | Iterable[Problem],
    configs: Configs,
    target: str = "g610",
    *,
    timeout_s: float | None = None,
    disassembly: bool = False,
    recorded: bool = False,
) -> pd.DataFrame:
    """Count the registers, spills and inner-loop instructions of each config's multiply kernel.

    The counts come from Mesa's open-source Mali compiler, and Arm's driver may differ. They are
    not times, and no device is opened.

    Args:
        problem: One problem or several.
        configs: One config or several, as objects or as text.
        target: The Mali to build for.
        timeout_s: The limit for one build. The default is 120 s. In a call with more than eight
            builds, it is 8 s for blocks that cannot fit in the registers.
        disassembly: Adds the columns `inner_loop` and `disassembly`.
        recorded: Reads the figures that ship with the lab, and so needs no compiler.

    Returns:
        A frame with a row for each problem and config, in the order given.
    """
    target = mesa_target(target)
    points = plan_points(as_problems(problem), families.as_configs(configs), target)
    return stats_of(points, target, timeout_s=timeout_s, disassembly=disassembly, recorded=recorded)


def stats_of(
    points: list[PlannedPoint],
    target: str,
    *,
    timeout_s: float | None = None,
    disassembly: bool = False,
    recorded: bool = False,
) -> pd.DataFrame:
    """As `compile_stats`, for points that need not pair every problem with every config."""
    disassembly = as_flag("disassembly", disassembly)
    if timeout_s is not None and as_float("timeout_s", timeout_s) <= 0:
        raise ValueError(f"a timeout of {timeout_s:g} s leaves no time: give seconds above zero")
    shipped = {request: recorded_build(request, target) for request in requests_of(points)}
    if as_flag("recorded", recorded):
        return stats_frame(points, shipped, target, disassembly)
    # One version of Mesa always makes the same code of one source. Recordings lack most of it.
    version = None if disassembly else _installation().version
    builds = {r: build for r, build in shipped.items() if build and build.version == version}
    arriving = build_points([p for p in points if p.request not in builds], target, timeout_s)
    total = len(shipped) - len(builds)
    with closing(arriving), progress_bar(total, only_if_slow=True, unit="build") as bar:
        for request, build in arriving:
            builds[request] = build
            bar.update()
    return stats_frame(points, builds, target, disassembly)


def _installation() -> Installation:
    if (installation := installed()) is None:
        raise ValueError(
            f"Mesa's Mali compiler is not installed: run `{INSTALL_COMMAND}`. Or read the figures "
            "that ship with the lab, with recorded=True or --recorded"
        )
    return installation


def build_points(
    points: Iterable[PlannedPoint],
    target: str,
    limit_s: float | None = None,
    give_up: Callable[[], bool] = bool,
) -> Generator[tuple[Request, Build], None, None]:
    return pool.build_all(time_limits(points, limit_s), _installation(), target, give_up)


def known_builds(points: Iterable[PlannedPoint], target: str) -> dict[Request, Build | None]:
    """What is cached or recorded. This starts no compiler."""
    installation = installed()
    cache = BuildCache(installation.version, target) if installation else None

    def known(request: Request) -> Build | None:
        cached = cache.get(request) if cache else None
        if cached and cached.status != "timeout":
            return cached
        return recorded_build(request, target) or cached

    return {request: known(request) for request in requests_of(points)}


def stats_frame(
    points: list[PlannedPoint],
    builds: Mapping[Request, Build | None],
    target: str,
    disassembly: bool = False,
) -> pd.DataFrame:
    types = _AFTER_PARAMETERS | (_LISTINGS if disassembly else {})
    blank = {name: "" if kind is str else None for name, kind in types.items()}
    stale = {kernel_source(file): file for file in stale_kernels(target)}
    rows = [
        blank
        | {"target": target, "compiler": COMPILER, "emulated": point.emulated}
        | _cells(point, builds.get(point.request) if point.request else None, stale)
        for point in points
    ]
    problems = pd.DataFrame([point.problem.columns() for point in points], columns=PROBLEM_FIELDS)
    parameters = parameter_table(str(point.config) for point in points)
    # A user's parameter may be called `spills`, and must not replace that column.
    parameters.columns = [f"config_{name}" if name in types else name for name in parameters]
    figures = pd.DataFrame(rows, columns=list(types)).astype(types)
    return pd.concat([problems, parameters, figures], axis="columns")


def credit(stats: pd.DataFrame) -> str:
    """The sentence that goes wherever these figures are shown."""
    versions = sorted({version.partition("-")[0] for version in stats["compiler_version"]} - {""})
    compiler = " ".join([COMPILER, *versions])
    return f"{compiler} for the {', '.join(map(gpu_name, stats['target'].unique()))}. {CAVEAT}."


def _cells(point: PlannedPoint, build: Build | None, stale: Mapping[str, str]) -> dict[str, Any]:
    """`stale` has the name of each edited kernel file, by its source."""
    if point.request is None:
        return {"status": "refused", "reason": point.refusal}
    if build is None:
        reason = f"no figures are recorded for this kernel: run `{INSTALL_COMMAND}` to build it"
        if file := stale.get(point.request.program.source):
            reason = (
                f"{file} or one of its headers has changed since its figures were recorded, so "
                f"they are hidden: run `{INSTALL_COMMAND}` to build it, or `{RECORD_COMMAND}` "
                "to record them again"
            )
        return {"status": NOT_RECORDED, "reason": reason}
    cells = {"status": build.status, "reason": build.reason, "compiler_version": build.version}
    if (figures := build.figures) is None:
        return cells
    notes = {
        "Mesa keeps a private array in memory, which it counts as no spill": (
            figures.arrays_in_memory
        ),
        "the kernel has no loop": not figures.loop,
        "the inner loop lies in another, so it has no figures per K step": figures.nested,
    }
    steps = point.k_step if figures.loop and not figures.nested else math.nan
    fmas = figures.integer_multiplies if point.problem.quantized else figures.float_fmas
    return cells | {
        "reason": "; ".join(note for note, holds in notes.items() if holds),
        "registers": figures.registers,
        "occupancy": figures.occupancy,
        "spills": figures.spills,
        "fills": figures.fills,
        "instructions_per_k": figures.instructions / steps,
        "fmas_per_k": fmas / steps,
        "loads_per_k": figures.loads / steps,
        "inner_loop": figures.loop,
        "disassembly": figures.disassembly,
    }
