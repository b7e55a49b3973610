"""Measuring needs nothing of a device but the Executor protocol, and of a plan but its JSON."""

import subprocess
import sys

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo, MemoryLimit
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.families.support.hashes import outcome_hash
from mali_gemm_lab.measuring.bench import Bench
from mali_gemm_lab.measuring.executor import BuildFailed, DriverError, Reading
from tests.support.malis import plan_for

PROBLEM = lab.Problem(5, 6, 7)


class NumpyExecutor:
    """It plays a kernel that reads `a` and `b` and writes `dst`, with one fault or none."""

    info = DeviceInfo(name="NumPy", timer_resolution_ns=1)

    def __init__(self, fault=""):
        self.fault, self.areas = fault, {}

    def build(self, plan):
        if self.fault == "build":
            raise BuildFailed("no good")
        return [256] * len(plan.launches)

    def allocate(self, areas):
        self.areas |= {n: (np.zeros(before + size, np.uint8), before) for n, size, before in areas}

    def free(self, names):
        self.areas = {name: held for name, held in self.areas.items() if name not in names}

    def bytes_of(self, name, start, size):
        data, before = self.areas[name]
        return data[before + start : before + start + size]

    def upload(self, writes):
        for span, data in writes:
            self.bytes_of(*span)[:] = data

    def download(self, spans):
        return [self.bytes_of(*span).copy() for span in spans].copy

    def launch(self, plan, phase, calls):
        if self.fault == "driver":
            raise DriverError("the device was reset")
        a, b, dst = (
            self.bytes_of(item.name, 0, item.nbytes)
            .view(item.dtype)
            .reshape(item.padded_shape)[..., : item.shape[-1]]
            for item in map(plan.buffer, ("a", "b", "dst"))
        )
        dst[:] = a @ b + (self.fault == "sum")
        if self.fault == "stray":
            self.bytes_of("dst", -4, 4)[:] = 0
        return lambda: (
            [1e9 if self.fault == "timer" else 0.5] * len(plan.launches_of(phase)) * calls
        )

    def read_sensors(self):
        return Reading(clock_mhz=800)

    def memory_limits(self):
        return [MemoryLimit("machine", 2**32, 2**32)]


def measure(executor):
    plan = plan_for("native(m0=4,n0=4,k0=4)", PROBLEM, executor.info)
    return Bench(executor).measure(Job.measuring(PROBLEM), plan, TimingProtocol(4))


def test_another_executor_gives_a_whole_result():
    result = measure(NumpyExecutor())
    assert (result.status, result.time_us, result.samples, result.clock_mhz) == ("ok", 0.5, 4, 800)


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("build", "build_failed", "no good"),
        ("driver", "crashed", "the device was reset"),
        ("sum", "wrong", "30 of 30 checked cells differ"),
        ("stray", "wrong", "at dst[-1]"),
        ("timer", "wrong", "the driver reports"),
    ],
)
def test_its_faults_become_statuses_and_its_memory_is_freed(fault, status, words):
    result = measure(executor := NumpyExecutor(fault))
    assert (result.status, words in result.reason, executor.areas) == (status, True, {})


@pytest.mark.parametrize(
    ("module", "heavy"), [("measuring.bench", "pyopencl"), ("sweeps.local.service", "pandas")]
)
def test_measuring_loads_no_opencl_and_a_worker_no_pandas(module, heavy):
    script = f"import sys, mali_gemm_lab.{module}; sys.exit({heavy!r} in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        (
            "reshaped(m0=4,n0=4,k0=4,rhs_image=1)",
            lab.Problem(9, 8, 8, bias=True, activation="tanh"),
        ),
        ("lowp_reshaped_only_rhs(m0=4,n0=4,k0=16)", lab.Problem(9, 8, 33, dtype="u8")),
        ("matmul_native(m0=2,n0=4,k0=4)", lab.Problem(9, 8, 8, 3, dtype="f16", op="matmul")),
        ("lab_tiled", lab.Problem(64, 64, 64)),
    ],
)
def test_a_plan_comes_back_whole_from_json(config, problem):
    plan, config = plan_for(config, problem), lab.config(config)
    again = Plan.from_json(plan.to_json())
    assert again == plan
    # The hash tells 1.0 from 1, which kernels take as different bits.
    assert outcome_hash(config, again) == outcome_hash(config, plan)
