"""The configs that a view times against ACL's choice when the user names none."""

import random
from collections.abc import Sequence

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.sweeps.tune.candidates import as_searched, family_of


def rivals(problems: Sequence[Problem], per_family: int = 0) -> list[Config]:
    """A few usual block sizes, and a sample of each family. Larger samples include smaller."""
    suited = [family_of(item) for item in as_searched(None, problems)]
    configs = []
    for family in suited:
        if family.general_purpose:
            configs += families.space(family, m0=[4, 8], n0=[4, 16], k0=4)
    for family in suited if per_family else ():
        space = list(family.search_space())
        random.Random(0).shuffle(space)
        configs += space[:per_family]
    return list(dict.fromkeys(configs))
