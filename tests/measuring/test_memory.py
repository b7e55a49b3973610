"""Checking takes little memory, and a lack of memory is never a config's result."""

import math
import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pyopencl as cl
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.backends.opencl.executor import OpenCLExecutor
from mali_gemm_lab.core.device import DeviceInfo, MemoryLimit
from mali_gemm_lab.core.errors import MachineFault
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.measuring import memory_needs
from mali_gemm_lab.measuring.bench import Bench
from mali_gemm_lab.measuring.checking import bounds
from mali_gemm_lab.measuring.checking import check as checking
from mali_gemm_lab.measuring.checking.check import Check, make_inputs
from mali_gemm_lab.measuring.checking.reference import activate, requantise
from mali_gemm_lab.measuring.machine import memory_limits
from mali_gemm_lab.sweeps.local.runner import local_runner
from tests.support import in_worker

MIB = 2**20
NATIVE = lab.config("native", m0=4, n0=4, k0=4)


def measure(problem, config=NATIVE):
    device, job = lab.device(), Job.measuring(problem)
    return Bench(device.executor()).measure(
        job, families.plan(config, job, device.info), TimingProtocol(1)
    )


@pytest.mark.parametrize(
    "problem",
    [
        lab.Problem(2000, 2000, 4),
        lab.Problem(100, 200, 4, 150, dtype="f16", activation="gelu"),
        lab.Problem(3000, 3000, 4, dtype="u8"),
        lab.Problem(1, 16_381, 576),
    ],
    ids=str,
)
def test_checking_takes_at_most_twice_the_results_size(problem, monkeypatch):
    monkeypatch.setattr(checking, "_LEAST_KEPT_BYTES", 0)  # so that a quick size shows the rule
    job, config = Job.measuring(problem), "lowp_native" if problem.quantized else NATIVE
    operands = (math.prod(job.lhs_shape) + math.prod(job.rhs_shape)) * job.element.itemsize
    tracemalloc.start()
    try:
        result = measure(problem, families.as_configs(config)[0])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.status == "ok"
    assert peak - operands < 2 * math.prod(job.dst_shape) * job.element.itemsize + 10 * MIB


@pytest.mark.parametrize("dtype", ["f32", "f16", "s8"])
@pytest.mark.parametrize("shape", [(3, 530, 2, 1), (5, 3, 300, 2), (2, 3, 2, 30)], ids=str)
def test_one_wrong_cell_is_found_in_any_block(dtype, shape, monkeypatch):
    monkeypatch.setattr(bounds, "BLOCK_CELLS", 64 if shape[1] < 64 else 512)
    monkeypatch.setattr(bounds, "_OPERAND_CELLS", 256)
    monkeypatch.setattr(checking, "_LEAST_KEPT_BYTES", 0)
    job = Job.measuring(lab.Problem(*shape, dtype=dtype, bias=True))
    inputs = make_inputs(job)
    a, b = inputs["a"].astype(float) + job.a_offset, inputs["b"].astype(float) + job.b_offset
    sums = a @ b + inputs["bias"]
    dst = requantise(sums, job.requant, job.element) if job.requant else sums.astype(job.element)
    check = Check(job, inputs)
    assert check.fault(dst) == ""
    for cell in [*list(np.ndindex(dst.shape))[::7], tuple(side - 1 for side in dst.shape)]:
        wrong = dst.copy()
        wrong[cell] += -1 if wrong[cell] > 0 else 1
        assert f"1 of {dst.size:,} checked cells" in check.fault(wrong)
        assert f"dst{list(cell)}" in check.fault(wrong)


def test_gelu_agrees_with_the_standard_librarys_erf():
    x = np.r_[np.linspace(-12, 12, 20_001), 1e30]
    exact = [value * (1 + math.erf(value / math.sqrt(2))) / 2 for value in x]
    np.testing.assert_allclose(activate(x, lab.Activation("gelu")), exact, rtol=0, atol=1e-10)


def test_a_sweep_that_cannot_fit_is_refused_at_once_but_stored_rows_are_recalled(
    tmp_path, monkeypatch
):
    small, large, store = lab.Problem(8, 8, 8), lab.Problem(6000, 6000, 8), tmp_path / "s.db"
    lab.sweep(small, NATIVE, store=store, samples=1)
    machine = SimpleNamespace(total=2**34, available=200 * MIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: machine)
    message = r"needs 426 MiB .* has 200 MiB available\. Use a smaller problem"
    with pytest.raises(MachineFault, match=message):
        lab.sweep([lab.Problem(9, 8, 8), large], NATIVE, store=store, samples=1)
    with pytest.raises(MachineFault, match=message):
        lab.tune(large, store=store)
    assert len(lab.results(store)) == 1
    machine.available = 0
    assert list(lab.sweep(small, NATIVE, store=store, samples=1).status) == ["ok"]


def test_a_gpu_with_its_own_memory_needs_less_of_the_hosts():
    job, limits = Job(lab.Problem(6000, 6000, 8)), [MemoryLimit("machine", 300 * MIB, 2**34)]
    mali = DeviceInfo(name="Mali-G52")
    memory_needs.require_room_for_job(job, replace(mali, shares_host_memory=False), limits)
    with pytest.raises(MachineFault, match="138 MiB for the device's buffers"):
        memory_needs.require_room_for_job(job, mali, limits)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("name", "kind"), [("AS", "address space"), ("DATA", "data")])
def test_a_ulimit_counts(name, kind):
    script = f"""
import resource
from mali_gemm_lab.measuring.machine.memory_limits import memory_limits
resource.setrlimit(resource.RLIMIT_{name}, (2**34, 2**34))
print(*(limit.free_bytes for limit in memory_limits() if limit.kind == {kind!r}))
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    free = int(subprocess.check_output([sys.executable, "-c", script], env=environment))
    assert 2**33 < free < 2**34


@pytest.mark.parametrize(
    ("membership", "folder", "files", "prefix"),
    [
        ("0::/user/job", "user", ("memory.max", "memory.current"), ""),
        (
            "4:memory:/docker/1",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes"),
            "total_",
        ),
    ],
)
def test_the_limit_of_a_cgroup_above_counts(
    membership, folder, files, prefix, tmp_path, monkeypatch
):
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{membership}\n")
    (tmp_path / folder / "job").mkdir(parents=True)
    (tmp_path / folder / "job/memory.max").write_text("max\n")
    texts = (500 * MIB, 400 * MIB, f"{prefix}inactive_file {50 * MIB}\nanon 5")
    for name, text in zip((*files, "memory.stat"), texts, strict=True):
        (tmp_path / folder / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory_limits, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory_limits, "_CGROUPS", tmp_path)
    found = memory_limits.memory_limits()
    assert [limit.free_bytes for limit in found if limit.kind == "cgroup"] == [150 * MIB]


def test_packed_buffers_are_refused_only_if_they_could_never_fit(monkeypatch):
    problem = lab.Problem(8, 8, 4096)
    config = lab.config("reshaped_only_rhs", m0=4, n0=4, k0=4, h0=4096)
    limits = [MemoryLimit("machine", 100 * MIB, 200 * MIB)]
    monkeypatch.setattr(OpenCLExecutor, "memory_limits", lambda self: limits)
    result = measure(problem, config)
    assert result.status == "refused"
    assert "buffers need 256 MiB" in result.reason
    limits[0] = MemoryLimit("machine", 100 * MIB, 2**34)
    with pytest.raises(MachineFault, match="close other programs"):
        measure(problem, config)


@pytest.mark.parametrize("code", ["OUT_OF_HOST_MEMORY", "MEM_OBJECT_ALLOCATION_FAILURE"])
def test_a_drivers_failed_allocation_is_the_machines_fault(code, monkeypatch):
    def fail(*arguments):
        raise cl.RuntimeError(
            cl._cl._ErrorRecord("create_buffer", getattr(cl.status_code, code), "")
        )

    lab.device()
    monkeypatch.setattr(cl, "Buffer", fail)
    with pytest.raises(MachineFault, match=f"memory ran out .*{code}"):
        measure(lab.Problem(8, 8, 8))


@pytest.mark.parametrize("function", ["make_inputs", "Execution"], ids=["loading", "running"])
def test_a_memory_error_in_the_worker_ends_the_sweep_and_stores_nothing(function, tmp_path):
    local_runner(None, Stop())._worker.call(60, Stop(), in_worker.run_out_of_memory_in, function)
    with pytest.raises(MachineFault, match="memory ran out while measuring 8x8x8"):
        lab.sweep(lab.Problem(8, 8, 8), NATIVE, store=tmp_path / "s.db")
    assert lab.results(tmp_path / "s.db").empty
    assert lab.sweep(lab.Problem(8, 8, 8), NATIVE, store=tmp_path / "s.db").status[0] == "ok"
