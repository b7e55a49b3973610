"""A GPU's code forms its addresses as ACL does (kernels/cursors.h), and computes the same."""

import numpy as np
import pytest

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.malis import with_gpu_spellings
from tests.support.operands import assert_same, operands
from tests.support.products import check_product

CONFIGS = [
    "native(m0=3,n0=4,k0=4)",
    "reshaped(m0=4,n0=4,k0=2,v0=3,h0=2,lhs_interleave=1)",
    "reshaped(m0=4,n0=4,k0=4,h0=3,lhs_transpose=1,rhs_image=1)",
    "reshaped_only_rhs(m0=4,n0=4,k0=4,h0=3,rhs_interleave=1)",
    "reshaped_only_rhs(m0=5,n0=2,k0=8,h0=2,rhs_transpose=1)",
    "reshaped_only_rhs(m0=2,n0=4,k0=4,rhs_transpose=1,rhs_image=1)",
]


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize(
    "problem",
    [lab.Problem(12, 24, 32, 2), lab.Problem(7, 13, 19, 2, dtype="f16", bias=True)],
    ids=["whole", "ragged"],
)
def test_products_match_numpy(quick_device, config, problem):
    check_product(lab.config(config), problem, with_gpu_spellings(quick_device))


@pytest.mark.parametrize("config", CONFIGS[:2] + CONFIGS[3:4])
@pytest.mark.parametrize("out3d", [(3, 3, 1), None])
def test_padded_planes_and_a_shared_rhs(quick_device, config, out3d):
    in3d, device = (3, 3, 2), with_gpu_spellings(quick_device)
    a, b = operands(9, 7, 13, batch=5, rhs_batch=2)
    stored, expected = oracle.in_planes(a, in3d, np.nan), oracle.gemm(a, b)

    dst = lab.ops.gemm(stored, b, config, in3d=in3d, out3d=out3d, device=device)

    assert_same(dst, oracle.in_planes(expected, out3d, 0) if out3d else expected)
