"""Descriptions of Malis, for plans that are inspected or compiled but never run."""

import copy
from dataclasses import replace

from mali_gemm_lab import families
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job

MMUL = "cl_arm_matrix_multiply"
KHRONOS_DOT = "cl_khr_integer_dot_product"
ARM_DOT_ACC = "cl_arm_integer_dot_product_accumulate_int8"
ARM_DOT = "cl_arm_integer_dot_product_int8"


def mali(*extensions, **facts):
    usual = {
        "name": "Mali-G715 r0p0",
        "extensions": frozenset({"cl_khr_fp16", "cl_khr_image2d_from_buffer", *extensions}),
        "language_option": "-cl-std=CL3.0",
        "non_uniform_groups": True,
        "pitch_align": 64,
        "max_image_w": 65536,
        "max_image_h": 65536,
    }
    return DeviceInfo(**usual | facts)


NEWEST = mali(MMUL, KHRONOS_DOT, ARM_DOT_ACC, ARM_DOT, has_mmul_f16=True)


def plan_for(config, problem, device=NEWEST):
    return families.plan(families.as_configs(config)[0], Job.measuring(problem), device)


def with_gpu_spellings(device):
    """The same real device, which the families take for a GPU under its maker's driver."""
    disguised = copy.copy(device)
    disguised.info = replace(device.info, kind="gpu")
    return disguised


def with_mesas_spellings(device):
    """The same real device, which the families take for a Mali under Mesa's driver."""
    disguised = copy.copy(device)
    disguised.info = replace(device.info, name=f"{device.name} (Panfrost)", kind="gpu")
    return disguised
