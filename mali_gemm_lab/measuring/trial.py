"""The samples of one checked plan, and the Result that they make."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from mali_gemm_lab.backends.opencl.execution import Execution
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.measuring.stopping_rule import spread
from mali_gemm_lab.measuring.timing import BadTimer, calls_per_sample, time_launches


@dataclass
class Trial:
    plan: Plan
    execution: Execution
    prepare_us: list[float]
    call_us: float  # of the checked call
    build_s: float
    flush: Callable[[], None] | None = None  # before each sample of a cold trial
    samples: list[list[float]] = field(default_factory=list)

    @property
    def calls(self) -> int:
        return calls_per_sample(self.call_us, self.execution.device.info.timer_resolution_ns)

    @property
    def totals(self) -> list[float]:
        return [sum(sample) for sample in self.samples]

    def sample(self, count: int) -> None:
        if self.flush is None:
            taken = time_launches(self.execution, "run", count, self.calls)
        else:
            taken = [self._cold_sample(self.flush) for _ in range(count)]
        if min(map(sum, taken)) <= 0:
            raise BadTimer("the driver's profiling timer reports no time at all")
        self.samples += taken

    def launch_untimed(self) -> None:
        self.execution.enqueue("run")

    def _cold_sample(self, flush: Callable[[], None]) -> list[float]:
        calls = []
        for _ in range(self.calls):
            flush()
            calls += time_launches(self.execution, "run", 1)
        return [sum(launch) / len(calls) for launch in zip(*calls, strict=True)]

    def result(self, stopped_by: str) -> Result:
        low, middle, high = spread(self.totals)
        names = self.execution.names("prepare") + self.execution.names("run")
        times = [*self.prepare_us, *map(median, zip(*self.samples, strict=True))]
        return Result(
            "ok",
            time_us=middle,
            time_p20_us=low,
            time_p80_us=high,
            samples=len(self.samples),
            stopped_by=stopped_by,
            prepare_us=float(sum(self.prepare_us)),
            build_s=self.build_s,
            launches={name: round(us, 4) for name, us in zip(names, times, strict=True)},
            emulated=self.plan.emulated,
        )
