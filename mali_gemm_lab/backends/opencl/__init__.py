"""This machine's OpenCL devices. The only package that imports pyopencl."""

import os

# PoCL otherwise compiles each kernel again for every local size, at up to 0.6 s each.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# Unpinned, PoCL's threads often wake on one core. It would pin them outside a restricted mask.
if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == os.cpu_count():
    os.environ.setdefault("POCL_AFFINITY", "1")
# pyopencl's disk cache takes a lock that a killed process leaves behind, stalling later builds.
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")

from mali_gemm_lab.backends.opencl.discovery import Device, device, devices

__all__ = ["Device", "device", "devices"]
