"""List the devices from a child process: a driver must not stall or crash the notebook."""

from contextlib import suppress

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice

LIMIT_S = 60.0


def find_devices() -> dict[str, DeviceInfo]:
    """The working devices, the default first, by a name for `device=`. Raises NoDevice."""
    try:
        from mali_gemm_lab.runtime.isolation import Child, Failed
    except ImportError as error:
        raise NoDevice(f"OpenCL does not load: {error}") from None
    try:
        with Child(LIMIT_S) as child:
            return child.call(_working_devices)
    except Failed as error:
        raise NoDevice(str(error)) from None


def _working_devices() -> dict[str, DeviceInfo]:
    from mali_gemm_lab.runtime import device, devices

    found = {}
    for item in dict.fromkeys([device(), *devices()]):
        # Two runtimes may give one processor names of which one contains the other.
        for name in (item.name, item.platform, item.driver):
            with suppress(NoDevice):
                if device(name) is item:
                    found[name] = item.info
                    break
    return found
