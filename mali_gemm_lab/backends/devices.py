"""`lab.device`: a device of this machine by its name, or a remote one by its address."""

import os

from mali_gemm_lab.backends.opencl import discovery
from mali_gemm_lab.backends.remote.device import RemoteDevice, remote_device
from mali_gemm_lab.core.address import is_address

Device = discovery.Device | RemoteDevice
DeviceChoice = str | Device | None


def address_of(choice: object) -> str:
    """The address that this choice of device stands for, or nothing if it is of this machine."""
    if isinstance(choice, RemoteDevice):
        return choice.address
    name = choice or os.environ.get(discovery.DEVICE_VARIABLE)
    return str(name) if is_address(name) else ""


def device(name: DeviceChoice = None) -> Device:
    """Return a working device. If none is named and none works, install a CPU device first.

    Args:
        name: Part of a platform's or a device's name, in any letter case, or the address of a phone
            or a board: `adb://`, `adb://SERIAL` or `ssh://user@host:port`. `#name` after an address
            picks among that machine's devices. The default is the variable `MALI_GEMM_LAB_DEVICE`
            or, without that, the first of `devices()`.

    Raises:
        NoDevice: No device matches, none that matches passes the self-test, or an address cannot be
            reached.
    """
    if isinstance(name, RemoteDevice):
        return name
    return remote_device(address) if (address := address_of(name)) else discovery.device(name)
