"""3-D reinterpretation, batch broadcast and the MMUL launch window."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mali_gemm_lab as lab
from mali_gemm_lab.core.job import Job
from tests.support import oracle
from tests.support.acl_limits import k_multiple
from tests.support.malis import NEWEST
from tests.support.operands import assert_same, operands

FLOAT_CONFIGS = [
    "native(m0=3,n0=4,k0=3)",
    "reshaped(m0=4,n0=3,k0=2,v0=3,h0=2,lhs_interleave=1)",
    "reshaped_only_rhs(m0=4,n0=4,k0=4,h0=2,rhs_image=1)",
    "reshaped_only_rhs_mmul(m0=3,n0=2)",
    "native_v1(m0=4)",
    "reshaped_v1(v0=2,h0=4)",
]
SIDES, PADS, WIDTHS = st.integers(2, 6), st.integers(1, 3), st.integers(1, 20)


@pytest.mark.parametrize("config", FLOAT_CONFIGS)
@settings(max_examples=15)
@given(height=SIDES, depth=SIDES, pads=st.tuples(PADS, PADS), n=WIDTHS, k=WIDTHS)
def test_padded_planes_on_both_sides_with_a_shared_rhs(
    quick_device, config, height, depth, pads, n, k
):
    in3d, out3d = (height, depth, pads[0]), (height, depth, pads[1])
    a, b = operands(height * depth, n, k * k_multiple(config), batch=5, rhs_batch=2)
    bias = np.arange(n, dtype=np.float32)
    stored = oracle.in_planes(a, in3d, np.nan)

    dst = lab.ops.gemm(stored, b, config, bias=bias, in3d=in3d, out3d=out3d, device=quick_device)

    assert_same(dst, oracle.in_planes(oracle.gemm(a, b, bias=bias), out3d, 0))


def test_planes_without_padding_are_a_plain_view(quick_device):
    a, b = operands(12, 7, 8, 2)
    planes = {"in3d": (4, 3, 0), "out3d": (2, 6, 0)}
    dst = lab.ops.gemm(a.reshape(2, 3, 4, 8), b, FLOAT_CONFIGS[0], device=quick_device, **planes)
    assert_same(dst, (a @ b).reshape(2, 6, 2, 7))


@pytest.mark.parametrize(
    "config", ["lowp_native(m0=2,n0=4)", "lowp_reshaped(n0=3)", "lowp_reshaped_only_rhs(n0=4)"]
)
def test_batches_share_the_rhs_and_its_column_sums(quick_device, config):
    a, b = operands(5, 7, 9, batch=5, dtype=np.uint8, rhs_batch=2)
    stage = {"a_offset": -120, "b_offset": -131, "requant": lab.Requant(2**30, 8, 128)}
    dst = lab.ops.gemmlowp(a, b, config, device=quick_device, **stage)
    assert_same(dst, oracle.gemmlowp(a, b, **stage))


@pytest.mark.parametrize("lws", ["0x0x0", "48x3x2"])
def test_mmul_lanes_find_each_other_in_any_work_group(device, lws):
    a, b = operands(23, 37, 8, 3)
    dst = lab.ops.matmul(a, b, lab.config("matmul_mmul", m0=2, n0=2, lws=lws), device=device)
    assert_same(dst, a @ b)


def test_the_mmul_window_is_acls():
    windows = pd.read_csv(Path(__file__).parents[1] / "golden/heuristics/mmul_window.csv.gz")
    windows = windows.query("ok == 1 and mmul_m0 == 4 and mmul_n0 == 4")
    assert len(windows) > 1000
    for row in windows.itertuples():
        job = Job(lab.Problem(row.m, row.n, 4, row.b, op="matmul"))
        [launch] = lab.config("matmul_mmul", m0=row.m0, n0=row.n0).plan(job, NEWEST).launches
        assert launch.global_size == (row.gws_x, row.gws_y, row.gws_z), row
