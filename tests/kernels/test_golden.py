"""The lab's kernels give what ACL's own gave."""

from dataclasses import replace

import pytest

import mali_gemm_lab as lab
from tests.support.golden import activation_of, config_of, each_case_on_devices, load, requant_of
from tests.support.operands import assert_same
from tests.support.output_stage import output_stage

CASE_COUNTS = {
    "reshape_lhs": 24, "reshape_rhs": 24, "gemm_f32": 46, "matmul": 20,
    "reduction": 18, "gemmlowp": 20, "output_stage": 30, "tiles": 34,
}  # fmt: skip


@pytest.mark.parametrize(("name", "count"), CASE_COUNTS.items())
def test_no_case_is_missing(name, count):
    assert len(load(name)) == count


def given(case, *names):
    return {name: case[name] for name in names if case.get(name) is not None}


@each_case_on_devices("reshape_lhs")
def test_reshape_lhs(device, case):
    layout = given(case, "m0", "k0", "v0", "interleave", "transpose")
    assert_same(lab.ops.reshape_lhs(case["src"], **layout, device=device), case["dst"])


@each_case_on_devices("reshape_rhs")
def test_reshape_rhs(device, case):
    layout = given(case, "n0", "k0", "h0", "interleave", "transpose")
    assert_same(lab.ops.reshape_rhs(case["src"], **layout, device=device), case["dst"])


@each_case_on_devices("gemm_f32")
def test_gemm(device, case):
    activation, expected = activation_of(case), case["dst"].copy()
    if case.get("out3d"):
        expected[:, :, case["out3d"][0] :] = 0  # ACL left its padding rows untouched
    keywords = given(case, "alpha", "beta", "bias", "in3d", "out3d")

    dst = lab.ops.gemm(
        case["a"], case["b"], config_of(case), activation=activation, device=device, **keywords
    )

    assert_same(dst, expected, activation)


@each_case_on_devices("gemmlowp")
def test_gemmlowp(device, case):
    keywords = given(case, "a_offset", "b_offset", "bias")
    dst = lab.ops.gemmlowp(
        case["a"], case["b"], config_of(case), requant=requant_of(case), device=device, **keywords
    )
    assert_same(dst, case["dst"])


@each_case_on_devices("matmul")
def test_matmul(device, case):
    keywords = given(case, "adj_lhs", "adj_rhs", "bias", "a_zero_point", "b_zero_point")
    keywords |= {"activation": activation_of(case), "requant": requant_of(case)}
    dst = lab.ops.matmul(case["a"], case["b"], config_of(case), device=device, **keywords)
    assert_same(dst, case["dst"], keywords["activation"])


@each_case_on_devices("reduction")
def test_reduction(device, case):
    if case["kind"] == "col":
        sums = lab.ops.col_sums(case["src"], scalar=case["scalar"], device=device)
    else:
        dot8 = case["kind"] == "row_dot8"
        sums = lab.ops.row_sums(case["src"], scalar=case["scalar"], dot8=dot8, device=device)
    assert_same(sums, case["dst"])


@each_case_on_devices("output_stage")
def test_output_stage(device, case):
    keywords = given(case, "k", "sum_col", "sum_row", "a_offset", "b_offset", "bias")
    if requant := requant_of(case):
        if case["stage"] == "requant" and requant.min == requant.max:
            # ACL's stand-alone stage, which no GEMM launches, takes equal bounds for none.
            requant = replace(requant, min=None, max=None)
        keywords |= {"requant": requant, "dtype": case["dtype"]}
    assert_same(output_stage(case["mm"], device=device, **keywords), case["dst"])
