"""The configs that a view times against ACL's choice when the user names none."""

import random
from collections.abc import Sequence

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.ops.defaults import untuned_config
from mali_gemm_lab.sweeps.tune.candidates import as_searched, family_of


def rivals(problems: Sequence[Problem], device: DeviceInfo, per_family: int = 0) -> list[Config]:
    """A few usual block sizes, and a sample of each family. Larger samples include smaller."""
    suited = [family_of(item) for item in as_searched(None, problems)]
    configs: list[Config] = []
    for family in suited:
        if family.general_purpose and family.in_acl:
            configs += families.space(family, m0=[4, 8], n0=[4, 16], k0=4)
        elif family.general_purpose:
            suits = filter(family.suits, problems)
            configs += (untuned_config(Job.measuring(problem), device) for problem in suits)
    for family in suited if per_family else ():
        space = list(family.search_space())
        random.Random(0).shuffle(space)
        own = list(filter(family.suits, dict.fromkeys(problems)))
        space = [c for c in space if any(c.is_promising(problem, device) for problem in own)]
        configs += space[:per_family]
    return list(dict.fromkeys(configs))
