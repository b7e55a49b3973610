"""What a view asks of a source."""

from collections.abc import Sequence
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease


@dataclass(frozen=True)
class Question:
    """Every config on every problem, and ACL's choice: the arguments of `lab.sweep`."""

    problems: Sequence[Problem]
    configs: Sequence[Config]
    acl: TargetRelease
    any_config: bool = False  # whether to recall every config that has a result instead
