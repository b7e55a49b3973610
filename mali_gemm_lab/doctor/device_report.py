"""What `doctor` says about one device."""

import csv
from collections.abc import Iterator

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.doctor.checkup import Checkup
from mali_gemm_lab.doctor.probes import claimed
from mali_gemm_lab.heuristics.acl.releases import RELEASES
from mali_gemm_lab.heuristics.acl.targets import model_name, parse_device_name
from mali_gemm_lab.measuring.executor import Reading
from mali_gemm_lab.measuring.machine.sensors import Sensors

Row = tuple[str, str]


def target_rows(info: DeviceInfo) -> Iterator[Row]:
    model = model_name(info.name) or ""
    for release, traits in RELEASES.items():
        target = parse_device_name(info.name, release)
        if not info.is_mali:
            quirk = ", as for anything that is not a Mali; the lab assumes none"
        elif target == model.lower():
            quirk = ""
        elif target.upper() in info.name:
            quirk = f": ACL finds {target.upper()} in the name, and takes this {model} for one"
        else:
            quirk = f": ACL does not know the name {model}, and uses generic rules"
        yield f"ACL {', '.join((release, *traits.aliases))}", f"target {target}{quirk}"


def _known_rows(info: DeviceInfo) -> Iterator[Row]:
    with resource("data", "devices.csv").open(encoding="utf-8", newline="") as file:
        reports = [row for row in csv.DictReader(file) if row["device_name"] == info.name]
    for report in reports:
        if report["hardware"] and report["source_url"]:
            yield "reported on", f"{report['hardware']} ({report['source_url'].split()[0]})"
    if "LODX" in info.name:
        yield "note", "this is an older driver's name for the G610: --target g610 shows its rules"


def _verdict(fault: str, is_claimed: bool) -> str:
    if is_claimed:
        return f"NO, though the driver claims it: it {fault}" if fault else "yes"
    return (
        "no" if fault else "works, though the driver does not claim it, so the lab leaves it unused"
    )


def _sensors(reading: Reading) -> str:
    parts = (
        f"{reading.clock_mhz:.0f} MHz" if reading.clock_mhz else "",
        f"governor {reading.governor}" if reading.governor else "",
        "" if reading.temperature_c is None else f"{reading.temperature_c:.0f} C",
        "THROTTLED" if reading.throttled else "",
    )
    return ", ".join(filter(None, parts)) or "none found"


def rows(checkup: Checkup) -> Iterator[Row]:
    info = checkup.info
    if info.remote:
        yield "address", info.remote.address
    yield "platform", info.platform
    yield "driver", info.driver
    if info.is_mali and "arm" not in info.platform.lower():
        yield "note", "not Arm's driver: another compiler may rank configs differently"
    yield "runs", f"NO: it {checkup.fault}" if checkup.fault else "yes"
    yield "size", f"{info.compute_units} compute units, work-groups to {info.max_work_group_size}"
    yield from target_rows(info)
    yield from _known_rows(info)
    for name, fault in checkup.capabilities.items():
        yield name, _verdict(fault, claimed(name, info))
    yield (
        "sensors",
        _sensors(checkup.reading or (Reading() if info.remote else Sensors(info).read())),
    )
    if not isinstance(checkup.measured, str):
        for dtype, gflops in checkup.measured.gflops.items():
            yield f"peak {dtype}", f"{gflops:,.1f} GFLOPS"
        yield "peak bandwidth", f"{checkup.measured.bandwidth_gbs:,.1f} GB/s"
    elif checkup.measured:
        yield "peaks", f"not measured: {checkup.measured}"
