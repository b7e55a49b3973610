"""The OpenCL runtimes and tools that tests need, and what happens when one is missing."""

import os
import shutil

import pytest

import mali_gemm_lab as lab

_SHORT_NAMES = {"Portable Computing Language": "pocl", "Intel(R) OpenCL": "intel"}


def short_name(device):
    return _SHORT_NAMES.get(device.platform, device.platform)


def under_test():
    """A CPU device of each platform or, on a board that has none, its GPU. TESTS_DEVICE names one
    to take in their place."""
    if name := os.environ.get("TESTS_DEVICE"):
        return [lab.device(name)]
    cpus = {item.platform: item for item in reversed(lab.devices()) if item.info.kind == "cpu"}
    return sorted(cpus.values(), key=short_name) or [lab.device()]


def find(name):
    return next((item for item in under_test() if short_name(item) == name), None)


def required(found, name):
    """A user need not have it, but CI must: a skip there would hide a whole group of tests."""
    if found:
        return found
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{name} is missing, and CI must have it: see .ci/run")
    pytest.skip(f"{name} is not available here")


def tool(name):
    return required(shutil.which(name), name)


def quickest():
    """For tests that build many programs: Intel's compiler is the faster."""
    return find("intel") or under_test()[0]
