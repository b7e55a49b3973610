"""Count registers and spills with Mesa's Mali compiler. This needs no board."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.cli import tables
from mali_gemm_lab.cli.options import configs, rules, workload
from mali_gemm_lab.cli.output_files import check_outputs
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Q4, Problem
from mali_gemm_lab.core.result import emulated_in

if TYPE_CHECKING:
    import pandas as pd

    from mali_gemm_lab.compiler.points import PlannedPoint

_REASONS_SHOWN = 8
_TITLES = {"instructions_per_k": "instructions/k", "fmas_per_k": "fmas/k", "loads_per_k": "loads/k"}


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser, optional=True)
    configs.add_arguments(parser)
    parser.add_argument("--target", default="g610", help="the Mali to build for (default: g610)")
    rules.add_release(parser)
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the limit for one build")
    parser.add_argument("--disassembly", action="store_true", help="print each kernel's code too")
    parser.add_argument(
        "--recorded",
        action="store_true",
        help="read the figures that ship with the lab, and use no compiler",
    )
    parser.add_argument("--out", metavar="FILE.csv", help="write the figures to this file too")
    parser.add_argument(
        "--install", action="store_true", help="install the compiler; this needs no root"
    )
    parser.add_argument("--mirror", help="for --install: a Debian mirror to use if apt knows none")


def run(arguments: Namespace) -> None:
    from mali_gemm_lab.compiler.mesa.installer import install
    from mali_gemm_lab.compiler.stats import stats_of
    from mali_gemm_lab.compiler.targets import mesa_target

    target = mesa_target(arguments.target)
    check_outputs(arguments, "out")
    if arguments.mirror is not None and not arguments.install:
        raise ValueError("--mirror says where to install from: give --install too")
    if arguments.shapes is None and not arguments.install:
        raise ValueError("say what to build: give shapes, such as 196x256x2304, or --install")
    points = _points(arguments, target) if arguments.shapes is not None else []
    if arguments.install:
        installation = install(arguments.mirror)
        print(f"Mesa {installation.version} is ready in {installation.root}")
    if arguments.shapes is not None:
        frame = stats_of(
            points,
            target,
            timeout_s=arguments.timeout,
            disassembly=arguments.disassembly,
            recorded=arguments.recorded,
        )
        _report(frame, arguments)


def _points(arguments: Namespace, target: str) -> list[PlannedPoint]:
    """With no configs, each shape gets ACL's choice or, for 4-bit weights, the lab's."""
    from mali_gemm_lab.compiler.points import plan_point, plan_points
    from mali_gemm_lab.compiler.targets import mock_device
    from mali_gemm_lab.ops.defaults import untuned_config

    problems, chosen = configs.points(arguments, lowering=False)
    if chosen:
        return plan_points(problems, chosen, target)

    def choice(problem: Problem) -> Config:
        if problem.dtype == Q4:
            return untuned_config(Job(problem), mock_device(target))
        return lab.decide(problem, f"Mali-{target}", arguments.release).config

    return [plan_point(problem, choice(problem), target) for problem in dict.fromkeys(problems)]


def _report(frame: pd.DataFrame, arguments: Namespace) -> None:
    from mali_gemm_lab.compiler.stats import credit

    if arguments.out:
        lab.formats.write_results(frame, arguments.out)
    shown = tables.with_shape(frame)
    if arguments.disassembly:
        for row in shown[shown["status"] == "ok"].itertuples():
            part = "" if row.disassembly else ", inner loop only"
            print(f"{row.config} on {row.shape}{part}:\n{row.disassembly or row.inner_loop}\n")
    several = len(frame[list(PROBLEM_FIELDS)].drop_duplicates()) > 1
    figures = ["registers", "occupancy", "spills", *_TITLES]
    table = shown[["shape", "dtype"] * several + ["status", *figures, "config"]]
    table = table.astype(dict.fromkeys(figures, float)).rename(columns=_TITLES)
    print(credit(frame))
    print(table.to_string(index=False, float_format="{:.4g}".format, na_rep="-"))
    tables.print_reasons(frame[frame["reason"] != ""], _REASONS_SHOWN)
    if stand_ins := emulated_in(frame["emulated"]):
        print(f"  Some figures are those of the lab's stand-in for: {', '.join(stand_ins)}")
    if arguments.out:
        print(f"Wrote {len(frame):,} rows to {arguments.out}")
