"""Measure on many boards through Dask, an optional dependency."""

from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, contextmanager
from typing import TypeVar

from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.sweeps.runner import Runner

_Item = TypeVar("_Item")


@contextmanager
def runners(address: str, device: DeviceChoice, stop: Stop | None = None) -> Iterator[list[Runner]]:
    """A runner for each kind of device among the workers. `device` is matched on each worker."""
    if not isinstance(address, str) or not address.strip():
        raise ValueError(f"scheduler={address!r} is not an address: give one like tcp://host:8786")
    if not isinstance(device, str | None):
        raise ValueError(f"{device!r} was opened here: with a scheduler, give a device's name")
    try:
        from mali_gemm_lab.sweeps.cluster.fleet import Fleet
        from mali_gemm_lab.sweeps.cluster.runner import ClusterRunner
    except ImportError as error:
        raise ValueError(f"a scheduler needs Dask ({error}): run pip install distributed") from None
    with closing(Fleet(address.strip(), device)) as fleet:
        yield [ClusterRunner(fleet, info) for info in fleet.kinds(stop or Stop())]


def side_by_side(work: Callable[[_Item], object], sessions: Sequence[_Item], stop: Stop) -> None:
    """Keep every kind of device busy at once. If one fails, the others finish first."""
    if len(sessions) == 1:
        work(sessions[0])
        return
    with futures.ThreadPoolExecutor(len(sessions), "mali-gemm-lab device") as threads:
        try:
            runs = [threads.submit(work, session) for session in sessions]
            futures.wait(runs)
        except BaseException:
            stop.request()  # Ctrl-C reaches only this thread
            raise
    for run in sorted(runs, key=lambda run: isinstance(run.exception(), Stopped)):
        run.result()
