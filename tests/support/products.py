"""Run any problem with any config through lab.ops, and compare the result with NumPy's."""

import math

import numpy as np

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.operands import NUMPY_TYPES, assert_same, operand, operands


def quantisation(dtype, k):
    """Zero points of A and B, and a scale that keeps most results off the clamp."""
    middle = 128 if dtype == np.uint8 else 0
    shift = round(math.log2(74**2 * math.sqrt(k) / 40))
    return middle + 3, middle - 2, lab.Requant(1_700_000_001, shift, middle - 7)


def check_product(config, problem, device):
    dtype, rng = NUMPY_TYPES[problem.dtype], np.random.default_rng(0)
    a, b = operands(problem.m, problem.n, problem.k, problem.batch, dtype)
    keywords = {"bias": None}
    if problem.quantized:
        a_zero, b_zero, keywords["requant"] = quantisation(dtype, problem.k)
        if problem.bias:
            keywords["bias"] = rng.integers(-9999, 9999, problem.n, np.int32)
        expected = oracle.gemmlowp(a, b, -a_zero, -b_zero, **keywords)
        if problem.op == "matmul":
            keywords |= {"a_zero_point": a_zero, "b_zero_point": b_zero}
        else:
            keywords |= {"a_offset": -a_zero, "b_offset": -b_zero}
    else:
        keywords["activation"] = problem.activation
        if problem.bias:
            keywords["bias"] = operand(rng, problem.n, dtype)
        expected = oracle.gemm(a, b, **keywords)

    run = lab.ops.gemmlowp if problem.quantized else lab.ops.gemm
    if problem.op == "matmul":
        run = lab.ops.matmul
        a, b = (
            a.swapaxes(1, 2) if problem.adj_lhs else a,
            b.swapaxes(1, 2) if problem.adj_rhs else b,
        )
        keywords |= {"adj_lhs": problem.adj_lhs, "adj_rhs": problem.adj_rhs}
    assert_same(run(a, b, config, device=device, **keywords), expected, problem.activation)
