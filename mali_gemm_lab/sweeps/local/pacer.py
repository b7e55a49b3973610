"""Keep heat out of a remote device's times: rest it when it is throttled or has slowed down."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.sweeps.local.speed_reference import SpeedReference

REFERENCE_EVERY_S = 10.0
LONGEST_REST_S = 60.0
REST_STEP_S = 5.0
# After a rest that did not help. A hot room must not make a sweep rest for ever.
_NO_REST_FOR_S = 300.0


class Pacer:
    """Many phones hide their sensors, so a reference is also timed now and then."""

    def __init__(
        self,
        info: DeviceInfo,
        measure: Callable[[Task], list[Result]],
        sleep: Callable[[float], None],
        tell: Callable[[str], object],
    ) -> None:
        self._info, self._measure, self._sleep, self._tell = info, measure, sleep, tell
        self._reference = SpeedReference(info)
        self._reference_due = self._may_rest_from = 0.0

    def paced(self, task: Task, results: list[Result]) -> list[Result]:
        """A task's results: measured again after a rest, or marked as throttled, if need be."""
        if results[0].status != "ok":
            return results
        with suppress(Stopped):  # the results are still worth storing
            self._watch_for_drift()
            results = self._marked(results)
            if (
                results[0].throttled
                and time.monotonic() >= self._may_rest_from
                and self._cools_down()
            ):
                results = self._measure(task)
        return self._marked(results)

    def _marked(self, results: list[Result]) -> list[Result]:
        if self._reference.has_slowed:
            return [replace(one, throttled=True) for one in results]
        return results

    def _watch_for_drift(self) -> None:
        reference = self._reference
        if self._info.kind != "gpu" or time.monotonic() < self._reference_due:
            return
        had_slowed = reference.has_slowed
        # Once may be a passing disturbance.
        if self._is_slow() and not had_slowed and self._is_slow() and reference.has_slowed:
            self._tell(
                f"{self._info.name} has slowed down: a product that took "
                f"{reference.usual_us:,.0f} µs now takes {reference.latest_us:,.0f} µs."
            )

    def _is_slow(self) -> bool:
        [result] = self._measure(self._reference.task)
        # Other programs slow a CPU as much as heat does, and resting would not help.
        if self._info.kind == "gpu" and result.time_p20_us:
            self._reference.note(result.time_p20_us)
        self._reference_due = time.monotonic() + REFERENCE_EVERY_S
        return bool(result.throttled) or self._reference.has_slowed

    def _cools_down(self) -> bool:
        self._tell(f"{self._info.name} seems hot, and rests for up to {LONGEST_REST_S:g} s.")
        end = time.monotonic() + LONGEST_REST_S
        while time.monotonic() < end:
            self._sleep(REST_STEP_S)
            if not self._is_slow():
                return True
        self._may_rest_from = time.monotonic() + _NO_REST_FOR_S
        self._tell(
            f"{self._info.name} is still slow, so its times are marked as throttled. Let it cool, "
            "and run the same sweep again: it measures those anew."
        )
        return False
