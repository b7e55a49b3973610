"""Each work-item owns the block that it owns in ACL, in a grid of ACL's size."""

import itertools

import numpy as np
import pyopencl as cl

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.backends.opencl.execution import Execution
from mali_gemm_lab.backends.opencl.workspace import Workspace
from mali_gemm_lab.core.job import Job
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
    execution = Execution(Workspace(device, {}, fill=0), plan)
    execution.enqueue("prepare")
    execution.enqueue("run")  # leaves the arguments set
    launch, dst = plan.launches[-1], plan.buffer("dst")
    kernel = device.programs.get(launch.program).kernel(launch.kernel)
    memory = execution._memory["dst"]
    for gy, gx in itertools.product(*map(range, launch.global_size[1::-1])):
        stored = np.zeros(dst.shape, bool)
        # A stored value may equal one background, but not both.
        for background in (np.full(dst.shape, value, dst.dtype) for value in (55, 66)):
            after = background.copy()
            cl.enqueue_copy(device.queue, memory, background)
            cl.enqueue_nd_range_kernel(device.queue, kernel, (1, 1, 1), (1, 1, 1), (gx, gy, 0))
            cl.enqueue_copy(device.queue, after, memory)
            stored |= after != background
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
