"""The lab's fastest f32 config against this device's libraries, interleaved, shape by shape."""

import argparse
from datetime import date
from statistics import geometric_mean, median

import pandas as pd
from back_to_back import OpenCL
from peers import peers_for

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.doctor import peaks
from mali_gemm_lab.measuring.checking.check import Check, make_inputs
from mali_gemm_lab.ops.defaults import untuned_config

TURN_US = 15_000
MOST_CALLS = 200


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["benchmark"])
    parser.add_argument("--device")
    parser.add_argument("--budget", type=float, default=240, help="seconds for lab.tune")
    parser.add_argument("--families", nargs="+", help="default: the lab's own")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--constant", action="store_true", help="every right operand is")
    return parser.parse_args()


def problems_of(arguments: argparse.Namespace) -> list:
    given = [problem for source in arguments.shapes for problem in lab.workload(source)]
    if arguments.constant:
        given = [lab.Problem(p.m, p.n, p.k, p.batch, name=p.name) for p in given]
    return list(dict.fromkeys(given))


def tuned(problems: list, device: object, arguments: argparse.Namespace) -> dict:
    known = families.all_families().values()
    own = [family for family in known if not family.in_acl and family.made_for(device.info)]
    # tune spends its time by each shape's share of the total; repeats give all an equal share.
    largest = max(problem.flops for problem in problems)
    evened = [p for p in problems for _ in range(min(20, round(largest / p.flops)))]
    frame = lab.tune(
        evened, budget_s=arguments.budget, families=arguments.families or own, device=device
    )
    return {problem_of(row): lab.config(row.best_config) for row in lab.regret(frame).itertuples()}


def race(problem: lab.Problem, config: object, opencl: OpenCL, peers: list, rounds: int) -> dict:
    """Each contender's median microseconds, after its result has passed the check."""
    job, info = Job.measuring(problem), opencl.device.info
    inputs, plan = make_inputs(job), families.plan(config, job, info)
    contenders = {
        "tuned": opencl.contender(plan, inputs),
        "packing": opencl.contender(plan, inputs, with_packing=True),
        "untuned": opencl.contender(families.plan(untuned_config(job, info), job, info), inputs),
        **{peer.name: peer.contender(problem, inputs) for peer in peers},
    }
    check, calls = Check(job, inputs), {}
    for name, (run, result) in contenders.items():
        if fault := check.fault(result):
            raise SystemExit(f"{name} on {problem}: {fault}")
        calls[name] = min(MOST_CALLS, max(2, round(TURN_US / run(2))))
    turns = [
        {name: run(calls[name]) for name, (run, _) in contenders.items()} for _ in range(rounds)
    ]
    return {name: median(turn[name] for turn in turns) for name in contenders}


def main() -> None:
    arguments = parse()
    device, problems = lab.device(arguments.device), problems_of(arguments)
    winners = tuned(problems, device, arguments)
    opencl, roof = OpenCL(device), peaks.measure(device, remeasure=True)
    peers, rows = peers_for(opencl, "f32"), {}
    for problem in problems:
        us = race(problem, winners[problem], opencl, peers, arguments.rounds)
        m, n, k = problem.m, problem.n, problem.k
        moved = 4 * problem.batch * (m * k + k * n + m * n)
        floor_us = max(problem.flops / roof.gflops["f32"], moved / roof.bandwidth_gbs) / 1e3
        row = {"us": us["tuned"], "GFLOPS": problem.flops / us["tuned"] / 1e3}
        row["of roofline"] = floor_us / us["tuned"]
        for peer in peers:
            row[f"x {peer.name}"] = us[peer.name] / us["tuned"]
            row[f"x {peer.name}, packing in"] = us[peer.name] / us["packing"]
        rows[problem.name or str(problem)] = row | {"untuned / tuned": us["tuned"] / us["untuned"]}

    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = table.apply(geometric_mean)
    table["config"] = [*(str(winners[problem]) for problem in problems), ""]
    print(f"{date.today()}, {device.info}; an empty kernel takes {opencl.empty_us():.1f} us")
    print(f"Peaks: {roof.gflops['f32']:,.0f} GFLOPS, {roof.bandwidth_gbs:,.0f} GB/s")
    print(*(peer.about for peer in peers), sep="\n")
    print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
