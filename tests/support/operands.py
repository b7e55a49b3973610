"""Random operands whose products are exact, so that no tolerance can hide a bad index."""

import numpy as np

from tests.support.oracle import INEXACT_ACTIVATIONS

NUMPY_TYPES = {"f32": np.float32, "f16": np.float16, "qasymm8": np.uint8, "qasymm8_signed": np.int8}


def operand(rng, shape, dtype):
    """Any byte; or floats from ±1 and ±2, whose sums stay exact in half for K up to 512."""
    if np.issubdtype(dtype, np.integer):
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return rng.choice(np.array([-2, -1, 1, 2], dtype), shape)


def operands(m, n, k, batch=1, dtype=np.float32, rhs_batch=None):
    rng = np.random.default_rng((m, n, k, batch))
    return operand(rng, (batch, m, k), dtype), operand(rng, (rhs_batch or batch, k, n), dtype)


def assert_same(got, expected, activation=None):
    """Equal in type, shape and value. Only a transcendental activation gets a tolerance."""
    if activation is None or activation.name not in INEXACT_ACTIVATIONS:
        np.testing.assert_array_equal(got, expected, strict=True)
        return
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    rtol, atol = (4e-3, 2e-3) if got.dtype == np.float16 else (1e-5, 1e-6)
    np.testing.assert_allclose(got, expected, rtol=rtol, atol=atol)
