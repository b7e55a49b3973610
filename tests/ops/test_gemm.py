"""lab.ops.gemm as users call it."""

import numpy as np
import pytest

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.layouts import each_layout
from tests.support.operands import assert_same, operands

A, B = operands(12, 10, 7, 2)


@each_layout
def test_any_strides(lay_out):
    bias = oracle.gemm(A, B)
    dst = lab.ops.gemm(lay_out(A), lay_out(B), bias=lay_out(bias))
    assert_same(dst, 2 * bias)
    assert dst.flags.c_contiguous


def test_a_broadcast_view_is_an_operand():
    a = np.broadcast_to(A[0, 0], A.shape)
    assert_same(lab.ops.gemm(a, B), a @ B)


def test_matrices_give_a_matrix():
    assert_same(lab.ops.gemm(A[0], B[0]), A[0] @ B[0])


def test_one_matrix_serves_every_batch():
    assert_same(lab.ops.gemm(A, B[0]), A @ B[0])


def test_text_will_do_for_the_config_and_the_activation():
    dst = lab.ops.gemm(A, B, "native(m0=2,n0=2)", activation="brelu(a=3)")
    assert_same(dst, np.clip(A @ B, 0, 3))


@pytest.mark.parametrize(
    ("a", "b", "keywords", "message"),
    [
        (A, B[:, :6], {}, "inner dimensions are 7 and 6"),
        (A[0, 0], B, {}, r"a has shape \(7,\)"),
        (A, B[None], {}, "b has shape"),
        (A[:, :0], B, {}, "a is empty"),
        (A[:1], B, {}, "b has 2 matrices"),
        (A.astype(float), B.astype(float), {}, "float64.*astype"),
        (A, B.astype(np.float16), {}, "b is float16"),
        (A, B, {"bias": np.ones(9)}, r"bias has shape \(9,\)"),
        (A, B, {"bias": np.ones(10, complex)}, "bias is complex"),
        (A, B, {"alpha": "much"}, "alpha"),
        (A, B, {"activation": "rellu"}, "did you mean relu"),
        (A, B, {"activation": "swish"}, "swish"),
        (A, B, {"in3d": (3, 4)}, "three numbers"),
        (A, B, {"in3d": (3, 4, 1)}, r"must be \[Z, 4, 4, K\]"),
        (A, B, {"out3d": (5, 2, 0)}, "must be M=12"),
        (A, B, {"out3d": (6, 2, -1)}, "pad"),
        (A, B, {"out3d": (6, 2, 0), "bias": A @ B}, "bias has shape"),
        (A, B, {"config": "naive"}, "did you mean native"),
        (A, B, {"config": "lowp_native"}, "not f32"),
        (A, B, {"config": "matmul_native"}, "op=matmul"),
        (A, B, {"config": lab.space("native", m0=[1, 2])}, "give one"),
    ],
)
def test_bad_input_is_named(a, b, keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.ops.gemm(a, b, **keywords)


def test_a_refused_config_gives_every_reason():
    with pytest.raises(lab.ConfigRefused) as refusal:
        lab.ops.gemm(A, B, lab.config("native", m0=9, n0=5, k0=0))
    assert [reason[:4] for reason in refusal.value.reasons] == ["m0=9", "n0=5", "k0=0"]


def test_an_unknown_device_is_named():
    with pytest.raises(lab.NoDevice, match="abacus"):
        lab.ops.gemm(A, B, device="abacus")
