"""Devices, builds, launches, checking and timing. The only package that imports pyopencl."""

import os

# PoCL otherwise compiles each kernel again for every local size, at up to 0.6 s each.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# pyopencl's disk cache takes a lock that a killed process leaves behind, stalling later builds.
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")

from mali_gemm_lab.runtime.discovery import Device, device, devices

__all__ = ["Device", "device", "devices"]
