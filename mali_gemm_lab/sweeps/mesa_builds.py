"""Run Mesa's compiler in the background, but never while a kernel is being timed."""

import time
from collections.abc import Callable, Iterable

from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.builds import Build, Request
from mali_gemm_lab.compiler.points import PlannedPoint
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.sweeps.device_in_use import device_is_busy

_POLL_S = 0.1


def build_between_timings(
    points: Iterable[PlannedPoint], target: str, stop: Stop, tell: Callable[[str], object]
) -> dict[Request, Build]:
    """The builds that end before `stop` is due. They pause for a timing, and then go on."""
    wanted = {point.request: point for point in points if point.request}
    builds: dict[Request, Build] = {}
    interrupted = True

    def give_up() -> bool:
        nonlocal interrupted
        interrupted = interrupted or stop.due or device_is_busy()
        return interrupted

    def report() -> None:
        count = f": {len(builds)} of {len(wanted)} kernels" if len(wanted) > 1 else ""
        tell(f"Building with Mesa for {target}{count}…")

    while interrupted and len(builds) < len(wanted) and not stop.due:
        if device_is_busy():
            tell("Mesa's compiler waits for a timing to end…")
            time.sleep(_POLL_S)
            continue
        interrupted = False
        report()
        left = [point for request, point in wanted.items() if request not in builds]
        for request, build in compiler.build_points(left, target, give_up=give_up):
            builds[request] = build
            report()
    return builds


def unbuilt(points: list[PlannedPoint], target: str) -> list[PlannedPoint]:
    """Those points whose figures are neither cached nor recorded."""
    known = compiler.known_builds(points, target)
    return [point for point in points if point.request and known[point.request] is None]
