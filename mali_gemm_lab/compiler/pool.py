"""Build many kernels: from the cache, or on a few compiler processes that are kept for later."""

import atexit
import os
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed

from mali_gemm_lab.compiler.builds import Build, BuildCache, Request
from mali_gemm_lab.compiler.installation import Installation
from mali_gemm_lab.compiler.process import Abandoned, CompilerProcess, Crashed, Reply, TimedOut
from mali_gemm_lab.compiler.report import read_report

_MOST_PROCESSES = 4  # each holds about 300 MB
_BUILDS_PER_PROCESS = 4  # fewer do not repay its start

_idle: defaultdict[tuple[Installation, str, str], queue.LifoQueue[CompilerProcess]] = defaultdict(
    queue.LifoQueue
)


def build_all(
    requests: Iterable[Request],
    installation: Installation,
    target: str,
    limit_s: float,
    give_up: Callable[[], bool] = bool,
) -> Iterator[tuple[Request, Build]]:
    """Yields builds as they end, cached ones first, and stops early once `give_up()` holds."""
    version = installation.version
    cache, idle = BuildCache(version, target), _idle[installation, version, target]
    missing = []
    for request in dict.fromkeys(requests):
        build = cache.get(request)
        if build and (build.status != "timeout" or build.limit_s >= limit_s):
            yield request, build
        else:
            missing.append(request)
    left = threading.Event()

    def unwanted() -> bool:
        return left.is_set() or give_up()

    def build_one(request: Request) -> Build:
        if unwanted():
            raise Abandoned
        process = _take(idle) or CompilerProcess(installation, target, unwanted)
        try:
            reply = process.build(request.program, limit_s, unwanted)
            idle.put(process)
            build = _read(reply, request.kernel, version, target)
        except TimedOut:
            reason = f"no result within {limit_s:g} s, which heavy spilling causes: raise the limit"
            build = Build("timeout", version, reason, limit_s=limit_s)
        except Crashed as crash:
            build = Build("crashed", version, f"Mesa's compiler crashed ({crash})")
            if not crash.own_fault:
                return build
        cache.put(request, build)
        return build

    cores = len(os.sched_getaffinity(0))
    count = min(cores, _MOST_PROCESSES, 1 + len(missing) // _BUILDS_PER_PROCESS)
    with ThreadPoolExecutor(count, "mali-gemm-lab compiler") as threads:
        try:
            futures = {threads.submit(build_one, request): request for request in missing}
            for future in as_completed(futures):
                if not isinstance(future.exception(), Abandoned):
                    yield futures[future], future.result()
        finally:
            left.set()


def _take(idle: queue.LifoQueue[CompilerProcess]) -> CompilerProcess | None:
    try:
        while not (process := idle.get_nowait()).alive:
            process.close()
    except queue.Empty:
        return None
    return process


def _read(reply: Reply, kernel: str, version: str, target: str) -> Build:
    if reply.error:
        return Build("build_failed", version, reply.log.strip() or f"OpenCL error {reply.error}")
    if kernel not in reply.kernels:
        names = ", ".join(filter(None, reply.kernels)) or "none"
        return Build("build_failed", version, f"no kernel is called {kernel}; there is {names}")
    figures = read_report(reply.report, target)
    if len(figures) != len(reply.kernels):
        return Build("build_failed", version, f"Mesa gave no figures: {reply.report[-200:]}")
    return Build("ok", version, figures=figures[reply.kernels.index(kernel)])


@atexit.register
def close_idle() -> None:
    for idle in list(_idle.values()):
        while process := _take(idle):
            process.close()
