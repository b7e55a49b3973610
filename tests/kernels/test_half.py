"""Where each f16 mode rounds to half, on a device with real half arithmetic."""

import numpy as np
import pytest

import mali_gemm_lab as lab
from tests.support.acl_limits import example_problem
from tests.support.products import check_product

NATIVE_V1 = "native_v1(kernel=gemm_mm_floating_point"
RESHAPED_V1 = "reshaped_v1(kernel=gemm_mm_interleaved_transposed_f16"
ACC32 = {"products", "sums", "alpha", "bias"}
# The stages that each mode keeps in float.
MODES = {
    "native(m0=1,n0=2,k0=4)": set(),
    "reshaped_only_rhs(rhs_transpose=1)": set(),
    "reshaped()": set(),
    "reshaped(mixed_precision=1)": {"sums", "bias", "activation"},
    "reshaped(mixed_precision=1,lhs_transpose=1)": {"products", "sums", "bias", "activation"},
    f"{NATIVE_V1})": set(),
    f"{NATIVE_V1}_f16_bifrost)": set(),
    f"{NATIVE_V1}_f16_bifrost_acc32)": ACC32,
    f"{RESHAPED_V1})": set(),
    f"{RESHAPED_V1}_bifrost)": set(),
    f"{RESHAPED_V1}_acc32)": ACC32,
    "reshaped_only_rhs_mmul()": {"products", "sums"},
    "reshaped_only_rhs_mmul_f16()": set(),
}
# Half has 11 bits, so 2048 + 1 is 2048. Each probe gives the first answer if its stage is in
# float, and the second if in half.
ODD = 1 + 2**-6
PROBES = {
    "products": ({"row": [ODD, -1 - 2**-5], "column": [ODD, 1]}, 2**-11, 0),
    "sums": ({"row": [2048] + [1] * 14}, 4124, 4096),
    "alpha": ({"row": [1024], "alpha": 2 + 2**-11, "bias": -2048}, 0.5, 0),
    "bias": ({"row": [2048, 1], "bias": -4096}, 2, 0),
    "activation": ({"row": [2048, 1], "shift": -4096}, 2, 0),
}


def vectors(row, column=()):
    a, b = np.zeros((1, 16), np.float16), np.ones((16, 1), np.float16)
    a[0, : len(row)], b[: len(column), 0] = row, column
    return a, b


def probe(config, device, row, column=(), alpha=2, bias=0, shift=0):
    """Every probe has the same form of epilogue, so that they share one build."""
    epilogue = {"alpha": alpha, "bias": [bias], "activation": lab.Activation("linear", 1, shift)}
    return lab.ops.gemm(*vectors(row, column), config, device=device, **epilogue).item()


@pytest.mark.parametrize(("config", "in_float"), MODES.items(), ids=list(MODES))
def test_each_mode_rounds_where_acls_does(intel, config, in_float):
    found = {stage: probe(config, intel, **case) for stage, (case, _, _) in PROBES.items()}
    assert found == {
        stage: wide if stage in in_float else narrow for stage, (_, wide, narrow) in PROBES.items()
    }


@pytest.mark.parametrize(("family", "total"), [("matmul_native", 2048), ("matmul_mmul", 2062)])
def test_matmul_sums_in_float_only_with_mmul(intel, family, total):
    assert lab.ops.matmul(*vectors([2048] + [1] * 14), family, device=intel).item() == total


@pytest.mark.parametrize(
    "config",
    [
        "native(m0=3,n0=3,k0=1)",
        "reshaped(m0=3,n0=8,k0=2,v0=2,lhs_transpose=1,mixed_precision=1)",
        "reshaped_only_rhs(m0=2,n0=2,k0=16,h0=3,rhs_transpose=1,rhs_image=1)",
        "reshaped_only_rhs_mmul(m0=2,n0=4,rhs_image=1)",
        "reshaped_only_rhs_mmul_f16(m0=3,n0=8,rhs_image=1)",
        f"{NATIVE_V1}_f16_bifrost_acc32,m0=4)",
        f"{RESHAPED_V1}_bifrost,h0=4)",
        "matmul_native(m0=2,n0=4,k0=3,rhs_image=1)",
        "matmul_mmul(m0=2,n0=3)",
    ],
)
def test_the_stand_in_runs_every_float_family(pocl, config):
    family = lab.config(config).family
    problem = example_problem(family, 13, 20, 28, 2, second_type=True, bias=True)
    check_product(config, problem, pocl)
