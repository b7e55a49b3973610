"""Kernels that give a right first result, and must get no time all the same."""

from dataclasses import replace

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.backends.opencl import Device
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Launch, Program
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.measuring.bench import Bench

# K picks the fault, so that one build serves every case. A work-item makes 4 cells of a row.
FAULTS = {
    "honest": "",
    "skips written cells": "skip = !isnan(*out);",
    "skips ordinary values": "skip = *out != 0 && fabs(*out) < 50;",
    "looks at its first cell": "skip = fabs(out[0] - right[0]) < 1e-4f;",
    "looks at the last cell": "skip = fabs(out[3] - right[3]) < 1e-4f;",
    "accumulates": "extra = isnan(*out) ? 0 : 1;",
    "c[-1] = 0": "if (first) c[-1] = 0;",
    "c[-1] += 1": "if (first) c[-1] += 1;",
    "c[-1] = -c[-1]": "if (first) c[-1] = -c[-1];",
    "NaN past c": "if (first) c[M * N + 1000] = as_float(-1);",
    "before a": "if (first) ((global T *)a)[-3] = 0;",
    "past b": "if (first) ((global T *)b)[K * N] = 0;",
    "nudges a": "if (first) ((global uint *)a)[2] = as_uint(a[2]) ^ 1;",
    "ruins b": "if (first) ((global T *)b)[1] = 100;",
    "c[-1] when timed": "if (first && !isnan(*out)) c[-1] = 0;",
    "nudges b when timed": "if (first && !isnan(*out)) ((global uint *)b)[0] += 1;",
}
CASES = "\n".join(f"if (K == {8 + i}) {{ {code} }}" for i, code in enumerate(FAULTS.values()))
SOURCE = f"""
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {{
    const int row = get_global_id(1), col = get_global_id(0) * 4, first = !row && !col;
    global T *out = c + row * N + col;
    T extra = 0, right[4] = {{0}};
    for (int p = 0; p < K; ++p)
        for (int j = 0; j < 4; ++j) right[j] += a[row * K + p] * b[p * N + col + j];
    int skip = 0;
    if (FAULTY) {{ {CASES} }}
    if (!skip) vstore4(vload4(0, right) + extra, 0, out);
}}
"""


@pytest.fixture(scope="module")
def family():
    return lab.custom_family("audited", SOURCE)


def run(bench, family, fault, faulty=(1,), shape=(8, 8)):
    job = Job.measuring(lab.Problem(*shape, 8 + list(FAULTS).index(fault)))
    configs = [lab.config(family, n0=4, faulty=value) for value in faulty]
    plans = tuple(families.plan(config, job, bench.executor.info) for config in configs)
    return bench.run(Task(job, plans, TimingProtocol(2)))[0]


@pytest.mark.parametrize("shape", [(1, 4), (90, 64)], ids=["one tile", "many tiles"])
@pytest.mark.parametrize("fault", list(FAULTS)[1:5])
def test_a_kernel_that_skips_work_is_wrong(device, family, fault, shape):
    result = run(Bench(device.executor()), family, fault, shape=shape)
    assert (result.status, result.time_us) == ("wrong", None)
    assert "skips work" in result.reason
    assert "c[0, " in result.reason


def test_a_kernel_that_is_right_only_the_first_time_is_wrong(device, family):
    assert (
        "timed launches left a wrong result"
        in run(Bench(device.executor()), family, "accumulates").reason
    )


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("c[-1] = 0", "before the start of the buffer c, at c[-1]"),
        ("c[-1] += 1", "before the start of the buffer c, at c[-1]"),
        ("c[-1] = -c[-1]", "before the start of the buffer c, at c[-1]"),
        ("c[-1] when timed", "before the start of the buffer c, at c[-1]"),
        ("NaN past c", "past the end of the buffer c, at c[1064]"),
        ("before a", "before the start of the buffer a, at a[-3]"),
        ("past b", "past the end of the buffer b"),
        ("nudges a", "into the read-only operand a, at a[2]"),
        ("ruins b", "into the read-only operand b, at b[1]"),
        ("nudges b when timed", "into the read-only operand b, at b[0]"),
    ],
)
def test_a_stray_write_is_named_and_the_next_kernel_is_not_blamed(device, family, fault, words):
    bench = Bench(device.executor())
    result = run(bench, family, fault)
    assert result.status == "wrong"
    assert words in result.reason
    assert "dst" not in result.reason
    assert run(bench, family, fault, faulty=[0]).status == "ok"


def test_a_write_into_a_large_operand_is_found(device, family):
    result = run(Bench(device.executor()), family, "nudges b when timed", shape=(1, 40_000))
    assert "operand b, at b[0]" in result.reason


@pytest.mark.parametrize("fault", ["honest", "skips written cells", "c[-1] when timed"])
def test_a_final_is_audited_too(device, family, fault):
    result = run(Bench(device.executor()), family, fault, faulty=(1, 0))
    assert result.status == ("ok" if fault == "honest" else "wrong")


@pytest.mark.parametrize("spare", [0, 4, 20_000])
def test_guards_shrink_to_fit_the_largest_allocation(device, family, spare):
    small = Device(device.handle)
    small.programs, small.context = device.programs, device.context
    small.info = replace(device.info, max_buffer_bytes=64 * 64 * 4 + spare)
    bench = Bench(small.executor())
    assert run(bench, family, "honest", shape=(64, 64)).status == "ok"
    largest = max(held.whole.size for held in bench.executor._memory.values())
    assert largest <= small.info.max_buffer_bytes


def test_a_temporary_buffer_is_guarded_too(device, family):
    job = Job.measuring(lab.Problem(8, 8, 8))
    plan = families.plan(lab.config(family, n0=4, faulty=0), job, device.info)
    program = Program("kernel void stray(global uchar *x) { x[-1] += 1; }")
    plan = replace(
        plan,
        buffers=(*plan.buffers, Buffer("packed_a", (3,), np.dtype(np.uint8))),
        launches=(Launch("stray", program, "stray", ("packed_a",), (1, 1, 1)), *plan.launches),
    )
    assert (
        "at packed_a[-1]" in Bench(device.executor()).measure(job, plan, TimingProtocol(1)).reason
    )


def test_plans_with_and_without_an_image_share_their_operands(intel):
    bench, job = Bench(intel.executor()), Job.measuring(lab.Problem(8, 64, 16))
    for image in (False, True, False):
        config = lab.config("reshaped_only_rhs", m0=4, n0=4, k0=4, h0=1, rhs_image=image)
        result = bench.measure(job, families.plan(config, job, intel.info), TimingProtocol(1))
        assert (result.status, result.emulated) == ("ok", ())


@pytest.mark.parametrize("index", ["-N", "M * N + N"])
def test_a_write_one_long_row_astray_is_wrong(index):
    source = f"""
    kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {{
        c[get_global_id(0)] = a[0] * b[get_global_id(0)];
        c[{index}] = 0;
    }}"""
    config = lab.config(lab.custom_family("astray", source))
    [row] = lab.sweep(lab.Problem(1, 5000, 1), config, store=":memory:").itertuples()
    assert (row.status, "of the buffer c" in row.reason) == ("wrong", True)
