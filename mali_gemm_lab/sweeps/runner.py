"""What a session needs of the place where its tasks are carried out."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.task import Task


class Runner(Protocol):
    """One kind of device, here or on a cluster."""

    info: DeviceInfo

    def run(self, tasks: Iterable[Task], stop: Stop) -> Iterator[tuple[Task, list[Result]]]:
        """Each task with its results, in any order. Raises Stopped when `stop` is due."""
