"""Configs of the lab's own families that between them take every path of their kernels."""

import mali_gemm_lab as lab
from mali_gemm_lab.measuring.execution import execute
from tests.support import oracle
from tests.support.malis import plan_for
from tests.support.operands import assert_same, operands

OWN_CONFIGS = {
    "lab_tiled": [
        "lab_tiled(m0=7,n0=8,k0=8,slices=4,fill=8)",  # slices, and K split over groups
        "lab_tiled(m0=2,k0=8,wm=8,wn=16)",  # one team of several warps
        "lab_tiled(m0=8,k0=16,slices=7)",  # one buffer; loads that do not divide among the group
    ],
    "lab_direct": [
        "lab_direct(m0=2,n0=4,k0=4,wn=2,slices=32,fill=64)",  # two rounds of reduction
        "lab_direct(m0=4,n0=8,k0=4,wm=3,wn=2,fill=64)",  # no local memory
    ],
    "lab_thin": [
        "lab_thin(m0=3,n0=4,k0=3,wn=3,slices=16,fill=64)",  # two rounds of reduction; K split
        "lab_thin(k0=8,wn=5)",  # pairs of columns, and no local memory
    ],
    "lab_pipelined": [
        "lab_pipelined(m0=3,n0=12,slices=4,fill=8)",  # staggered; copies that do not divide evenly
        "lab_pipelined(m0=4,wm=16,wn=8,transpose=1)",  # more work-items than a stage has copies
        "lab_pipelined(m0=7,n0=8,k0=16,transpose=1)",  # several turns along both rows and columns
        "lab_pipelined(m0=5,k0=32,wn=16)",  # several copies along each row
    ],
    "lab_panels": ["lab_panels(m0=6,n0=32,kc=48,mc=16)", "lab_panels(m0=3,n0=12,kc=999,mc=96)"],
}
AWKWARD_PROBLEMS = [
    lab.Problem(11, 37, 131, 2, bias=True),
    lab.Problem(9, 40, 136),
]


def check_in_place(config, device):
    """A right operand that changes from call to call, which lab.ops never has."""
    a, b = operands(9, 108, 136, batch=2)
    plan = plan_for(config, lab.Problem(9, 108, 136, 2, rhs_constant=False), device.info)
    assert_same(execute(device.executor(), plan, {"a": a, "b": b}), oracle.gemm(a, b))
