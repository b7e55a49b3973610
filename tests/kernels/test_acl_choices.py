"""Whatever ACL chooses runs, or is refused for a reason that ACL's own kernel has."""

import itertools
import re
from dataclasses import replace

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.heuristics.acl.targets import targets
from tests.support.acl_limits import objections
from tests.support.malis import plan_for
from tests.support.products import check_product

pytestmark = pytest.mark.slow

SHAPES = [
    (3, 5, 7, 1),
    (1, 300, 70, 1),
    (1, 1001, 1024, 1),
    (49, 96, 64, 3),
    (196, 1024, 256, 1),
    (3136, 24, 144, 1),
    (12544, 32, 27, 1),
    (512, 512, 512, 1),
]
FORMS = {
    "gemm": [{"rhs_constant": True}, {"rhs_constant": False}],
    "matmul": [{"adj_lhs": lhs, "adj_rhs": rhs} for lhs in (False, True) for rhs in (False, True)],
}


def choices(op, dtype):
    """Each distinct problem and config, the smallest problems first."""
    found = {}
    releases = ["24.04"] if op == "matmul" else ["21.02", "24.04"]  # MatMul came later
    for shape, form, release in itertools.product(SHAPES, FORMS[op], releases):
        problem = lab.Problem(*shape, dtype=dtype, op=op, **form)
        constant = problem.rhs_constant
        for target, values_constant in itertools.product(targets(release), {True, constant}):
            decision = lab.decide(problem, target, release, rhs_values_constant=values_constant)
            found[problem, decision.config] = None
    return sorted(found, key=lambda choice: choice[0].flops)


def multiply_program(plan):
    """What tells one build from another, apart from the strips that ACL clamps to each shape."""
    [launch] = [item for item in plan.launches if re.search("_mm_|mat_mul", item.kernel)]
    options = [item for item in launch.program.options if not re.match("-D[VH]0=", item)]
    return (launch.kernel, *options)


def within_image_limits(problem, config):
    """A CPU's images are narrower than a Mali's. K sets the width, and is no build option."""
    if problem.k > 256 and getattr(config, "rhs_image", False):
        return replace(problem, k=128 + problem.k % 16)
    return problem


@pytest.mark.parametrize("dtype", ["f32", "f16", "u8", "s8"])
@pytest.mark.parametrize("op", ["gemm", pytest.param("matmul", marks=pytest.mark.slow)])
def test_every_choice_runs(quick_device, op, dtype):
    ran = set()
    for problem, config in choices(op, dtype):
        if objections(config, problem):
            with pytest.raises(lab.ConfigRefused):
                plan_for(config, problem)
        elif (program := multiply_program(plan_for(config, problem))) not in ran:
            print(config, "for", problem)
            check_product(config, within_image_limits(problem, config), quick_device)
            ran.add(program)
    assert len(ran) >= 10


def test_an_image_that_acl_asks_for_unchecked_is_refused():
    problem = lab.Problem(4096, 1024, 131072)
    config = lab.decide(problem, "g78").config
    assert config.rhs_image
    with pytest.raises(lab.ConfigRefused, match="over the limit 65536"):
        plan_for(config, problem)
