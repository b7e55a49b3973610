"""A child process that holds a device, so that a driver's crash or hang costs only one point."""

from collections.abc import Callable
from typing import Any, TypeVar

from mali_gemm_lab.backends.opencl.build_folder import check_room_to_build
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.processes.python_child import PythonChild
from mali_gemm_lab.sweeps.local import service

START_LIMIT_S = 300.0  # the first start runs each device's self-test
_SLOW_LINK_S = 1800.0
# A BLAS's threads spin after the reference answer, and would slow a CPU device's launches.
_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

_Answer = TypeVar("_Answer")


class Worker:
    """Opens its device when it is first called, and the same device again after a death."""

    def __init__(self, device: str | int | None) -> None:
        self.device = device
        self.info: DeviceInfo | None = None
        # What a kernel prints is for its author to see.
        self.child = PythonChild(START_LIMIT_S, environment=_ONE_BLAS_THREAD, shows_output=True)

    def open(self, stop: Stop) -> DeviceInfo:
        if self.info is None or not self.child.running:
            try:
                self.device, self.info = self._call(
                    START_LIMIT_S, stop, service.open_device, self.device, self.info
                )
            except Failed as error:
                check_room_to_build()
                raise NoDevice(
                    f"the OpenCL driver failed while starting ({error}). "
                    "`mali-gemm-lab doctor` tells more."
                ) from None
        assert self.info is not None
        return self.info

    def call(
        self, limit_s: float, stop: Stop, function: Callable[..., _Answer], *args: Any
    ) -> _Answer:
        """After any error no process is left, so that the next call starts from a clean one."""
        if self.open(stop).remote:
            within = (service.timed_by_agent, limit_s, function)
            return self._call(limit_s + _SLOW_LINK_S, stop, *within, *args)
        return self._call(limit_s, stop, function, *args)

    def _call(
        self, limit_s: float, stop: Stop, function: Callable[..., _Answer], *args: Any
    ) -> _Answer:
        try:
            return self.child.call(function, *args, limit_s=limit_s, stop=stop)
        except BaseException:
            self.child.close()
            raise
