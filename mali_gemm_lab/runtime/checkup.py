"""Try every listed device, in child processes: this one never loads a driver."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.runtime import discovery, peaks, probes
from mali_gemm_lab.runtime.isolation import Child, Failed


@dataclass
class Checkup:
    info: DeviceInfo
    fault: str = ""  # why it runs no kernel at all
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
    chosen = discovery.device()
    return f"{chosen.name} on {chosen.platform}"


def _tried(child: Child, index: int, capability: str | None = None) -> str:
    try:
        return child.call(_fault, index, capability)
    except Failed as error:
        return str(error)


def checkups(child: Child, remeasure: bool = False) -> Iterator[Checkup]:
    """Raises Failed if the devices cannot even be listed."""
    for index, info in enumerate(child.call(_listed)):
        checkup = Checkup(info, _tried(child, index))
        if not checkup.fault:
            try:
                checkup.measured = child.call(_peaks, index, remeasure)
            except Failed as error:
                checkup.measured = str(error)
            checkup.capabilities = {
                name: _tried(child, index, name) for name in probes.CAPABILITIES
            }
        yield checkup


def default_device(child: Child) -> str:
    try:
        return child.call(_default)
    except Failed as error:
        return f"none: {str(error).partition(' `mali-gemm-lab doctor`')[0]}"
