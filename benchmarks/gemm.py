"""The lab's fastest config against this device's libraries, interleaved, shape by shape."""

import argparse
from collections.abc import Iterator
from datetime import date
from statistics import geometric_mean, median

import pandas as pd
from back_to_back import OpenCL
from every_config import build_ahead, time_all
from peers import peers_for

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.doctor import peaks
from mali_gemm_lab.measuring.checking.check import Check, make_inputs
from mali_gemm_lab.ops.defaults import untuned_config

TURN_US = 15_000
MOST_CALLS = 200


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["benchmark"])
    parser.add_argument("--dtype", choices=["f32", "q4"], default="f32")
    parser.add_argument("--device")
    parser.add_argument("--budget", type=float, default=20, help="lab.tune's seconds for a shape")
    parser.add_argument("--every-config", action="store_true", help="time all, and do not tune")
    parser.add_argument("--families", nargs="+", help="default: the lab's own")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--constant", action="store_true", help="every right operand is")
    return parser.parse_args()


def problems_of(arguments: argparse.Namespace) -> list:
    given = [p for source in arguments.shapes for p in lab.workload(source, arguments.dtype)]
    if arguments.constant:
        given = [lab.Problem(p.m, p.n, p.k, p.batch, dtype=p.dtype, name=p.name) for p in given]
    if any(problem.dtype == "q4" and problem.batch > 1 for problem in given):
        raise SystemExit("MatMulNBits has one matrix of weights: give shapes with no batch")
    return [problem for problem in dict.fromkeys(given) if problem.dtype == arguments.dtype]


def own_families(info: object) -> list:
    return [f for f in families.all_families().values() if not f.in_acl and f.made_for(info)]


def fastest(problems: list, opencl: OpenCL, arguments: argparse.Namespace) -> Iterator:
    searched = arguments.families or own_families(opencl.device.info)
    if arguments.every_config:
        configs = [config for family in searched for config in lab.space(family)]
        build_ahead(problems, configs, opencl)
    for problem in problems:
        if arguments.every_config:
            times = time_all(problem, configs, opencl, make_inputs(Job.measuring(problem)))
            yield min(times, key=times.get)
        else:
            budget_s, device = arguments.budget, arguments.device
            frame = lab.tune(problem, budget_s=budget_s, families=searched, device=device)
            yield lab.config(lab.regret(frame).best_config[0])


def race(contenders: dict, check: Check, rounds: int) -> dict:
    """Each contender's median microseconds, after its result has passed the check."""
    calls = {}
    for name, (run, result) in contenders.items():
        if fault := check.fault(result):
            raise RuntimeError(f"{name}: {fault}")
        calls[name] = min(MOST_CALLS, max(2, round(TURN_US / run(2))))
    turns = [
        {name: run(calls[name]) for name, (run, _) in contenders.items()} for _ in range(rounds)
    ]
    return {name: median(turn[name] for turn in turns) for name in contenders}


def contenders_for(job: Job, config: object, inputs: dict, opencl: OpenCL, peers: list) -> dict:
    info = opencl.device.info
    plan, untuned = (families.plan(c, job, info) for c in (config, untuned_config(job, info)))
    contenders = {"tuned": opencl.contender(plan, inputs)}
    if untuned != plan:
        contenders["untuned"] = opencl.contender(untuned, inputs)
    if plan.launches_of("prepare") and job.problem.dtype == "f32":
        contenders["packing"] = opencl.contender(plan, inputs, with_packing=True)
    return contenders | {peer.name: peer.contender(job.problem, inputs) for peer in peers}


def figures(job: Job, us: dict, peers: list, roof: peaks.Peaks) -> dict:
    tuned_us = us["tuned"]
    return {
        "us": tuned_us,
        "GFLOPS": job.problem.flops / tuned_us / 1e3,
        "of peak": job.problem.flops / tuned_us / 1e3 / roof.gflops["f32"],
        "of bandwidth": job.moved_bytes / tuned_us / 1e3 / roof.bandwidth_gbs,
        **{f"x {peer.name}": us[peer.name] / tuned_us for peer in peers},
        "with packing": tuned_us / us.get("packing", tuned_us),
        "untuned": tuned_us / us.get("untuned", tuned_us),
    }


def print_table(rows: dict, winners: list, opencl: OpenCL, peers: list, roof: peaks.Peaks) -> None:
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = table.apply(geometric_mean)
    table["config"] = [*map(str, winners), ""]
    print(f"{date.today()}, {opencl.device.info}; an empty kernel takes {opencl.empty_us():.1f} us")
    print(f"Peaks: {roof.gflops['f32']:,.0f} GFLOPS, {roof.bandwidth_gbs:,.0f} GB/s")
    print(*(peer.about for peer in peers), sep="\n")
    print(table.to_string(float_format="{:.2f}".format))


def main() -> None:
    arguments = parse()
    device, problems = lab.device(arguments.device), problems_of(arguments)
    opencl, roof = OpenCL(device), peaks.measure(device, remeasure=True)
    peers, rows = peers_for(opencl, arguments.dtype), {}
    winners = list(fastest(problems, opencl, arguments))
    for problem, winner in zip(problems, winners, strict=True):
        job = Job.measuring(problem)
        inputs = make_inputs(job)
        contenders = contenders_for(job, winner, inputs, opencl, peers)
        us = race(contenders, Check(job, inputs), arguments.rounds)
        rows[problem.name or str(problem)] = figures(job, us, peers, roof)
    print_table(rows, winners, opencl, peers, roof)


if __name__ == "__main__":
    main()
