"""A device that builds and runs kernels, but gets them wrong, is never used."""

import platform
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.backends.opencl import Device, self_test
from tests.support import commands, runtimes
from tests.support.commands import LAB

PRODUCT = """
import numpy as np, mali_gemm_lab as lab
print("listed:", lab.devices())
a, b = np.ones((8, 15), np.float32), np.ones((15, 17), np.float32)
try:
    print(np.unique(lab.ops.gemm(a, b, lab.config("native", m0=6, n0=16, k0=8))))
except lab.NoDevice as error:
    print("NoDevice:", error)
"""
ZEN_4 = 0xA10F11


@pytest.fixture
def only_the_embedded_pocl(tmp_path):
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the embedded PoCL exists only for x86-64 Linux")
    unset = dict.fromkeys(["MALI_GEMM_LAB_DEVICE", "MALI_GEMM_LAB_POCL_HOME"])
    return unset | {"MALI_GEMM_LAB_HOME": tmp_path / "home", "OCL_ICD_VENDORS": tmp_path}


def test_a_compiler_that_is_wrong_only_on_wide_bytes_is_refused(pocl, tmp_path):
    faulty = {
        "POCL_EXTRA_BUILD_FLAGS": "-D_cl_convert_uchar16_sat=_cl_convert_uchar16",
        "MALI_GEMM_LAB_HOME": tmp_path,
        "MALI_GEMM_LAB_DEVICE": pocl.driver,
        "OCL_ICD_VENDORS": tmp_path,
    }
    fault = "computes wrong numbers with vectors of 16 elements"
    printed = commands.run(sys.executable, "-c", PRODUCT, **faulty)
    assert "listed: []" in printed
    assert f"NoDevice: {pocl.name} {fault}" in printed
    assert fault in commands.run(*LAB, "sweep", "8x8x8", "--target", "g76", status=2, **faulty)
    assert f"NO: it {fault}" in commands.run(*LAB, "doctor", status=1, **faulty)


def test_the_embedded_pocl_is_refused_on_a_zen_4(only_the_embedded_pocl, tmp_path):
    source, library = Path(runtimes.__file__).with_name("pose_as_amd.c"), tmp_path / "zen4.so"
    compiler = [runtimes.tool("clang"), "-shared", "-fPIC", f"-DSIGNATURE={ZEN_4}"]
    subprocess.run([*compiler, source, "-o", library], check=True)
    if not {"avx512f", "cpuid_fault"} <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("this CPU cannot pose as a Zen 4, which takes AVX-512 and a trap for CPUID")
    zen_4 = only_the_embedded_pocl | {"LD_PRELOAD": library}
    printed = commands.run(sys.executable, "-c", PRODUCT, **zen_4)
    assert "listed: []" in printed
    assert "`mali-gemm-lab setup` installs a CPU device" in printed


def test_a_failure_is_remembered_but_tried_again_before_giving_up(pocl, monkeypatch, tmp_path):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))
    assert self_test.remembered_fault(pocl.info) is None
    self_test.run_in_child(pocl.info, attrgetter("name"))  # any text is a fault
    device = Device(pocl.handle)
    assert device.fault == pocl.name
    assert lab.device(device) is device
    assert self_test.remembered_fault(pocl.info) == ""
