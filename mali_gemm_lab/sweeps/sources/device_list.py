"""List the devices from a child process: a driver must not stall or crash the notebook."""

from collections.abc import Callable
from contextlib import suppress

from mali_gemm_lab.backends.devices import address_of
from mali_gemm_lab.backends.opencl.discovery import devices, working_device
from mali_gemm_lab.backends.opencl.pocl.setup import with_automatic_setup
from mali_gemm_lab.backends.remote.phones import phones
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.processes.python_child import PythonChild
from mali_gemm_lab.sweeps.local.runner import local_runner
from mali_gemm_lab.sweeps.local.worker import START_LIMIT_S


def find_devices(may_install: bool, tell: Callable[[str], object]) -> dict[str, DeviceInfo]:
    """The working devices, the default first, by a name for `device=`. Raises NoDevice."""
    return with_automatic_setup(_listed_by_a_child, tell) if may_install else _listed_by_a_child()


def attached_phones() -> dict[str, str]:
    """The address of each, by its label. Nothing is sent to them."""
    try:
        return {phone.label: phone.address for phone in phones()}
    except NoDevice:  # `doctor` tells why
        return {}


def default_address() -> str:
    return address_of(None)


def reach(address: str) -> DeviceInfo:
    """Connect, and leave the connection open for a sweep. Raises NoDevice or ValueError."""
    return local_runner(address, Stop()).info


def _listed_by_a_child() -> dict[str, DeviceInfo]:
    try:
        with PythonChild(START_LIMIT_S) as child:
            return child.call(_working_devices)
    except Failed as error:
        raise NoDevice(str(error)) from None


def _working_devices() -> dict[str, DeviceInfo]:
    found = {}
    for item in dict.fromkeys([working_device(), *devices()]):
        # Two runtimes may give one processor names of which one contains the other.
        for name in (item.name, item.platform, item.driver):
            with suppress(NoDevice):
                if working_device(name) is item:
                    found[name] = item.info
                    break
    return found
