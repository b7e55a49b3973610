"""lab.ops.gemmlowp, row_sums and col_sums as users call them."""

import numpy as np
import pytest

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.layouts import each_layout
from tests.support.operands import assert_same, operands

A, B = operands(9, 18, 7, 2, np.uint8)
BIAS = np.arange(18, dtype=np.int32) * 1000
OFFSETS = {"a_offset": -128, "b_offset": -120}


@each_layout
def test_any_strides(lay_out):
    dst = lab.ops.gemmlowp(lay_out(A), lay_out(B), bias=lay_out(BIAS), **OFFSETS)
    assert_same(dst, oracle.gemmlowp(A, B, bias=BIAS, **OFFSETS))
    assert_same(lab.ops.row_sums(lay_out(A)), A.sum(axis=2, dtype=np.int32))
    assert_same(lab.ops.col_sums(lay_out(B)), B.sum(axis=1, dtype=np.int32))


def test_matrices_give_a_matrix():
    dst = lab.ops.gemmlowp(A[0], B[0], bias=BIAS.tolist(), **OFFSETS)
    assert_same(dst, oracle.gemmlowp(A[0], B[0], bias=BIAS, **OFFSETS))


@pytest.mark.parametrize("config", ["lowp_native(n0=2)", "lowp_reshaped_only_rhs(n0=2)"])
@pytest.mark.parametrize(
    "keywords", [{"a_offset": 5}, {"b_offset": 5}, {"bias": BIAS}], ids=["a", "b", "bias"]
)
def test_each_term_alone(quick_device, config, keywords):
    dst = lab.ops.gemmlowp(A, B, config, device=quick_device, **keywords)
    assert_same(dst, oracle.gemmlowp(A, B, **keywords))


@pytest.mark.parametrize(
    ("a", "b", "keywords", "message"),
    [
        (A, B[:, :6], {}, "inner dimensions are 7 and 6"),
        (A, B.astype(np.int16), {}, "int16"),
        (A.astype(np.float32), B.astype(np.float32), {}, "uint8 or int8"),
        (A[:1], B, {}, "b has 2 matrices"),
        (A, B, {"a_offset": 0.5}, "a_offset"),
        (A, B, {"b_offset": 2**31}, "b_offset"),
        (A, B, {"bias": BIAS + 0.5}, "bias"),
        (A, B, {"bias": BIAS.astype(np.int64) + 2**31}, "bias"),
        (A, B, {"bias": np.zeros((2, 9, 18), np.int32)}, "bias has shape"),
        (A, B, {"requant": (2**30, 1)}, "Requant"),
        (A, B, {"requant": lab.Requant([2**30] * 5, 1)}, "18"),
        (A, B, {"requant": lab.Requant(2**30, 1, min=-1)}, "do not fit uint8"),
        (A, B, {"config": "native"}, "not qasymm8"),
    ],
)
def test_bad_input_is_named(a, b, keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.ops.gemmlowp(a, b, **keywords)


@pytest.mark.parametrize("name", ["row_sums", "col_sums"])
@pytest.mark.parametrize(
    ("source", "scalar", "message"),
    [(A.astype(np.int32), None, "int32"), (A[:, :0], None, "empty"), (A, 2**31, "scalar")],
)
def test_bad_input_to_a_sum_is_named(name, source, scalar, message):
    with pytest.raises(ValueError, match=message):
        getattr(lab.ops, name)(source, scalar=scalar)
