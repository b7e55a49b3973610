"""Time a plan's launches with profiling events."""

import math
import time
from collections.abc import Callable
from typing import Any

import pyopencl as cl

from mali_gemm_lab.backends.opencl.execution import Execution
from mali_gemm_lab.core.plan import Phase

# A sample spans at least this many steps of the timer, so rounding is a small part of it.
TIMER_STEPS_PER_SAMPLE = 20
MOST_CALLS_PER_SAMPLE = 64


class BadTimer(RuntimeError):
    """The driver's profiling times cannot be true."""


def _duration_us(event: cl.Event) -> float:
    read: Callable[[Any], Any] = event.get_profiling_info
    return (read(cl.profiling_info.END) - read(cl.profiling_info.START)) / 1000


def calls_per_sample(call_us: float, timer_resolution_ns: int) -> int:
    shortest_us = TIMER_STEPS_PER_SAMPLE * timer_resolution_ns / 1000
    calls = math.ceil(shortest_us / call_us) if call_us > 0 else MOST_CALLS_PER_SAMPLE
    return min(max(calls, 1), MOST_CALLS_PER_SAMPLE)


def time_launches(
    execution: Execution, phase: Phase, samples: int, calls: int = 1
) -> list[list[float]]:
    """For each sample, each launch's microseconds, as the mean of `calls` calls."""
    start = time.perf_counter()
    events = execution.enqueue(phase, samples * calls)
    if events:
        cl.wait_for_events(events[-1:])
    wall_us = (time.perf_counter() - start) * 1e6
    durations = [_duration_us(event) for event in events]
    if min(durations, default=0) < 0 or sum(durations) > wall_us:
        raise BadTimer(f"the driver reports {sum(durations):.1f} us within {wall_us:.1f} us")
    launches = len(durations) // (samples * calls)
    per_sample = launches * calls
    return [
        [
            sum(durations[sample * per_sample + launch : (sample + 1) * per_sample : launches])
            / calls
            for launch in range(launches)
        ]
        for sample in range(samples)
    ]
