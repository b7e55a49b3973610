"""Try devices, in child processes: this one never loads a driver."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from mali_gemm_lab.backends import devices
from mali_gemm_lab.backends.opencl import discovery, self_test
from mali_gemm_lab.backends.opencl.drivers import installed_pocl_fault
from mali_gemm_lab.backends.opencl.platforms import installed_platforms
from mali_gemm_lab.backends.opencl.pocl.installed_pocl import installed_pocl
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice, NoWorkingDevice
from mali_gemm_lab.doctor import peaks, probes
from mali_gemm_lab.measuring.executor import Reading
from mali_gemm_lab.measuring.machine.device_turns import is_taken
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.processes.python_child import PythonChild

_CONNECTING_S = 20.0
_FIRST_CONNECTION_S = 300.0  # the agent is built and copied


@dataclass
class Checkup:
    info: DeviceInfo
    fault: str = ""  # how it fails the self-test
    capabilities: dict[str, str] = field(default_factory=dict)  # each one's fault, or ""
    measured: peaks.Peaks | str = ""  # or why not
    reading: Reading | None = None  # of a remote device's sensors


def _listed() -> list[DeviceInfo]:
    return [item.info for item in discovery.listed_devices()]


# A device's number in this machine's list, or a remote one's address.
Place = int | str


def _device_at(place: Place) -> devices.Device:
    return discovery.listed_devices()[place] if isinstance(place, int) else devices.device(place)


def _info(place: Place) -> DeviceInfo:
    return _device_at(place).info


def _self_test_fault(index: int) -> str:
    return discovery.listed_devices()[index].fault


def _capability_fault(place: Place, capability: str) -> str:
    return probes.fault(capability, _device_at(place))


def _peaks(place: Place, remeasure: bool) -> peaks.Peaks:
    return peaks.measure(_device_at(place), remeasure=remeasure)


def _reading(place: Place) -> Reading:
    return _device_at(place).executor().read_sensors()


def _default() -> str:
    if address := devices.address_of(None):
        return f"{address}, as {discovery.DEVICE_VARIABLE} says"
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


def _tried(child: PythonChild, test: Callable[..., str], *args: object) -> str:
    try:
        return child.call(test, *args)
    except Failed as error:
        return str(error)


def _measured(
    child: PythonChild, place: Place, info: DeviceInfo, remeasure: bool
) -> peaks.Peaks | str:
    if is_taken(info):
        return "a sweep is using the device, and each would spoil the other's times"
    try:
        return child.call(_peaks, place, remeasure)
    except (Failed, NoDevice) as error:
        return str(error)


def _examined(child: PythonChild, place: Place, info: DeviceInfo, remeasure: bool) -> Checkup:
    checkup = Checkup(info)
    if info.remote:
        with suppress(Failed):  # before the peaks heat the device
            checkup.reading = child.call(_reading, place)
    checkup.measured = _measured(child, place, info, remeasure)
    for name in probes.CAPABILITIES:
        checkup.capabilities[name] = _tried(child, _capability_fault, place, name)
    return checkup


def checkups(child: PythonChild, remeasure: bool = False) -> Iterator[Checkup]:
    """Raises Failed if the devices cannot even be listed."""
    for index, info in enumerate(child.call(_listed)):
        self_test.forget(info)
        if fault := _tried(child, _self_test_fault, index):
            yield Checkup(info, fault)
        else:
            yield _examined(child, index, info, remeasure)


def remote_checkup(address: str, limit_s: float, remeasure: bool) -> Checkup:
    """Raises NoDevice with the cause and the remedy."""
    with PythonChild(limit_s + _CONNECTING_S) as child:
        try:
            info = child.call(_info, address, limit_s=_FIRST_CONNECTION_S)
        except Failed as error:
            raise NoDevice(f"{address} could not be opened: {error}") from None
        return _examined(child, address, info, remeasure)


def default_device(child: PythonChild) -> str:
    try:
        return child.call(_default)
    except (Failed, NoDevice) as error:
        return f"none: {str(error).partition(' `mali-gemm-lab doctor`')[0]}"
