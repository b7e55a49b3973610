"""lab.ops.matmul as users call it, with ACL's validation of shapes."""

import numpy as np
import pytest

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.layouts import each_layout
from tests.support.operands import assert_same, operands

A, B = operands(9, 18, 7, 6)
A8, B8 = operands(9, 18, 7, 6, np.int8)
REQUANT = lab.Requant(2**30, 8, offset=-10)


@each_layout
def test_any_strides(lay_out):
    assert_same(lab.ops.matmul(lay_out(A), lay_out(B)), A @ B)


@pytest.mark.parametrize("batches", [(6,), (2, 3), (3, 1, 2), (1, 2, 1, 3)])
def test_any_number_of_batch_axes(batches):
    a, b = A.reshape(*batches, 9, 7), B.reshape(*batches, 7, 18)
    assert_same(lab.ops.matmul(a, b), a @ b)


def test_matrices_give_a_matrix():
    assert_same(lab.ops.matmul(A[0].T, B[0].T, adj_lhs=True, adj_rhs=True), A[0] @ B[0])


@pytest.mark.parametrize(
    ("activation", "low", "high"),
    [("relu", -10, 127), ("brelu(a=30)", -10, 30), ("lu_brelu(a=30,b=-40)", -40, 30)],
)
def test_a_quantized_activation_clamps_after_requantisation(activation, low, high):
    dst = lab.ops.matmul(A8, B8, activation=activation, a_zero_point=3, requant=REQUANT)
    assert_same(dst, oracle.gemmlowp(A8, B8, a_offset=-3, requant=REQUANT).clip(low, high))


@pytest.mark.parametrize(
    ("a", "b", "keywords", "message"),
    [
        (A, B[:, :6], {}, "inner dimensions are 7 and 6"),
        (A, B, {"adj_lhs": True}, "inner dimensions are 9 and 7"),
        (A, B, {"adj_rhs": True}, "inner dimensions are 7 and 18"),
        (A[:, :0], B, {}, "a is empty"),
        (A, B[:, :, :0], {}, "b is empty"),
        (A[0, 0], B[0], {}, "axes"),
        (A, B[0], {}, "batch"),
        (A, B[:1], {}, "batch"),
        (A.reshape(2, 3, 9, 7), B.reshape(3, 2, 7, 18), {}, "batch"),
        (A.reshape(2, 3, 9, 7), B, {}, "batch"),
        (A, B8, {}, "astype"),
        (A, B, {"bias": A @ B}, "bias has shape"),
        (A, B, {"a_zero_point": 1}, "8-bit"),
        (A, B, {"requant": REQUANT}, "8-bit"),
        (A, B, {"config": "native"}, "op=gemm"),
        (A, B, {"config": "matmul_mmul"}, "multiple of 4"),
        (A8[..., :4], B8[:, :4], {"config": "matmul_lowp_mmul", "requant": REQUANT}, "of 16"),
        (A8, B8, {"activation": "tanh", "requant": REQUANT}, "tanh"),
    ],
)
def test_bad_input_is_named(a, b, keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.ops.matmul(a, b, **keywords)
