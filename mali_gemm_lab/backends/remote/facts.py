"""Ask an agent what its devices are."""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from mali_gemm_lab.backends.opencl.constants import device_info, platform_info
from mali_gemm_lab.backends.opencl.describe import EXTRA_PARAMETERS, describe
from mali_gemm_lab.backends.remote import wire
from mali_gemm_lab.backends.remote.link import Link
from mali_gemm_lab.backends.remote.untrusted import plain_line
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice

LIBRARY_VARIABLE = "MALI_GEMM_LAB_REMOTE_OPENCL"
_MOST_DEVICES, _MOST_ANSWER_BYTES = 32, 2**16
_TEXTS = ("name", "version", "driver_version", "opencl_c_version")
# Each with the largest value that is believed, since sizes and loops on this machine follow some.
_NUMBERS = {
    "type": 2**32, "image_support": 1, "max_compute_units": 2**12, "native_vector_width_float": 64,
    "max_work_group_size": 2**16, "max_work_item_dimensions": 16, "local_mem_size": 2**32,
    "global_mem_cache_size": 2**32, "global_mem_size": 2**44, "max_mem_alloc_size": 2**44,
    "mem_base_addr_align": 2**16, "image2d_max_width": 2**31, "image2d_max_height": 2**31,
    "profiling_timer_resolution": 10**9,
}  # fmt: skip
_MOST_EXTRA = 2**12


def listed_devices(link: Link, machine: str, library: str) -> list[DeviceInfo]:
    """In the agent's order. Raises NoDevice if it has none."""
    status, data = link.attempt(
        wire.Opcode.LIST_DEVICES, wire.text(library), _MOST_ANSWER_BYTES, lambda *reply: reply
    )()
    if status or not (count := min(int.from_bytes(data[:4], "little"), _MOST_DEVICES)):
        cause = plain_line(data, 600).rstrip("; ") if status else "its driver lists no device"
        raise NoDevice(
            f"{machine} has no OpenCL library that works ({cause or 'none was found'}). On a "
            "board, install the vendor's libmali; some phones have no OpenCL at all. If the "
            f"library has an unusual place, set {LIBRARY_VARIABLE} on this machine to its path"
        )
    asked = [_ask_about(link, index) for index in range(count)]
    return [answer() for answer in asked]


def _ask_about(link: Link, index: int) -> Callable[[], DeviceInfo]:
    def ask(parameter: int, of_platform: bool = False) -> Callable[[], bytes]:
        request = wire.u32(index, of_platform, parameter)
        return link.attempt(wire.Opcode.QUERY_DEVICE, request, _MOST_ANSWER_BYTES, lambda _, b: b)

    names = (*_TEXTS, *_NUMBERS, "extensions", "max_work_item_sizes")
    own = {name: ask(getattr(device_info, name.upper())) for name in names}
    platform = {n: ask(getattr(platform_info, n.upper()), True) for n in ("name", "version")}
    extra = {parameter: ask(parameter) for parameter in EXTRA_PARAMETERS}

    def number(data: bytes, most: int) -> int:
        return min(int.from_bytes(data[:8], "little"), most)

    def described() -> DeviceInfo:
        facts: dict[str, Any] = {name: plain_line(own[name]()) for name in _TEXTS}
        facts |= {name: number(own[name](), most) for name, most in _NUMBERS.items()}
        sides = own["max_work_item_sizes"]()
        width = max(len(sides) // max(facts["max_work_item_dimensions"], 1), 1)
        handle = SimpleNamespace(
            **facts,
            extensions=plain_line(own["extensions"](), _MOST_ANSWER_BYTES),
            max_work_item_sizes=[number(sides[i * width :][:width], 2**31) for i in range(3)],
            platform=SimpleNamespace(
                **{name: plain_line(data()) for name, data in platform.items()}
            ),
        )
        info = describe(handle, lambda parameter: number(extra[parameter](), 2**32) % _MOST_EXTRA)
        return replace(info, compute_units=max(info.compute_units, 1))

    return described
