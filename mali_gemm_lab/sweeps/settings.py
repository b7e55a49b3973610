"""The keywords that `sweep` and `tune` share, and the sessions that they open."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike

from mali_gemm_lab import heuristics
from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.core.values import as_flag, as_float
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.measuring.machine.memory_limits import with_current_limits
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps import cluster
from mali_gemm_lab.sweeps.local.reservation import reserved_runner
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.runner import Runner
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.survey import Survey

StoreChoice = str | PathLike[str] | None


@dataclass(frozen=True, kw_only=True)
class SweepSettings:
    target: str | None = None
    release: str = DEFAULT_RELEASE
    device: DeviceChoice = None
    store: StoreChoice = None
    timeout_s: float | None = None
    scheduler: str | None = None
    samples: int | None = None
    remeasure: bool = False
    cold: bool = False

    def __post_init__(self) -> None:
        """Find mistakes before a worker or a store is opened."""
        heuristics.normalise_release(self.release)
        if self.target is not None:
            heuristics.resolve_target(self.target, self.release)
        if self.timeout_s is not None and as_float("timeout_s", self.timeout_s) <= 0:
            raise ValueError(f"timeout_s={self.timeout_s} leaves no time: give a positive number")
        as_flag("remeasure", self.remeasure)
        TimingProtocol(self.samples, self.cold)

    def _runners(self, stack: ExitStack, stop: Stop, progress: Progress) -> Sequence[Runner]:
        if self.scheduler is not None:
            return stack.enter_context(cluster.runners(self.scheduler, self.device, stop))
        return [stack.enter_context(reserved_runner(self.device, stop, progress.tell))]

    @contextmanager
    def sessions(
        self, problems: Sequence[Problem], stop: Stop, progress: Progress
    ) -> Iterator[list[Session]]:
        """A session for each kind of device: one, unless there is a scheduler."""
        protocol = TimingProtocol(self.samples, self.cold)
        with ExitStack() as stack:
            store = stack.enter_context(Store(self.store))
            sessions = []
            for runner in self._runners(stack, stop, progress):
                acl = TargetRelease.named(self.target, self.release).or_that_of(runner.info)
                # A local runner outlives a sweep, and a board is asked anew for each.
                info = runner.info if self.scheduler else with_current_limits(runner.info)
                survey = Survey(problems, info, protocol, acl)
                sessions.append(
                    Session(survey, runner, store, stop, self.timeout_s, self.remeasure)
                )
            yield sessions
