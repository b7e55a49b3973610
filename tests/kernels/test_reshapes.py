"""The two reshapes against the layout's definition, on any shape."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.operands import assert_same

SHAPES = st.tuples(st.integers(1, 3), st.integers(1, 70), st.integers(1, 70))
LAYOUT = ("width", "k0", "strips", "interleave", "transpose", "dtype")


def numbered(shape, dtype):
    return (np.arange(np.prod(shape)).reshape(shape) % 127 + 1).astype(dtype)


@pytest.mark.parametrize(
    ("interleave", "transpose", "start"),
    [
        (False, False, [1, 2, 6, 7, 11, 12, 16, 17]),
        (True, False, [1, 2, 11, 12, 6, 7, 16, 17]),
        (False, True, [1, 6, 2, 7, 11, 16, 12, 17]),
        (True, True, [1, 6, 11, 16, 2, 7, 12, 17]),
    ],
)
def test_the_oracle_packs_the_worked_example(interleave, transpose, start):
    packed = oracle.packed(numbered((1, 5, 5), int), 2, 2, 2, interleave, not transpose)
    assert packed[0, 0, :8].tolist() == start


@pytest.mark.parametrize(
    LAYOUT,
    [
        (7, 3, 3, False, False, np.int8),
        (5, 16, 2, True, False, np.float16),
        (3, 1, 5, False, True, np.int32),
        (8, 8, 4, True, True, np.uint8),
    ],
)
@settings(max_examples=25)
@given(shape=SHAPES)
def test_lhs_layout(quick_device, width, k0, strips, interleave, transpose, dtype, shape):
    a = numbered(shape, dtype)
    packed = lab.ops.reshape_lhs(a, width, k0, strips, interleave, transpose, device=quick_device)
    assert_same(packed, oracle.packed(a, width, k0, strips, interleave, not transpose))


@pytest.mark.parametrize(
    LAYOUT[:2] + LAYOUT[3:],
    [
        (3, 1, False, False, np.uint16),
        (16, 3, True, False, np.int8),
        (1, 16, False, True, np.float32),
        (8, 3, True, True, np.float16),
    ],
)
@settings(max_examples=25)
@given(shape=SHAPES, h0=st.integers(1, 9))
def test_rhs_layout(quick_device, width, k0, interleave, transpose, dtype, shape, h0):
    b = numbered(shape, dtype)
    packed = lab.ops.reshape_rhs(b, width, k0, h0, interleave, transpose, device=quick_device)
    assert_same(packed, oracle.packed(b.swapaxes(1, 2), width, k0, h0, interleave, transpose))
