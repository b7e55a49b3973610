"""A device's peak arithmetic and bandwidth, measured: Mali drivers report made-up clocks."""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from mali_gemm_lab.backends import devices
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Buffer, Launch, Plan, Program
from mali_gemm_lab.core.problem import NUMPY_TYPES
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.families.support.source import Macros, build_options, kernel_source
from mali_gemm_lab.measuring.execution import Execution
from mali_gemm_lab.measuring.executor import Executor
from mali_gemm_lab.measuring.workspace import Workspace

_ARITHMETIC, _BANDWIDTH = "peak_arithmetic.cl", "peak_bandwidth.cl"
_REPEATS = 7  # odd, so that an odd number of rounds leaves every chain negated
_LAUNCH_US = 5_000
_MAX_ROUNDS = 2**20
_SAMPLING_S = 0.2
_LEAST_BYTES, _MOST_BYTES = 2**26, 2**28
_PARTS = 4  # as in peak_bandwidth.cl


@dataclass(frozen=True)
class Peaks:
    gflops: dict[str, float]  # by dtype: f32, and f16 where the device has half arithmetic
    bandwidth_gbs: float  # of reading main memory


def _require(right: bool, kernel: str, executor: Executor) -> None:
    if not right:
        raise RuntimeError(f"the peak {kernel} kernel gave a wrong answer on {executor.info.name}")


def _fastest_us(execution: Execution, seconds: float) -> float:
    """A peak is the best launch: other work and a cold clock can only slow one down."""
    end = time.perf_counter() + seconds
    samples = execution.time(samples=2)
    while time.perf_counter() < end:
        samples += execution.time(samples=2)
    return max(min(map(sum, samples)), execution.executor.info.timer_resolution_ns / 1e3, 1e-3)


def _tilings(info: DeviceInfo, dtype: str) -> list[tuple[int, int]]:
    """Vector widths and chain counts, of which some pair fills the device's pipelines."""
    if info.kind == "cpu":
        # PoCL keeps a kernel's own vectors; Intel's compiler makes them from work-items.
        return [(info.lanes, 12), (1, 12)]
    # From Bifrost on, lanes are 32 bits wide; Midgard has vectors of 128.
    return [(2, 8), (8, 4)] if dtype == "f16" else [(1, 16), (4, 4)]


def _gflops(executor: Executor, dtype: str, width: int, chains: int) -> float:
    info, element, lanes = executor.info, NUMPY_TYPES[dtype], width * chains
    macros: Macros = {"T": "half" if dtype == "f16" else "float", "F16": dtype == "f16"}
    macros |= {"WIDTH": width, "CHAINS": chains, "REPEATS": _REPEATS}
    program = Program(kernel_source(_ARITHMETIC), build_options(info, macros))
    items = info.compute_units * (1024 if info.kind == "cpu" else 8192)
    local = (64, 1, 1) if info.kind == "cpu" else DRIVERS_CHOICE
    start = np.arange(lanes) % 3  # every sum stays a whole number that half holds exactly
    sums = start.sum() + np.arange(items) % 2 * lanes
    workspace = Workspace(executor, {"a": start})
    buffers = (Buffer("a", (lanes,), element), Buffer("dst", (items,), element))

    def run(scale: float, rounds: int, expected: np.ndarray, seconds: float = 0.0) -> float:
        args = ("a", "dst", scale, 1.0, rounds)
        launch = Launch("arithmetic", program, "arithmetic", args, (items, 1, 1), local)
        execution = Execution(workspace, Plan(buffers, (launch,)))
        time_us = _fastest_us(execution, seconds)
        _require(np.array_equal(execution.result(), expected), "arithmetic", executor)
        return time_us

    # Counting up shows that every step runs, but outgrows half. Long runs alternate x and 1 - x.
    rounds, time_us = 1, run(1.0, 1, sums + _REPEATS * lanes)
    while time_us < _LAUNCH_US / 2 and rounds < _MAX_ROUNDS:
        rounds = int(rounds * min(_LAUNCH_US / time_us, 32)) | 1
        time_us = run(-1.0, rounds, lanes - sums)
    time_us = run(-1.0, rounds, lanes - sums, _SAMPLING_S)
    return 2 * items * rounds * _REPEATS * lanes / time_us / 1e3


def _bandwidth_gbs(executor: Executor) -> float:
    info, cpu = executor.info, executor.info.kind == "cpu"
    # A GPU's reported cache is often only its first level.
    wanted = max(4 * info.cache_bytes, _LEAST_BYTES) if cpu else _MOST_BYTES
    size = min(wanted, _MOST_BYTES, info.max_buffer_bytes, info.memory_bytes // 16)
    words = np.arange(1 << (size // 4).bit_length() - 1, dtype=np.uint32)
    width = 16 if cpu else 4
    part = len(words) // width // _PARTS
    # A core streams through a stretch of its own; on a GPU, neighbours read side by side.
    items = min(256, part) if cpu else part // 4
    steps = part // items
    args = ("a", "dst", part, *((steps, 1) if cpu else (1, items)), steps)
    program = Program(kernel_source(_BANDWIDTH), build_options(info, {"WORDS": f"uint{width}"}))
    local = (1, 1, 1) if cpu else DRIVERS_CHOICE
    plan = Plan(
        (Buffer("a", words.shape, words.dtype), Buffer("dst", (items * width,), words.dtype)),
        (Launch("read_all", program, "read_all", args, (items, 1, 1), local),),
    )
    execution = Execution(Workspace(executor, {"a": words}), plan)
    time_us = _fastest_us(execution, _SAMPLING_S)
    sums = execution.result()
    _require(sums.sum(dtype=np.uint32) == words.sum(dtype=np.uint32), "bandwidth", executor)
    return (words.nbytes + sums.nbytes) / time_us / 1e3


def _cache_path(info: DeviceInfo) -> Path:
    sources = map(kernel_source, (_ARITHMETIC, _BANDWIDTH))
    key = "\0".join((info.name, info.driver, str(info.compute_units), *sources))
    return home() / "peaks" / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"


def measure(device: devices.DeviceChoice = None, *, remeasure: bool = False) -> Peaks:
    """Measure a device's peak GFLOPS by element type, and its peak bandwidth in GB/s.

    The first call for a device and driver takes a few seconds. Later calls return the remembered
    figures, unless `remeasure` is set.
    """
    chosen = devices.device(device)
    info, path = chosen.info, _cache_path(chosen.info)
    if not remeasure:
        with suppress(OSError, ValueError, TypeError):
            return Peaks(**json.loads(path.read_bytes()))
    gflops = {
        dtype: max(_gflops(chosen.executor(), dtype, *tiling) for tiling in _tilings(info, dtype))
        for dtype in (("f32", "f16") if info.has_f16 else ("f32",))
    }
    peaks = Peaks(gflops, _bandwidth_gbs(chosen.executor()))
    with suppress(OSError):  # a read-only home costs only a second measurement
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(asdict(peaks)))
        draft.replace(path)
    return peaks
