"""Keep heat out of a remote device's times: rest it when it is throttled or has slowed down."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol

REFERENCE_EVERY_S = 20.0
DRIFT = 1.15
LONGEST_REST_S = 60.0
REST_STEP_S = 5.0
# After a rest that did not help. A hot room must not make a sweep rest for ever.
_NO_REST_FOR_S = 300.0
# Shorter calls are too noisy to show a drift, and longer ones cost too much.
_REFERENCE_US = (100, 30_000)
_REFERENCE_PROTOCOL = TimingProtocol(samples=15)


class Pacer:
    """Many phones hide their sensors, so one config is also timed again now and then."""

    def __init__(
        self,
        info: DeviceInfo,
        measure: Callable[[Task], list[Result]],
        sleep: Callable[[float], None],
        tell: Callable[[str], object],
    ) -> None:
        self._info, self._measure, self._sleep, self._tell = info, measure, sleep, tell
        self._reference: Task | None = None
        self._usual_us = self._latest_us = 0.0
        self._reference_due = self._may_rest_from = 0.0

    @property
    def _has_slowed(self) -> bool:
        # Other programs slow a CPU as much as heat does, and resting would not help.
        return self._info.kind == "gpu" and self._latest_us > DRIFT * self._usual_us

    def paced(self, task: Task, results: list[Result]) -> list[Result]:
        """A task's results: measured again after a rest, or marked as throttled, if need be."""
        if results[0].status != "ok":
            return results
        with suppress(Stopped):  # the results are still worth storing
            self._watch_for_drift(task, results[0])
            is_hot = results[0].throttled or self._has_slowed
            if is_hot and time.monotonic() >= self._may_rest_from:
                results = self._marked(results)
                if self._cools_down(task):
                    results = self._measure(task)
        return self._marked(results)

    def _marked(self, results: list[Result]) -> list[Result]:
        return [replace(one, throttled=True) for one in results] if self._has_slowed else results

    def _watch_for_drift(self, task: Task, result: Result) -> None:
        if self._reference is None:
            low, high = _REFERENCE_US
            if len(task.plans) == 1 and low <= (result.time_us or 0) <= high:
                self._reference = replace(task, protocol=_REFERENCE_PROTOCOL, rival_us=None)
                self._time_reference(self._reference)
        elif time.monotonic() >= self._reference_due:
            before_us = self._latest_us
            self._time_reference(self._reference)
            if self._latest_us > DRIFT * before_us:  # once may be a passing disturbance
                self._time_reference(self._reference)
            if before_us and not 1 / DRIFT <= self._latest_us / before_us <= DRIFT:
                self._tell(
                    f"The speed of {self._info.name} has drifted: a config that took "
                    f"{before_us:,.0f} µs now takes {self._latest_us:,.0f} µs."
                )

    def _time_reference(self, task: Task) -> Result:
        [result] = self._measure(task)
        if task is self._reference and result.time_p20_us:
            self._latest_us = result.time_p20_us
            self._usual_us = self._usual_us or self._latest_us
        self._reference_due = time.monotonic() + REFERENCE_EVERY_S
        return result

    def _cools_down(self, task: Task) -> bool:
        self._tell(f"{self._info.name} is hot, and rests for up to {LONGEST_REST_S:g} s.")
        probe = self._reference or replace(task, plans=task.plans[:1], protocol=TimingProtocol(1))
        end = time.monotonic() + LONGEST_REST_S
        while time.monotonic() < end:
            self._sleep(REST_STEP_S)
            if not self._time_reference(probe).throttled and not self._has_slowed:
                return True
        self._may_rest_from = time.monotonic() + _NO_REST_FOR_S
        self._tell(
            f"{self._info.name} is still slow, so its times are marked as throttled. Let it cool, "
            "and run the same sweep again: it measures those anew."
        )
        return False
