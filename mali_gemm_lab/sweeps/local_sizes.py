"""Completing a sweep for a CLTuner file.

A search varies the local size of its leaders only, and ACL may run another config.
"""

from collections import defaultdict

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.analysis.regrets import regret
from mali_gemm_lab.core.config import LOCAL_SIZES, Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.sweeps.tune.candidate_space import with_local_size


def local_size_sweeps(
    frame: pd.DataFrame, heuristic: Heuristic | None
) -> list[tuple[list[Problem], list[Config]]]:
    """For each config that ACL will run: its problems, and the config at every local size."""
    runs: dict[Config, list[Problem]] = defaultdict(list)
    for row in regret(frame, heuristic=heuristic).dropna(subset="best_us").itertuples():
        if row.heuristic_config:
            runs[families.config(row.heuristic_config)] += [problem_of(row)] * row.count
    return [
        (problems, [with_local_size(config, lws) for lws in LOCAL_SIZES])
        for config, problems in runs.items()
        if config.tuner_id_form and config.tuner_id_form.tunable
    ]
