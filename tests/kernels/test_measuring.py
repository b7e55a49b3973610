"""Every family is measured by a sweep, which says what was launched and what stood in."""

import json

import pytest

import mali_gemm_lab as lab
from tests.support.acl_limits import ALLOWED, example_problem
from tests.support.malis import mali, plan_for


@pytest.mark.parametrize("family", ALLOWED)
def test_every_launch_is_timed_and_every_stand_in_named(quick_device, family):
    problem = example_problem(family, 37, 29, 48, 2, bias=True)
    config = lab.config(family)

    [row] = lab.sweep(problem, config, device=quick_device.platform, samples=3).itertuples()

    assert row.status == "ok", row.reason
    plan = plan_for(config, problem, quick_device.info)
    assert sorted(json.loads(row.launches)) == sorted(item.name for item in plan.launches)
    assert ("mmul" in str(row.emulated)) == ("mmul" in family and not quick_device.info.has_mmul)
    assert plan_for(config, problem).emulated == ()


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ("reshaped_only_rhs(m0=4)", lab.Problem(21, 9, 11, 2, conv_form="im2col(width=7)")),
        ("reshaped(m0=4)", lab.Problem(21, 9, 11, 2, conv_form="pointwise(width=7)")),
        ("native(m0=4,n0=4)", lab.Problem(400, 200, 3, 3, conv_form="im2col(width=20)")),
        ("native(m0=4)", lab.Problem(9, 5, 7, 16, conv_form="winograd(images=3)")),
        *(
            (config, lab.Problem(21, 9, 11, 2, dtype="s8", conv_form="pointwise(width=7)"))
            for config in ("lowp_native(m0=4)", "lowp_reshaped_only_rhs(m0=4)")
        ),
    ],
    ids=str,
)
def test_the_products_of_convolutions_pass_their_check(quick_device, config, problem):
    [row] = lab.sweep(problem, config, device=quick_device.platform, samples=3).itertuples()
    assert (row.status, row.conv_form) == ("ok", str(problem.conv_form)), row.reason


@pytest.mark.parametrize(
    ("config", "dtype", "emulated"),
    [
        ("native", "f16", ("f16",)),
        ("lowp_native(dot8=1)", "u8", ("dot8",)),
        ("lowp_native", "u8", ()),
    ],
)
def test_a_device_without_extensions_gets_stand_ins(config, dtype, emulated):
    bare = mali(extensions=frozenset())
    assert plan_for(config, lab.Problem(8, 8, 8, dtype=dtype), bare).emulated == emulated


@pytest.mark.parametrize("constant", [False, True])
def test_a_constant_operand_is_packed_and_summed_only_once(constant):
    problem = lab.Problem(8, 8, 8, dtype="u8", rhs_constant=constant)
    launches = plan_for("lowp_reshaped_only_rhs", problem).launches
    prepared = [item for item in launches if item.phase == "prepare"]
    assert len(launches) == 4  # two sums, the reshape, and the product with its stage fused
    assert prepared == [item for item in launches if constant and "b" in item.args]
