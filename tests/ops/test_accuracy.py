import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.ops.accuracy import operands, product_errors
from tests.analysis.made_up import row


@pytest.mark.parametrize(("dtype", "bits"), [("f32", 24), ("f16", 11)])
def test_a_float_error_is_near_the_types_rounding(dtype, bits):
    found = product_errors(
        lab.Problem(32, 32, 16, dtype=dtype), "native(n0=4,k0=4)", "normal", None
    )
    assert 2**-bits / 4 < found.input_error < found.error < 4 * 2**-bits


@pytest.mark.parametrize(("dtype", "data"), [("u8", "normal"), ("s8", "heavy tails")])
def test_the_8_bit_error_is_that_of_three_uniform_roundings(dtype, data):
    problem = lab.Problem(64, 64, 32, dtype=dtype)
    a, b = operands(problem, data)
    noise = [np.ptp(x) / 255 / np.sqrt(12) / x.std() for x in (a, b, a @ b)]

    found = product_errors(problem, "lowp_native(m0=4,n0=4,k0=16,dot8=0)", data, None)

    assert found.input_error == pytest.approx(np.linalg.norm(noise[:2]), rel=0.1)
    assert found.error == pytest.approx(np.linalg.norm(noise), rel=0.1)


def test_the_4_bit_error_is_that_of_rounding_each_block():
    problem = lab.Problem(64, 64, 128, dtype="q4")
    b = operands(problem, "normal")[1]
    steps = np.ptp(b.reshape(4, 32, 64), axis=1) / 15
    found = product_errors(problem, None, "normal", None)
    assert found.error == pytest.approx(np.sqrt(np.mean(steps**2) / 12) / b.std(), rel=0.1)
    assert found.error == pytest.approx(found.input_error, rel=1e-4)


def test_errors_are_not_put_on_another_devices_rows():
    with pytest.raises(ValueError, match="rows are from Toy CPU"):
        lab.ops.with_errors([row("native(n0=4)", 1, acl_choice=True)])
