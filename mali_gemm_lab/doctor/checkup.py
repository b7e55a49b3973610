"""Try every listed device, in child processes: this one never loads a driver."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mali_gemm_lab.backends.opencl import discovery, self_test
from mali_gemm_lab.backends.opencl.drivers import installed_pocl_fault
from mali_gemm_lab.backends.opencl.platforms import installed_platforms
from mali_gemm_lab.backends.opencl.pocl.installed_pocl import installed_pocl
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice, NoWorkingDevice
from mali_gemm_lab.doctor import peaks, probes
from mali_gemm_lab.measuring.machine.device_turns import is_taken
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.processes.python_child import PythonChild


@dataclass
class Checkup:
    info: DeviceInfo
    fault: str = ""  # how it fails the self-test
    capabilities: dict[str, str] = field(default_factory=dict)  # each one's fault, or ""
    measured: peaks.Peaks | str = ""  # or why not


def _listed() -> list[DeviceInfo]:
    return [item.info for item in discovery.listed_devices()]


def _fault(index: int, capability: str | None) -> str:
    device = discovery.listed_devices()[index]
    return probes.fault(capability, device) if capability else device.fault


def _peaks(index: int, remeasure: bool) -> peaks.Peaks:
    return peaks.measure(discovery.listed_devices()[index], remeasure=remeasure)


def _default() -> str:
    chosen = discovery.working_device()
    return f"{chosen.name} on {chosen.platform}"


def _retested(installed_only: bool) -> str:
    installed = installed_platforms()
    listed = discovery.listed_devices()
    listed = tuple(d for d in listed if not installed_only or d.handle.platform in installed)
    for item in listed:
        self_test.forget(item.info)
    return str(discovery.first_working(listed).info)


def retested_device(installed_only: bool) -> str:
    """The best device that passes the self-test now. Raises NoWorkingDevice."""
    try:
        with PythonChild(4 * self_test.LIMIT_S) as child:
            return child.call(_retested, installed_only)
    except Failed as error:
        if installed_pocl().complete and (fault := installed_pocl_fault()):
            raise NoWorkingDevice(f"the PoCL that was installed earlier {fault}") from None
        raise NoDevice(
            f"an OpenCL driver fails as it starts ({error}). `mali-gemm-lab doctor` tells which."
        ) from None


def _tried(child: PythonChild, index: int, capability: str | None = None) -> str:
    try:
        return child.call(_fault, index, capability)
    except Failed as error:
        return str(error)


def _measured(
    child: PythonChild, index: int, info: DeviceInfo, remeasure: bool
) -> peaks.Peaks | str:
    if is_taken(info):
        return "a sweep is using the device, and each would spoil the other's times"
    try:
        return child.call(_peaks, index, remeasure)
    except (Failed, NoDevice) as error:
        return str(error)


def checkups(child: PythonChild, remeasure: bool = False) -> Iterator[Checkup]:
    """Raises Failed if the devices cannot even be listed."""
    for index, info in enumerate(child.call(_listed)):
        self_test.forget(info)
        checkup = Checkup(info, _tried(child, index))
        if not checkup.fault:
            checkup.measured = _measured(child, index, info, remeasure)
            checkup.capabilities = {
                name: _tried(child, index, name) for name in probes.CAPABILITIES
            }
        yield checkup


def default_device(child: PythonChild) -> str:
    try:
        return child.call(_default)
    except (Failed, NoDevice) as error:
        return f"none: {str(error).partition(' `mali-gemm-lab doctor`')[0]}"
