"""`lab.sweep`: measure every config on every problem."""

from collections.abc import Iterable

import pandas as pd
from tqdm.auto import tqdm

from mali_gemm_lab import families, runtime
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.core.protocol import Protocol
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.runtime.bench import Bench
from mali_gemm_lab.sweeps.points import Point, Rules, Survey


def _measure(bench: Bench, point: Point, protocol: Protocol) -> Result:
    problem, config = point
    job = Job.measuring(problem)
    try:
        plan = families.plan(config, job, bench.device.info)
    except ConfigRefused as refused:
        return Result("refused", "; ".join(refused.reasons))
    return bench.measure(job, plan, protocol)


def sweep(
    problems: Problem | Iterable[Problem],
    configs: Config | str | Iterable[Config | str],
    *,
    target: str | None = None,
    release: str = "24.04",
    device: str | runtime.Device | None = None,
    samples: int | None = None,
) -> pd.DataFrame:
    """The results frame of every config on every problem and, with a target, of ACL's choice."""
    listed, configs = as_problems(problems), families.as_configs(configs)
    bench = Bench(runtime.device(device))
    info = bench.device.info
    survey = Survey(listed, info, Protocol(samples), Rules.resolved(target, release, info))
    todo = tqdm(list(survey.grouped_points(configs)), unit="point")
    results = {point: _measure(bench, point, survey.protocol) for point in todo}
    return results_frame(survey.row(point, results[point]) for point in survey.points(configs))
