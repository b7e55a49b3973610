"""A device at the far end of adb or ssh."""

import math
import os
import threading
from itertools import count

from mali_gemm_lab.backends.remote.connection import Connection
from mali_gemm_lab.backends.remote.executor import RemoteExecutor
from mali_gemm_lab.backends.remote.programs import RemotePrograms
from mali_gemm_lab.backends.remote.untrusted import plain_line
from mali_gemm_lab.backends.self_test_case import fault_of
from mali_gemm_lab.core.address import Address, as_address
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.measuring.executor import DriverError, KernelLimits
from mali_gemm_lab.processes.failures import Died


class RemoteDevice:
    """A phone's or a board's OpenCL device. `name` and `driver` are those of the results frame."""

    def __init__(self, address: Address) -> None:
        self._connection = _working(address)
        self.info = info = self._connection.info
        self.name, self.platform, self.driver = info.name, info.platform, info.driver
        self.address = info.remote.address if info.remote else ""
        self._lock = threading.Lock()

    @property
    def connection(self) -> Connection:
        """A new agent takes the place of one that has crashed, lost its link or idled too long."""
        with self._lock:
            if not self._connection.link.is_open:
                fresh = _working(as_address(self.address))
                if (fresh.info.name, fresh.info.driver) != (self.name, self.driver):
                    raise NoDevice(f"{self.address} was {self.info}, and is now {fresh.info}")
                self._connection = fresh
            return self._connection

    @property
    def programs(self) -> RemotePrograms:
        return self.connection.programs

    def executor(self) -> RemoteExecutor:
        """Return a new executor. Its memory on the device is freed after it is dropped."""
        return RemoteExecutor(self.connection, self.info)

    def kernel_limits(self, program: Program, kernel: str) -> KernelLimits:
        return self.programs.limits(program, kernel)

    def limit_work(self, limit_s: float) -> None:
        """Once the agent has worked for longer from now on, a wait raises TimedOut and ends it."""
        self._connection.link.limit_work(limit_s)

    def ping(self) -> None:
        """Raises Unreachable if the agent is gone, and starts no other."""
        self._connection.files.memory_bytes()

    def __repr__(self) -> str:
        return f"<{self.name} on {self.platform}, at {self.address}>"


def _working(address: Address) -> Connection:
    """The best device that matches and passes the self-test."""
    faults = []
    for skipped in count():
        try:
            connection = Connection(address, skipped)
        except (Died, DriverError, MemoryError) as error:
            raise NoDevice(
                f"the OpenCL driver of {address.machine} fails as it starts: {error}"
            ) from None
        try:
            fault = fault_of(RemoteExecutor(connection, connection.info))
        except (Died, DriverError, MemoryError) as error:
            fault = f"cannot run a test kernel ({error})"
        if not fault:
            connection.link.limit_work(math.inf)
            return connection
        said = plain_line(connection.link.close()[-300:], 300)
        faults.append(f"{connection.info.name} {fault}" + f", and printed {said!r}" * bool(said))
        if not connection.has_others:
            break
    raise NoDevice(f"no device of {address.machine} works: {'; '.join(faults)}")


_opened: dict[tuple[int, Address], RemoteDevice] = {}


def remote_device(text: str) -> RemoteDevice:
    """A process keeps one agent for each address, for as long as that lives."""
    key = os.getpid(), as_address(text)
    if key not in _opened or not _opened[key]._connection.link.is_open:
        _opened[key] = found = RemoteDevice(key[1])
        _opened[key[0], as_address(found.address)] = found
    return _opened[key]
