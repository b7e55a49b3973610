import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis.thresholds import threshold_shapes


def test_shapes_lie_on_both_sides_of_each_threshold():
    # A G610 tests m == 1, and m * n / 20 against 747.2 and 1999.2.
    sizes = [p.m for p in threshold_shapes(lab.Problem(2048, 64, 128), "m", "g610")]
    assert sizes == [1, 2, 4, 16, 64, 233, 234, 624, 625, 1024, 2048]


@pytest.mark.parametrize("target", ["g52", "g76", "g715"])
@pytest.mark.parametrize("along", ["m", "n", "k", "batch"])
def test_few_shapes_meet_every_leaf(target, along):
    problem = lab.Problem(600, 600, 600, 8)
    sizes = [getattr(p, along) for p in threshold_shapes(problem, along, target)]

    def blocks(sizes):
        choices = lab.heuristics.decide_many(problem, target, **{along: sizes})
        return {(config.family, config.n0, config.k0) for config in choices.configs}

    assert blocks(sizes) == blocks(list(range(1, getattr(problem, along) + 1)))
    assert len(sizes) < 30
