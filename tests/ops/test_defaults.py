import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.ops.defaults import untuned_config
from tests.support.malis import mali

GPU = DeviceInfo(name="GPU", local_memory_bytes=48 * 1024, compute_units=100)
SHAPES = [(1, 1, 1), (1, 4096, 4096), (49, 512, 4608), (100_000, 3, 7), (4096, 4096, 4096)]


def chosen(device, *shape, **fields):
    return untuned_config(Job(lab.Problem(*shape, **fields)), device)


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_kind_of_device_gets_its_own_family(shape, dtype):
    assert chosen(GPU, *shape, dtype=dtype).family in ("lab_tiled", "lab_direct")
    for width in (4, 8, 16):
        cpu = DeviceInfo(name="CPU", kind="cpu", vector_width=width)
        assert chosen(cpu, *shape, dtype=dtype).family == "lab_panels"


def test_a_gpu_that_cannot_run_the_trees_choice_gets_a_plain_one():
    small = DeviceInfo(name="GPU", local_memory_bytes=1024, max_work_group_size=16)
    assert chosen(small, 512, 512, 512).family == "reshaped_only_rhs"


def test_a_mali_gets_acls_choice():
    board = mali(name="Mali-G52 r1p0")
    assert chosen(board, 196, 384, 64) == lab.decide(lab.Problem(196, 384, 64), "g52").config
