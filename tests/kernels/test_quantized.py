"""The 8-bit kernels, bit for bit against Python's integers."""

import random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mali_gemm_lab as lab
from tests.support import golden, oracle
from tests.support.acl_limits import ALLOWED, example_problem, k_multiple, random_config
from tests.support.operands import NUMPY_TYPES, assert_same, operands

SHAPES = st.tuples(st.integers(8, 30), st.integers(4, 50), st.integers(1, 40), st.integers(1, 3))
OFFSETS = st.integers(-255, 255).filter(bool)
INT32 = st.integers(-(2**31), 2**31 - 1)


def drawn_cases():
    rng = random.Random(0)
    for family in (name for name in ALLOWED if name.startswith("lowp")):
        for signed, stage in ((False, "per_tensor"), (True, "per_channel"), (True, "offsets")):
            problem = example_problem(family, 64, 64, 64, second_type=signed)
            dot8 = {"dot8": stage != "offsets"} if "mmul" not in family else {}
            config = random_config(rng, family, problem, **dot8)
            yield pytest.param(config, NUMPY_TYPES[problem.dtype], stage, id=f"{stage}-{config}")


def test_the_oracle_agrees_with_acl():
    assert oracle.requantise([1, -1, 2, -2], lab.Requant(2**30, 1), np.int8).tolist() == [
        1,
        0,
        1,
        -1,
    ]
    for case in golden.load("gemmlowp"):
        stage = case.get("a_offset", 0), case.get("b_offset", 0), case.get("bias")
        dst = oracle.gemmlowp(case["a"], case["b"], *stage, golden.requant_of(case))
        assert_same(dst, case["dst"])


@pytest.mark.parametrize(("config", "dtype", "stage"), list(drawn_cases()))
@settings(max_examples=12)
@given(shape=SHAPES, a_offset=OFFSETS, b_offset=OFFSETS, margin=st.integers(0, 100))
def test_any_shape_and_stage(quick_device, config, dtype, stage, shape, a_offset, b_offset, margin):
    m, n, k, batch = shape
    a, b = operands(m, n, k * k_multiple(config.family), batch, dtype)
    rng = np.random.default_rng(shape)
    keywords = {"a_offset": a_offset, "b_offset": b_offset}
    keywords["bias"] = rng.integers(-9999, 9999, n, np.int32)
    if stage != "offsets":
        # Scaled to the sums, so that the clamp hides few of them.
        shift = int(np.abs(oracle.gemmlowp(a, b, **keywords)).max()).bit_length() - 7
        count, limits = n if stage == "per_channel" else 1, np.iinfo(dtype)
        keywords["requant"] = lab.Requant(
            rng.integers(2**30, 2**31, count),
            shift + rng.integers(-1, 2, count),
            offset=limits.min + 120,
            min=limits.min + margin,
            max=limits.max - margin // 2,
        )

    dst = lab.ops.gemmlowp(a, b, config, device=quick_device, **keywords)

    assert_same(dst, oracle.gemmlowp(a, b, **keywords))


@settings(max_examples=150)
@given(x=INT32, multiplier=INT32, shift=st.integers(-31, 31), offset=st.integers(-128, 127))
@example(x=-(2**31), multiplier=-(2**31), shift=25, offset=0)
@example(x=2**31 - 1, multiplier=2**31 - 1, shift=31, offset=0)
@example(x=-(2**31), multiplier=2**31 - 1, shift=31, offset=0)
@example(x=2**31 - 1, multiplier=2**31 - 1, shift=0, offset=100)
@example(x=0, multiplier=2**30, shift=1, offset=0)
def test_requantisation_over_the_whole_int32_range(device, x, multiplier, shift, offset):
    # With zero operands the bias is the sum.
    sums = np.clip(np.r_[x + np.arange(-8, 8), x >> np.arange(32)], -(2**31), 2**31 - 1)
    a, b = np.zeros((1, 1), np.int8), np.zeros((1, len(sums)), np.int8)
    requant = lab.Requant(multiplier, shift, offset)
    config = "lowp_reshaped_only_rhs(n0=4)"

    dst = lab.ops.gemmlowp(a, b, config, bias=sums.astype(np.int32), requant=requant, device=device)

    assert_same(dst[0], oracle.requantise(sums, requant, np.int8))


@pytest.mark.parametrize(("dtype", "extreme"), [(np.uint8, 255), (np.int8, -128)])
def test_the_largest_products_do_not_overflow_a_narrower_type(device, dtype, extreme):
    a, b = np.full((1, 30000), extreme, dtype), np.full((30000, 2), extreme, dtype)
    dst = lab.ops.gemmlowp(a, b, "lowp_native(n0=2,k0=16,dot8=1)", device=device)
    assert_same(dst, np.full((1, 2), 30000 * extreme**2, np.int32))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@settings(max_examples=30)
@given(shape=st.tuples(st.integers(1, 9), st.integers(16, 70), st.integers(1, 140)), scalar=INT32)
def test_sums_of_any_shape_wrap_with_their_scalar(quick_device, dtype, shape, scalar):
    a, b = operands(*shape, 2, dtype)
    for dot8 in (False, True):
        rows = lab.ops.row_sums(a, scalar=scalar, dot8=dot8, device=quick_device)
        assert_same(rows, (a.sum(axis=2, dtype=np.int64) * scalar).astype(np.int32))
    columns = lab.ops.col_sums(b, scalar=scalar, device=quick_device)
    assert_same(columns, (b.sum(axis=1, dtype=np.int64) * scalar).astype(np.int32))
