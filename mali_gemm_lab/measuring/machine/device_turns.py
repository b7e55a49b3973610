"""One measurement at a time on each device, whoever on this machine starts it."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.file_locks import locked


def turn_on(
    device: DeviceInfo, on_wait: Callable[[], object], check: Callable[[], None] = lambda: None
) -> AbstractContextManager[None]:
    """The arguments after `device` are those of `locked`."""
    hardware = "cpu" if device.kind == "cpu" else device.name  # CPU runtimes share the cores
    hardware += device.remote.boot_id if device.remote else ""
    name = hashlib.sha256(hardware.encode()).hexdigest()[:16]
    # Not in the lab's home: other users, and other homes, have the same device.
    return locked(Path(tempfile.gettempdir(), f"mali-gemm-lab-turn-{name}"), on_wait, check)


def is_taken(device: DeviceInfo) -> bool:
    def give_up() -> None:
        raise BlockingIOError

    try:
        with turn_on(device, give_up):
            return False
    except BlockingIOError:
        return True
