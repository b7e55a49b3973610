"""How often a final sees a difference that is not there, and how often it finds one that is."""

import argparse
import io
import itertools
import json
import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace

import numpy as np

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.analysis.verdicts import CLOSE_IN_A_FINAL
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.core.verdict import verdict
from mali_gemm_lab.families.support.planning import multiply_launch
from mali_gemm_lab.measuring.bench import Bench
from mali_gemm_lab.sweeps.session import PATIENCE_S

TARGET = "g76"
SHAPES = list(itertools.product((49, 128, 196, 784), (64, 256), (64, 160, 384)))


def disturb(seed):
    """Bursts of arithmetic and memory traffic, with pauses, as a build or a browser makes."""
    rng, numbers = random.Random(seed), np.ones(2**22)
    while True:
        end = time.monotonic() + rng.expovariate(1 / 0.05)
        while time.monotonic() < end:
            numbers[rng.randrange(2**21) :][: 2**18] *= 1.0
        time.sleep(rng.expovariate(1 / 0.03))


@contextmanager
def busy_neighbours(count):
    neighbours = [multiprocessing.Process(target=disturb, args=[n]) for n in range(count)]
    for neighbour in neighbours:
        neighbour.start()
    try:
        yield
    finally:
        for neighbour in neighbours:
            neighbour.kill()


def against_itself(problem, device):
    """ACL's choice against the same launch under another name, as a user would sweep them."""
    choice = lab.decide(problem, TARGET).config
    twin = lab.config(choice, lws=multiply_launch(choice, problem).local_size)
    with redirect_stderr(io.StringIO()):
        frame = lab.sweep(problem, twin, target=TARGET, device=device, store=":memory:")
    rows = frame.set_index("config")
    low, high = json.loads(rows.speedups[str(twin)])[str(choice)]
    speedup = rows.time_us[str(choice)] / rows.time_us[str(twin)]
    spread = (frame.time_p80_us / frame.time_p20_us).mean()
    return str(verdict(low, speedup, high, CLOSE_IN_A_FINAL)), spread


def against_a_tenth_less(problem, bench):
    """Eleven launches of ACL's choice against ten, which is a difference of exactly 10 %."""
    job = Job.measuring(problem)
    plan = families.plan(lab.decide(problem, TARGET).config, job, bench.executor.info)
    once = tuple(launch for launch in plan.launches if launch.phase == "prepare")
    each = tuple(launch for launch in plan.launches if launch.phase == "run")
    plans = tuple(replace(plan, launches=once + each * times) for times in (11, 10))
    slow, fast = bench.run(Task(job, plans, TimingProtocol(), patience_s=PATIENCE_S))
    low, high = fast.speedups["0"]
    return str(verdict(low, slow.time_us / fast.time_us, high, CLOSE_IN_A_FINAL))


def problems(count):
    return [lab.Problem(*shape) for shape in itertools.islice(itertools.cycle(SHAPES), count)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--busy", type=int, default=200, help="comparisons of equals")
    parser.add_argument("--idle", type=int, default=48, help="comparisons of unequals")
    options = parser.parse_args()
    device = lab.device(options.device)
    print(device.info.name)
    if options.idle:
        bench = Bench(device.executor())
        found = Counter(against_a_tenth_less(p, bench) for p in problems(options.idle))
        print(f"A config that is 10 % faster, on an idle machine: {dict(found)}", flush=True)
    if options.busy:
        with busy_neighbours(os.cpu_count()):
            results = [against_itself(p, options.device) for p in problems(options.busy)]
        found, spreads = zip(*results, strict=True)
        print(f"A config against itself, on a busy machine: {dict(Counter(found))}")
        print(f"The median p80/p20 of those times was {np.median(spreads):.2f}.")


if __name__ == "__main__":
    main()
