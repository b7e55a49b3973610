"""Read a driver's answers into a DeviceInfo."""

import ctypes
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pyopencl as cl

from mali_gemm_lab.core.device import DeviceInfo, names_a_mali
from mali_gemm_lab.measuring.machine.memory_limits import memory_limits

_UNIFIED_MEMORY = 0x1035
_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000
_IMAGE_PITCH_ALIGNMENT = 0x104A
_NON_UNIFORM_WORK_GROUP_SUPPORT = 0x1065
_MATRIX_MULTIPLY_CAPABILITIES = 0x41F4
# What pyopencl cannot ask for.
EXTRA_PARAMETERS = (
    _UNIFIED_MEMORY, _IMAGE_PITCH_ALIGNMENT, _NON_UNIFORM_WORK_GROUP_SUPPORT,
    _MATRIX_MULTIPLY_CAPABILITIES, _COMPUTE_CAPABILITY_MAJOR_NV,
)  # fmt: skip

Query = Callable[[int], int]


def _query(handle: cl.Device, parameter: int) -> int:
    """A number, or zero where the driver lacks it."""
    get_info = getattr(ctypes.CDLL(cl._cl.__file__), "clGetDeviceInfo", None)
    value = (ctypes.c_uint64 if parameter == _MATRIX_MULTIPLY_CAPABILITIES else ctypes.c_uint32)(0)
    if get_info is not None:
        size = ctypes.c_size_t(ctypes.sizeof(value))
        get_info(ctypes.c_void_p(handle.int_ptr), parameter, size, ctypes.byref(value), None)
    return value.value


def _non_uniform_option(handle: cl.Device, query: Query, extensions: frozenset[str]) -> str:
    """The build option with which ACL gets non-uniform work-groups, if the device has them."""
    version = re.search(r"OpenCL (\d+)", handle.version)
    major = int(version[1]) if version else 1
    if major >= 3 and query(_NON_UNIFORM_WORK_GROUP_SUPPORT):
        return "-cl-std=CL3.0"
    if major == 2 and "OpenCL C 2" in handle.opencl_c_version:
        return "-cl-std=CL2.0"
    if "cl_arm_non_uniform_work_group_size" in extensions:
        return "-cl-arm-non-uniform-work-group-size"
    return ""


def _has_mmul_f16(query: Query, extensions: frozenset[str]) -> bool:
    if "cl_arm_matrix_multiply" not in extensions:
        return False
    return bool(query(_MATRIX_MULTIPLY_CAPABILITIES) & 1)


def _has_ampere_ptx(query: Query, extensions: frozenset[str]) -> bool:
    is_nvidias = "cl_nv_device_attribute_query" in extensions
    return is_nvidias and query(_COMPUTE_CAPABILITY_MAJOR_NV) >= 8


def _kind(handle: cl.Device) -> str:
    is_gpu, is_cpu = (bool(handle.type & bit) for bit in (cl.device_type.GPU, cl.device_type.CPU))
    # A simulator claims to be both.
    return "other" if is_gpu == is_cpu else "gpu" if is_gpu else "cpu"


def _shares_host_memory(handle: cl.Device, query: Query) -> bool:
    return _kind(handle) != "gpu" or names_a_mali(handle.name) or bool(query(_UNIFIED_MEMORY))


def describe(handle: Any, query: Query | None = None) -> DeviceInfo:
    """`handle` is pyopencl's device, or has its fields. `query` answers for EXTRA_PARAMETERS."""
    query = query or partial(_query, handle)
    platform = handle.platform
    extensions = frozenset(handle.extensions.split())
    option = _non_uniform_option(handle, query, extensions)
    images = bool(handle.image_support)
    return DeviceInfo(
        name=handle.name.strip(),
        platform=platform.name.strip(),
        driver=" ".join(f"{platform.version}; {handle.driver_version}".split()),
        kind=_kind(handle),
        extensions=extensions,
        language_option=option,
        non_uniform_groups=bool(option),
        compute_units=handle.max_compute_units,
        vector_width=handle.native_vector_width_float,
        max_work_group_size=handle.max_work_group_size,
        max_work_item_sizes=tuple(handle.max_work_item_sizes),
        local_memory_bytes=handle.local_mem_size,
        cache_bytes=handle.global_mem_cache_size,
        memory_bytes=handle.global_mem_size,
        max_buffer_bytes=handle.max_mem_alloc_size,
        sub_buffer_align_bytes=max(handle.mem_base_addr_align // 8, 1),
        shares_host_memory=_shares_host_memory(handle, query),
        host_limits=memory_limits(),
        pitch_align=query(_IMAGE_PITCH_ALIGNMENT) if images else 0,
        max_image_w=handle.image2d_max_width if images else 0,
        max_image_h=handle.image2d_max_height if images else 0,
        timer_resolution_ns=handle.profiling_timer_resolution,
        has_mmul_f16=_has_mmul_f16(query, extensions),
        has_ampere_ptx=_has_ampere_ptx(query, extensions),
    )
