"""The float GEMM families against NumPy, over shapes, configs and epilogues.

A build costs a thousand launches. So each test draws one config and the form of one epilogue,
which are build options, and lets Hypothesis vary what is an argument.
"""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.acl_limits import k_multiple, random_config
from tests.support.operands import assert_same, operand, operands

NUMPY_TYPES = {"f32": np.float32, "f16": np.float16}
FORMS = [
    ("native", {}),
    *(
        (family, {"rhs_transpose": transpose, "rhs_image": image})
        for family in ("reshaped", "reshaped_only_rhs")
        for transpose in (False, True)
        for image in (False, True)
    ),
]
FACTORS = st.sampled_from([-1.5, -0.25, 0.5, 2.0])
SHAPES = st.tuples(st.integers(9, 50), st.integers(1, 70), st.integers(1, 40), st.integers(1, 3))


def drawn_cases(purpose, dtypes):
    rng = random.Random(purpose)
    for index, (family, form) in enumerate(FORMS):
        for dtype in dtypes(index):
            config = random_config(rng, family, lab.Problem(64, 64, 64, dtype=dtype), **form)
            yield config, dtype


def epilogue_cases():
    names = list(oracle.ACTIVATIONS)
    for index, (config, dtype) in enumerate(drawn_cases("epilogues", lambda _: ["f32"])):
        bias, name = ("row", "full", None)[index % 3], names[index % len(names)]
        yield pytest.param(config, NUMPY_TYPES[dtype], bias, name, id=f"{dtype}-{config}-{name}")


@pytest.mark.parametrize(("config", "dtype", "bias_form", "name"), list(epilogue_cases()))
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


@pytest.mark.parametrize("family", ["native", "reshaped", "reshaped_only_rhs"])
def test_a_single_element(quick_device, family):
    config = lab.config(family, m0=8, n0=16, k0=16)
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
