"""The samples of one checked plan, and the Result that they make."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from mali_gemm_lab.core.result import Result
from mali_gemm_lab.measuring.execution import BadTimer, Execution
from mali_gemm_lab.measuring.executor import Pending
from mali_gemm_lab.measuring.stopping_rule import spread

# A sample spans at least this many steps of the timer, so rounding is a small part of it.
TIMER_STEPS_PER_SAMPLE = 20
MOST_CALLS_PER_SAMPLE = 64


def calls_per_sample(call_us: float, timer_resolution_ns: int) -> int:
    shortest_us = TIMER_STEPS_PER_SAMPLE * timer_resolution_ns / 1000
    calls = math.ceil(shortest_us / call_us) if call_us > 0 else MOST_CALLS_PER_SAMPLE
    return min(max(calls, 1), MOST_CALLS_PER_SAMPLE)


@dataclass
class Trial:
    execution: Execution
    prepare_us: list[float]
    call_us: float  # of the checked call
    flush: Callable[[], None] | None = None  # before each sample of a cold trial
    samples: list[list[float]] = field(default_factory=list)
    turns_us: list[float] = field(default_factory=list)  # the median of each call of `sample`

    @property
    def calls(self) -> int:
        return calls_per_sample(self.call_us, self.execution.executor.info.timer_resolution_ns)

    @property
    def totals(self) -> list[float]:
        return [sum(sample) for sample in self.samples]

    def start(self, count: int) -> Pending[None]:
        """The samples are added when the caller waits for them."""
        if self.flush is None:
            started = [self.execution.start("run", count, self.calls)]
        else:
            started = [self._cold_call(self.flush) for _ in range(count * self.calls)]
        return lambda: self._add([sample for pending in started for sample in pending()])

    def _add(self, taken: list[list[float]]) -> None:
        if self.flush is not None:
            taken = (
                np.reshape(taken, (len(taken) // self.calls, self.calls, -1)).mean(axis=1).tolist()
            )
        if min(map(sum, taken)) <= 0:
            raise BadTimer("the driver's profiling timer reports no time at all")
        self.samples += taken
        self.turns_us.append(median(map(sum, taken)))

    def _cold_call(self, flush: Callable[[], None]) -> Pending[list[list[float]]]:
        flush()
        return self.execution.start()

    def result(self, stopped_by: str, times_us: Sequence[float]) -> Result:
        low, middle, high = spread(times_us)
        plan = self.execution.plan
        names = [item.name for item in plan.launches_of("prepare") + plan.launches_of("run")]
        # Medians do not add up, and the parts of a time should.
        parts = list(map(median, zip(*self.samples, strict=True)))
        times = [*self.prepare_us, *(us * middle / (sum(parts) or middle) for us in parts)]
        return Result(
            "ok",
            time_us=middle,
            time_p20_us=low,
            time_p80_us=high,
            samples=len(self.samples),
            stopped_by=stopped_by,
            prepare_us=float(sum(self.prepare_us)),
            build_s=self.execution.build_s,
            launches={name: round(us, 4) for name, us in zip(names, times, strict=True)},
            emulated=plan.emulated,
        )
