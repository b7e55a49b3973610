"""One request to a device, as plain data."""

from dataclasses import dataclass

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan, Program
from mali_gemm_lab.core.timing_protocol import TimingProtocol


@dataclass(frozen=True, eq=False)
class Task:
    """Measure one plan of a job or, interleaved, several. It gives a Result for each plan."""

    job: Job
    plans: tuple[Plan, ...]
    protocol: TimingProtocol
    limit_s: float = 3600.0  # for the launches of one plan
    # Sampling may end early far behind this time, or behind a later one of the same job.
    rival_us: float | None = None
    patience_s: float = 0.0  # how long a final may go on while a verdict is open
    remeasure: bool = False  # launch it even if the machine once went down while it ran

    @property
    def programs(self) -> tuple[Program, ...]:
        return tuple(dict.fromkeys(program for plan in self.plans for program in plan.programs))
