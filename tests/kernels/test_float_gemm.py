"""The float GEMM families against NumPy, over shapes, configs and epilogues.

A build costs a thousand launches. So each test draws one config and the form of one epilogue,
which are build options, and lets Hypothesis vary what is an argument.
"""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.acl_limits import NATIVE_V1, RESHAPED_V1, k_multiple, random_config
from tests.support.operands import NUMPY_TYPES, assert_same, operand, operands

TEXTURED_FORMS = [
    (family, {"rhs_transpose": transpose, "rhs_image": image})
    for family in ("reshaped", "reshaped_only_rhs")
    for transpose in (False, True)
    for image in (False, True)
]
FORMS = [
    *((family, dtype, form) for family, form in TEXTURED_FORMS for dtype in ("f32", "f16")),
    *(("native", dtype, {}) for dtype in ("f32", "f16")),
    *(("reshaped", "f16", {"mixed_precision": True, "lhs_transpose": t}) for t in (False, True)),
    *(
        ("reshaped_only_rhs_mmul", dtype, {"rhs_image": image})
        for dtype in ("f32", "f16")
        for image in (False, True)
    ),
    *(("native_v1", "f16" if "f16" in name else "f32", {"kernel": name}) for name in NATIVE_V1),
    ("native_v1", "f16", {"kernel": NATIVE_V1[0]}),
    *(("reshaped_v1", "f16" if "f16" in name else "f32", {"kernel": name}) for name in RESHAPED_V1),
    ("reshaped_v1", "f16", {"kernel": RESHAPED_V1[-1], "v0": 1}),
]
FACTORS = st.sampled_from([-1.5, -0.25, 0.5, 2.0])
SHAPES = st.tuples(st.integers(9, 50), st.integers(1, 70), st.integers(1, 40), st.integers(1, 3))


def drawn_cases():
    """Every form with random blocks; each type meets every activation."""
    rng = random.Random(0)
    names = {dtype: itertools.cycle(oracle.ACTIVATIONS) for dtype in ("f32", "f16")}
    for family, dtype, form in FORMS:
        config = random_config(rng, family, lab.Problem(64, 64, 64, dtype=dtype), **form)
        bias_form, name = rng.choice(["row", "full", None]), next(names[dtype])
        yield pytest.param(
            config, NUMPY_TYPES[dtype], bias_form, name, id=f"{dtype}-{config}-{name}"
        )


@pytest.mark.parametrize(("config", "dtype", "bias_form", "name"), list(drawn_cases()))
@settings(max_examples=15)
@given(shape=SHAPES, alpha=FACTORS, beta=FACTORS, constant=FACTORS)
def test_any_shape_and_epilogue(
    quick_device, config, dtype, bias_form, name, shape, alpha, beta, constant
):
    m, n, k, batch = shape
    a, b = operands(m, n, k * k_multiple(config.family), batch, dtype)
    bias_shape = {"row": (n,), "full": (batch, m, n)}.get(bias_form)
    bias = operand(np.random.default_rng(0), bias_shape, dtype) if bias_form else None
    activation = lab.Activation(name, constant + 3, constant)
    epilogue = {"alpha": alpha, "beta": beta, "bias": bias, "activation": activation}

    dst = lab.ops.gemm(a, b, config, device=quick_device, **epilogue)

    assert_same(dst, oracle.gemm(a, b, **epilogue), activation)


@pytest.mark.parametrize(
    "config",
    [
        "native(m0=8,n0=16,k0=4)",
        "reshaped(m0=3,n0=3,k0=16)",
        "reshaped_only_rhs(m0=8,n0=16,k0=4)",
        "native_v1(m0=4)",
        "reshaped_v1(v0=2,h0=4)",
    ],
)
def test_a_single_element(quick_device, config):
    dst = lab.ops.gemm(np.float32([[3]]), np.float32([[-5]]), config, device=quick_device)
    assert_same(dst, np.float32([[-15]]))


@pytest.mark.parametrize("lws", ["0x0x0", "3x5x1", "2x2x2", "1x1x4", "64x1x1", "128x128x128"])
def test_any_local_size_gives_the_same_result(device, lws):
    a, b = operands(29, 45, 7, 3)
    dst = lab.ops.gemm(a, b, lab.config("native", m0=2, n0=4, k0=2, lws=lws), device=device)
    assert_same(dst, oracle.gemm(a, b))


def test_factors_within_1e_5_of_one_are_skipped_as_in_acl(quick_device):
    a, b = operands(5, 6, 7)
    bias, near_one = np.arange(6, dtype=np.float32), 1 + 8e-6
    dst = lab.ops.gemm(
        a, b, "native", alpha=near_one, beta=near_one, bias=bias, device=quick_device
    )
    assert_same(dst, a @ b + bias)


def test_a_negligible_beta_drops_the_bias_as_in_acl(quick_device):
    a, b = operands(5, 6, 7)
    dst = lab.ops.gemm(a, b, "native", beta=8e-6, bias=np.full(6, np.nan), device=quick_device)
    assert_same(dst, a @ b)


@pytest.mark.parametrize("transpose", [False, True])
def test_an_infinity_stays_in_its_own_row_and_column(quick_device, transpose):
    # A K tail that multiplied stray elements by zero would spread it as NaN.
    a, b = map(np.abs, operands(9, 7, 6))
    a[0, 4, 0] = a[0, 2, 5] = b[0, 5, 3] = np.inf
    config = lab.config("reshaped_only_rhs", m0=4, n0=4, k0=4, rhs_transpose=transpose, rhs_image=1)
    expected = (a[..., None] * b[:, None]).sum(axis=2)
    assert_same(lab.ops.gemm(a, b, config, device=quick_device), expected)
