"""Build many kernels: from the cache, or on a few compiler processes that are kept for later."""

import atexit
import os
import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

from mali_gemm_lab.compiler.builds import Build, BuildCache, Request
from mali_gemm_lab.compiler.figures import read_report
from mali_gemm_lab.compiler.mesa.installation import Installation
from mali_gemm_lab.compiler.mesa.process import CompilerProcess, Reply
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.processes.failures import Crashed, TimedOut

_MOST_PROCESSES = 4  # each holds about 300 MB
_BUILDS_PER_PROCESS = 4  # fewer do not repay its start
_MORE_TIME = "give a longer timeout_s or --timeout"
_ZEROING = ": if an array has an initialiser, such as {0}, fill it in a loop instead"

_Kind = tuple[Installation, str, str]  # with its version and target

_idle: dict[CompilerProcess, _Kind] = {}  # the longest idle first
_idle_lock = threading.Lock()


def build_all(
    limits_s: Mapping[Request, float],
    installation: Installation,
    target: str,
    give_up: Callable[[], bool] = bool,
) -> Generator[tuple[Request, Build], None, None]:
    """Yields builds as they end, cached ones first, and stops early once `give_up()` holds."""
    version = installation.version
    cache, kind = BuildCache(version, target), (installation, version, target)
    missing = []
    for request, limit_s in limits_s.items():
        build = cache.get(request)
        if build and (build.status != "timeout" or build.limit_s >= limit_s):
            yield request, build
        else:
            missing.append(request)
    stop = Stop(when=give_up)

    def build_one(request: Request) -> Build:
        stop.check()
        limit_s = limits_s[request]
        process = _take(kind) or CompilerProcess(installation, target, stop)
        try:
            reply = process.build(request.program, limit_s, stop)
            build = _read(reply, request.kernel, version, target)
        except TimedOut:
            reason = f"no result within {limit_s:g} s, as heavy spilling causes: {_MORE_TIME}"
            build = Build("timeout", version, reason, limit_s=limit_s)
        except Crashed as crash:
            cause = process.last_words(crash)
            remedy = _ZEROING if "export failed" in cause else ""
            build = Build("crashed", version, f"Mesa's compiler crashed ({cause}){remedy}")
            if not crash.own_fault:
                return build
        finally:
            _rest(process, kind)
        cache.put(request, build)
        return build

    cores = len(os.sched_getaffinity(0))
    count = min(cores, _MOST_PROCESSES, 1 + len(missing) // _BUILDS_PER_PROCESS)
    with ThreadPoolExecutor(count, "mali-gemm-lab compiler") as threads:
        try:
            futures = {threads.submit(build_one, request): request for request in missing}
            for future in as_completed(futures):
                if not isinstance(future.exception(), Stopped):
                    yield futures[future], future.result()
        finally:
            stop.request()


def _take(kind: _Kind) -> CompilerProcess | None:
    with _idle_lock:
        for process in [process for process in reversed(_idle) if _idle[process] == kind]:
            del _idle[process]
            if process.alive:
                return process
            process.close()
    return None


def _rest(process: CompilerProcess, kind: _Kind) -> None:
    if not process.alive:
        process.close()
        return
    with _idle_lock:
        _idle[process] = kind
    close_idle(keep=_MOST_PROCESSES)


def _read(reply: Reply, kernel: str, version: str, target: str) -> Build:
    if reply.error:
        return Build("build_failed", version, reply.log.strip() or f"OpenCL error {reply.error}")
    if kernel not in reply.kernels:
        names = ", ".join(filter(None, reply.kernels)) or "none"
        return Build(
            "build_failed", version, f"no kernel is called {kernel}; the source has {names}"
        )
    figures = read_report(reply.report, target)
    if len(figures) != len(reply.kernels):
        return Build("build_failed", version, f"Mesa gave no figures: {reply.report[-200:]}")
    return Build("ok", version, figures=figures[reply.kernels.index(kernel)])


@atexit.register
def close_idle(keep: int = 0) -> None:
    with _idle_lock:
        while len(_idle) > keep:
            process = next(iter(_idle))
            del _idle[process]
            process.close()
