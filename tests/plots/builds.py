"""Invented builds, for tests that need no compiler."""

from mali_gemm_lab import families
from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.builds import Build
from mali_gemm_lab.compiler.figures import Figures
from mali_gemm_lab.compiler.points import plan_points, requests_of
from mali_gemm_lab.core.problem import as_problems


def invented(request, whole=""):
    """The build of a kernel that needs M0 * N0 + 20 registers, and one more for each H0 over 1."""
    macros = dict(option[2:].partition("=")[::2] for option in request.program.options)
    tile = int(macros.get("M0", 1)) * int(macros.get("N0", 1))
    need, steps = tile + 19 + int(macros.get("H0", 1)), int(macros.get("K0", 1))
    spills = max(need - 64, 0)
    figures = Figures(
        registers=min(need, 64), occupancy=1.0 if need <= 32 else 0.5, spills=spills, fills=spills,
        arrays_in_memory=False, disassembly=whole, loop="FMA <r0>", nested=False,
        instructions=2 * tile * steps, float_fmas=tile * steps, integer_multiplies=0, loads=steps,
    )  # fmt: skip
    return Build("ok", "1.2.3", figures=figures)


def invented_stats(problems, configs, target="g610"):
    points = plan_points(as_problems(problems), families.as_configs(configs), target)
    builds = {request: invented(request) for request in requests_of(points)}
    return compiler.stats_frame(points, builds, target)


def record(monkeypatch, holds=lambda request: True):
    """Make these the recordings of every target."""
    monkeypatch.setattr(
        compiler, "recorded_build", lambda request, _: invented(request) if holds(request) else None
    )
