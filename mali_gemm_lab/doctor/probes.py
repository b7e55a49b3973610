"""Try each optional capability with a small kernel: extension lists are not always true."""

import copy
from dataclasses import replace

import numpy as np

from mali_gemm_lab.backends.devices import Device
from mali_gemm_lab.core.device import DOT8_EXTENSIONS, DeviceInfo
from mali_gemm_lab.core.plan import Buffer, Image, Launch, Plan, Program
from mali_gemm_lab.families.support.source import build_options, kernel_source
from mali_gemm_lab.measuring.execution import execute
from mali_gemm_lab.measuring.executor import BuildFailed, DriverError

_KHRONOS_DOT, _ARM_DOT_ACCUMULATE, _ARM_DOT = DOT8_EXTENSIONS
# Each capability's macro in kernels/probes.cl, and the extension that announces it.
CAPABILITIES = {
    "f16": ("HALF", "cl_khr_fp16"),
    "image from buffer": ("IMAGE", "cl_khr_image2d_from_buffer"),
    "dot8 (Khronos)": ("DOT8_KHRONOS", _KHRONOS_DOT),
    "dot8 (arm_dot_acc)": ("DOT8_ARM_ACCUMULATE", _ARM_DOT_ACCUMULATE),
    "dot8 (arm_dot)": ("DOT8_ARM", _ARM_DOT),
    "mmul": ("MMUL", "cl_arm_matrix_multiply"),
    "non-uniform groups": ("NON_UNIFORM", None),
}
_ITEMS = 16
_UNEVEN_GROUP = 6


def claimed(capability: str, info: DeviceInfo) -> bool:
    extension = CAPABILITIES[capability][1]
    return extension in info.extensions if extension else info.non_uniform_groups


def _expected(macro: str, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if macro == "IMAGE":
        return b[2::4][:_ITEMS]
    if macro == "MMUL":
        return (a[:_ITEMS].reshape(4, 4) @ b[:_ITEMS].reshape(4, 4)).ravel()
    if macro == "NON_UNIFORM":
        return np.repeat([6, 6, 4], [6, 6, 4])
    return (a * b).reshape(-1, 4).sum(axis=1)[:_ITEMS]


def fault(capability: str, device: Device) -> str:
    """Why the capability does not work here, or nothing."""
    macro, info, group = CAPABILITIES[capability][0], device.info, _ITEMS
    if macro == "NON_UNIFORM":
        # Unless the device claims it, the grid would be rounded up and nothing would be tried.
        option = info.language_option or "-cl-std=CL2.0"
        device, group = copy.copy(device), _UNEVEN_GROUP
        device.info = info = replace(info, non_uniform_groups=True, language_option=option)
    pitch = 4 * max(info.pitch_align, 64)
    rows = np.random.default_rng(0).integers(-9, 10, (2, pitch)).astype(np.float32)
    launch = Launch(
        "probe",
        Program(kernel_source("probes.cl"), build_options(info, {macro: 1})),
        "probe",
        (Image("a") if macro == "IMAGE" else "a", "dst", pitch),
        (_ITEMS, 1, 1),
        (group, 1, 1),
    )
    buffers = (Buffer("a", rows.shape, rows.dtype), Buffer("dst", (_ITEMS,), rows.dtype))
    try:
        answer = execute(device.executor(), Plan(buffers, (launch,)), {"a": rows})
    except BuildFailed as error:
        causes = [line.partition("error:")[2] for line in str(error).splitlines()]
        return f"does not build: {next(filter(None, causes), str(error)).strip()}"
    except DriverError as error:
        return f"does not run: {error}"
    return "" if np.array_equal(answer, _expected(macro, *rows)) else "gives a wrong answer"
