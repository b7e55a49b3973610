"""lab.ops.reshape_lhs and reshape_rhs as users call them."""

import numpy as np
import pytest

import mali_gemm_lab as lab
from tests.support import oracle
from tests.support.layouts import each_layout
from tests.support.operands import assert_same

SOURCE = np.arange(1, 127, dtype=np.int16).reshape(2, 7, 9)
PACKED_LHS = oracle.packed(SOURCE, 4, 4, 1, interleave=False, k_contiguous=True)
PACKED_RHS = oracle.packed(SOURCE.swapaxes(1, 2), 4, 4, 1, interleave=False, k_contiguous=False)


@each_layout
def test_any_strides(lay_out):
    assert_same(lab.ops.reshape_lhs(lay_out(SOURCE)), PACKED_LHS)
    assert_same(lab.ops.reshape_rhs(lay_out(SOURCE)), PACKED_RHS)


def test_a_matrix_gives_a_matrix():
    assert_same(lab.ops.reshape_lhs(SOURCE[1]), PACKED_LHS[1])
    assert_same(lab.ops.reshape_rhs(SOURCE[1]), PACKED_RHS[1])


def test_every_bit_pattern_survives_nan_included():
    bits = np.arange(2**16, dtype=np.uint16).reshape(1, 256, 256)
    packed = lab.ops.reshape_lhs(bits.view(np.float16)).view(np.uint16)
    assert_same(packed, oracle.packed(bits, 4, 4, 1, interleave=False, k_contiguous=True))


@pytest.mark.parametrize(
    ("name", "source", "keywords", "message"),
    [
        ("reshape_lhs", SOURCE, {"m0": 1}, "m0=1"),
        ("reshape_lhs", SOURCE, {"m0": 5, "transpose": True}, "m0=5"),
        ("reshape_lhs", SOURCE, {"k0": 5, "v0": 0}, "k0=5.*v0=0"),
        ("reshape_lhs", SOURCE, {"m0": 2.5}, "m0"),
        ("reshape_lhs", SOURCE.astype(float), {}, "1, 2 or 4 bytes"),
        ("reshape_lhs", SOURCE[0, 0], {}, "2 or 3 axes"),
        ("reshape_rhs", SOURCE, {"n0": 32}, "n0=32"),
        ("reshape_rhs", SOURCE, {"k0": 1, "transpose": True}, "k0=1"),
        ("reshape_rhs", SOURCE[:, :0], {}, "empty"),
        ("reshape_rhs", np.ones((4096, 1), np.float32), {"h0": 2**20}, "MiB"),
    ],
)
def test_bad_input_is_named(name, source, keywords, message):
    with pytest.raises(ValueError, match=message):
        getattr(lab.ops, name)(source, **keywords)
