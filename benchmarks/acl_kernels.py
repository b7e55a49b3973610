"""The time of the lab's kernels over that of real ACL's, with the same configs, interleaved.

An MLGO file with a single leaf makes ACL take each config. Both results are checked first.
"""

import argparse
from datetime import date

import numpy as np
import pandas as pd

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.backends.acl.installation import find_acl
from mali_gemm_lab.backends.acl.operands import operands_for
from mali_gemm_lab.backends.acl.process import AclProcess
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.heuristics.acl.tuner_ids import parse_id
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.measuring.checking.check import Check, make_inputs
from mali_gemm_lab.measuring.execution import Execution
from mali_gemm_lab.measuring.workspace import Workspace

SHAPES = ["1024x1024x1024", "3136x64x576", "784x128x1152", "128x3072x768"]
TARGET = "g610"
BLOCKS = [(1, 4, 8), (2, 4, 8), (2, 2, 4), (4, 4, 4), (4, 8, 4), (5, 4, 4), (8, 4, 4), (4, 4, 16)]
CLOSE = 1.1


def fixed_configs() -> list:
    """Thirty, with ACL's commonest choices among them."""
    only_rhs = [
        lab.config(
            "reshaped_only_rhs", m0=m0, n0=n0, k0=k0, h0=4, rhs_interleave=1, rhs_transpose=flag
        )
        for m0, n0, k0 in BLOCKS
        for flag in (0, 1)
    ]
    layout = {"v0": 2, "h0": 4, "lhs_interleave": 1, "rhs_interleave": 1}
    reshaped = [
        lab.config("reshaped", m0=m0, n0=n0, k0=k0, lhs_transpose=flag, **layout)
        for m0, n0, k0 in [(2, 4, 8), (4, 4, 4), (4, 8, 4), (8, 4, 4)]
        for flag in (0, 1)
    ]
    native = [lab.config("native", m0=m0, n0=n0, k0=k0) for m0, n0, k0 in BLOCKS[1:7]]
    return only_rhs + reshaped + native


def drawn_configs(seed: int) -> list:
    """Thirty at random from the search spaces, in the same proportions."""
    rng, drawn = np.random.default_rng(seed), []
    for family, count in (("reshaped_only_rhs", 16), ("reshaped", 8), ("native", 6)):
        space = [
            config
            for config in lab.space(family)
            if not getattr(config, "rhs_image", False)
            and getattr(config, "h0", 1) * config.n0 <= 64  # or ACL would clamp it
        ]
        drawn += [space[i] for i in rng.choice(len(space), count, replace=False)]
    return drawn


def mlgo_text(config) -> str:
    """ACL's native kernel takes its blocks from the tree for reshaped-only-rhs."""
    kind = kinds.RESHAPED if config.family == "reshaped" else kinds.ONLY_RHS
    leaves = {
        kinds.TYPE: kind.removeprefix("gemm-config-"),
        kind: str(list(kinds.value_of(kind, {"h0": 1} | config.parameters()))).replace(" ", ""),
    }
    rows = [
        f"{i}, {TARGET}, 4, f32, best-performance, static, {name}, [m,n,k,b]"
        for i, name in enumerate(leaves)
    ]
    trees = [
        f"<heuristic, {i}>\nl, 0, {name}, {leaf}\n</heuristic>"
        for i, (name, leaf) in enumerate(leaves.items())
    ]
    header = ["<header>", "gemm-version, [1,2,1]", "ip-type, gpu", "</header>"]
    return "\n".join([*header, "<heuristics-table>", *rows, "</heuristics-table>", *trees, ""])


def load_into_acl(process, operands, config) -> None:
    (path := process.folder / "one.mlgo").write_text(mlgo_text(config))
    process.clear(TARGET)
    # ACL runs its native kernel only for weights whose values change.
    extra = {"mlgo": path, "weights_change": config.family == "native"}
    side = process.add(operands.request | extra)
    ran = [gemm.config for gemm in map(parse_id, side.ids) if gemm]
    if ran != [config] or operands.fault(by_winograd=False):
        raise SystemExit(f"ACL ran {ran} in place of {config}, or gave a wrong result")


def compare(process, device, problem, configs, rounds):
    operands, job = operands_for(problem, False, process.folder), Job.measuring(problem)
    inputs = make_inputs(job)
    workspace, check = Workspace(device.executor(), inputs), Check(job, inputs)
    for config in configs:
        load_into_acl(process, operands, config)
        execution = Execution(workspace, families.plan(config, job, device.info))
        execution.launch("prepare")
        execution.launch("run")
        if fault := check.fault(execution.result()):
            raise SystemExit(f"{config} is wrong on {problem}: {fault}")
        acl_us, lab_us = [], []
        for _ in range(rounds):
            # Each turn's first launch pays for the change of process, and is dropped.
            acl_us += list(process.time(4)[0].sum(axis=1)[1:])
            lab_us += [sum(execution.time()[0]) for _ in range(4)][1:]
        yield {
            "shape": str(problem).split()[0],
            "family": config.family,
            "config": str(config),
            "acl_us": np.median(acl_us),
            "lab_us": np.median(lab_us),
        }


def summarise(table: pd.DataFrame) -> None:
    close = table.ratio.between(1 / CLOSE, CLOSE)
    print(table[~close].to_string(index=False, float_format="{:.2f}".format) * (not close.all()))
    print(table.groupby("family").ratio.describe()[["count", "min", "50%", "max"]].round(2))
    ranks = table.groupby("shape")[["acl_us", "lab_us"]].rank()
    by_shape = ranks.groupby(table["shape"]).apply(lambda rows: rows.acl_us.corr(rows.lab_us))
    print(
        f"{close.sum()} of {len(table)} points are within 10%. The lab's time over ACL's is "
        f"{table.ratio.min():.2f} to {table.ratio.max():.2f}. The rank correlation within a shape "
        f"is {by_shape.min():.3f} to {by_shape.max():.3f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--device")
    parser.add_argument("--acl", metavar="PREFIX")
    parser.add_argument("--seed", type=int, help="draw the configs at random")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--out", metavar="CSV")
    arguments = parser.parse_args()

    device = lab.device(arguments.device)
    configs = fixed_configs() if arguments.seed is None else drawn_configs(arguments.seed)
    problems = dict.fromkeys(p for source in arguments.shapes for p in lab.workload(source))
    with AclProcess(find_acl(arguments.acl), device, limit_s=600) as process:
        print(f"ACL {process.version} and the lab on {device.info}, {date.today()}")
        rows = [r for p in problems for r in compare(process, device, p, configs, arguments.rounds)]
    table = pd.DataFrame(rows).assign(ratio=lambda rows: rows.lab_us / rows.acl_us)
    if arguments.out:
        table.to_csv(arguments.out, index=False)
    summarise(table)


if __name__ == "__main__":
    main()
