"""The lab's kernels give what ACL's own gave."""

import pytest

import mali_gemm_lab as lab
from tests.support.golden import activation_of, config_of, each_case, load
from tests.support.operands import assert_same

CASE_COUNTS = {
    "reshape_lhs": 24, "reshape_rhs": 24, "gemm_f32": 46, "matmul": 20,
    "reduction": 18, "gemmlowp": 20, "output_stage": 30, "tiles": 34,
}  # fmt: skip


@pytest.mark.parametrize(("name", "count"), CASE_COUNTS.items())
def test_no_case_is_missing(name, count):
    assert len(load(name)) == count


def given(case, *names):
    return {name: case[name] for name in names if case.get(name) is not None}


@each_case("reshape_lhs")
def test_reshape_lhs(device, case):
    layout = given(case, "m0", "k0", "v0", "interleave", "transpose")
    assert_same(lab.ops.reshape_lhs(case["src"], **layout, device=device), case["dst"])


@each_case("reshape_rhs")
def test_reshape_rhs(device, case):
    layout = given(case, "n0", "k0", "h0", "interleave", "transpose")
    assert_same(lab.ops.reshape_rhs(case["src"], **layout, device=device), case["dst"])


@each_case("gemm_f32")
def test_gemm(device, case):
    activation, expected = activation_of(case), case["dst"].copy()
    if case.get("out3d"):
        expected[:, :, case["out3d"][0] :] = 0  # ACL left its padding rows untouched
    keywords = given(case, "alpha", "beta", "bias", "in3d", "out3d")

    dst = lab.ops.gemm(
        case["a"], case["b"], config_of(case), activation=activation, device=device, **keywords
    )

    assert_same(dst, expected, activation)
