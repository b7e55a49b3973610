import numpy as np
import pytest

import mali_gemm_lab as lab

RNG = np.random.default_rng(0)
A, B = RNG.integers(0, 256, (5, 19), np.uint8), RNG.integers(-128, 128, (19, 3), np.int8)


def test_per_channel_int8_weights_multiply_uint8_inputs():
    shifts = np.array([8, 9, 10])
    requant = lab.Requant(2**30, shifts, offset=128)
    halved = ((A.astype(int) - 120) @ B.astype(int) + 1) >> 1
    scaled = np.sign(halved) * ((abs(halved) + 2 ** (shifts - 1)) >> shifts)

    result = lab.ops.gemmlowp(A, B, "lowp_native", a_offset=-120, requant=requant)

    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result, np.clip(scaled + 128, 0, 255))


@pytest.mark.parametrize("multiply", [lab.ops.gemmlowp, lab.ops.matmul])
def test_other_mixed_signs_get_a_remedy_that_keeps_the_values(multiply):
    with pytest.raises(ValueError, match="adding 128"):
        multiply(A, B)


def test_zero_points_in_an_array_are_refused_for_floats():
    with pytest.raises(ValueError, match="for 8-bit types"):
        lab.ops.matmul(A.astype("f4"), B.astype("f4"), a_zero_point=np.ones(2))
