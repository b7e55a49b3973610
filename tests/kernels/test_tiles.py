"""Each work-item owns the block that it owns in ACL, in a grid of ACL's size."""

import itertools

import numpy as np
import pyopencl as cl

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.measuring.execution import Execution
from mali_gemm_lab.measuring.workspace import Workspace
from tests.support.golden import config_of, each_case

K = 16


def plan_of(case, device):
    family, kernel = case["family"], case["kernel"]
    layout = {}
    if family in ("reshaped", "reshaped_only_rhs"):
        layout = {"k0": 4, "rhs_transpose": kernel.endswith("_t")}
    shape, dtype = (case["m"], case["n"], K), "u8" if "lowp" in family else "f32"
    job = Job(lab.Problem(*shape, dtype=dtype))
    if "matmul" in family:
        adj_lhs = kernel.endswith("_t_nt")
        job = Job.measuring(lab.Problem(*shape, dtype=dtype, op="matmul", adj_lhs=adj_lhs))
    return families.plan(config_of(case, **layout), job, device.info)


def stores_of_each_work_item(plan, device):
    """Launch the last kernel one work-item at a time, by its global offset."""
    executor, dst = device.executor(), plan.buffer("dst")
    workspace = Workspace(executor, {}, fill=0)
    execution = Execution(workspace, plan)
    execution.launch("prepare")
    execution.launch("run")  # leaves the arguments set
    launch, kernel = plan.launches[-1], executor.bind(execution.plan, "run")[-1].kernel
    for gy, gx in itertools.product(*map(range, launch.global_size[1::-1])):
        stored = np.zeros(dst.shape, bool)
        # A stored value may equal one background, but not both.
        for background in (np.full(dst.shape, value, dst.dtype) for value in (55, 66)):
            workspace.write(dst, background)
            cl.enqueue_nd_range_kernel(device.queue, kernel, (1, 1, 1), (1, 1, 1), (gx, gy, 0))
            stored |= workspace.read(dst)() != background
        if stored.any():
            rows, cols = np.nonzero(stored[0])
            height, width = np.ptp(rows) + 1, np.ptp(cols) + 1
            assert stored.sum() == height * width, f"({gx}, {gy}) stores no rectangle"
            yield [gx, gy, rows.min(), height, cols.min(), width]


@each_case("tiles")
def test_work_items_store_what_acls_do(quick_device, case):
    plan = plan_of(case, quick_device)

    assert list(plan.launches[-1].global_size) == case["gws"]
    assert sorted(stores_of_each_work_item(plan, quick_device)) == sorted(case["writes"].tolist())
