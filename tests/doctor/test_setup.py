"""Installing a CPU device, for real, where no other works."""

import os
import platform
import shutil
import socket
import sys

import pytest

import mali_gemm_lab as lab
from tests.support import commands, runtimes
from tests.support.commands import LAB

SWEEP = ("sweep", "8x17x15", "--config", "native(m0=6,n0=16,k0=8)", "--samples", "1")
PRODUCT = """
import numpy as np, mali_gemm_lab as lab
assert not lab.devices()  # so the OpenCL loader has already looked for drivers
print("product:", lab.ops.gemm(np.full((1, 5), 2, "f"), np.full((5, 1), 3, "f")).item())
"""


def bare_machine(home):
    """No driver is registered, and there is no linker."""
    unset = ["MALI_GEMM_LAB_DEVICE", "MALI_GEMM_LAB_POCL_HOME", "MALI_GEMM_LAB_AUTO_SETUP"]
    settings = {"MALI_GEMM_LAB_HOME": home, "OCL_ICD_VENDORS": "none.icd", "PATH": home}
    return dict.fromkeys(unset) | settings


@pytest.fixture
def offline(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        proxies = {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": None, "no_proxy": None}
        yield bare_machine(tmp_path) | proxies


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A home in which one installation was killed, and then two ran at once; and their words."""
    home = tmp_path_factory.mktemp("my home")
    machine = bare_machine(home)
    killed = commands.start(*LAB, "setup", **machine)
    with killed:
        online = any("Downloading PoCL" in line for line in killed.stdout)
        runtimes.required(online, "conda-forge's PoCL")
        commands.until(lambda: any(home.glob("pocl-*.downloads/*.lock")))
        killed.kill()
    first = commands.start(sys.executable, "-c", PRODUCT, **machine)
    printed = commands.read_until(first, "Downloading PoCL")
    second = commands.start(*LAB, "setup", **machine)
    return machine, printed + commands.finish(first), commands.finish(second)


@pytest.mark.slow
def test_a_program_installs_a_device_and_goes_on(installed):
    machine, program, setup = installed
    for words in ("MALI_GEMM_LAB_AUTO_SETUP=0", " MB in ", "pocl-cpu 7.", "product: 30.0"):
        assert words in program
    assert "Downloading" not in setup
    assert "PoCL 7." in setup
    assert not list(machine["MALI_GEMM_LAB_HOME"].glob("*.downloads"))


@pytest.mark.slow
def test_a_sweep_is_right_on_an_emulated_zen_5(installed, tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("this Python is not for x86-64")
    # The lab starts its children as sys.executable, so they are emulated too.
    python = tmp_path / "python"
    emulator = f"{runtimes.tool('qemu-x86_64')} -cpu EPYC-Milan,family=26,model=2"
    python.write_text(f'#!/bin/sh\nexec {emulator} "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.executable = {str(python)!r}")
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    # With a folder of vendors, the embedded PoCL is listed too.
    machine = installed[0] | {"OCL_ICD_VENDORS": tmp_path, "PYTHONPATH": search_path}
    commands.run(*LAB, *SWEEP, "--out", tmp_path / "rows.csv", **machine)
    [row] = lab.results(tmp_path / "rows.csv").itertuples()
    assert (row.status, "PoCL 7." in row.driver, "avx512" in row.device) == ("ok", True, False)


@pytest.mark.slow
def test_a_damaged_installation_convicts_no_config_and_setup_mends_it(installed):
    machine, home = installed[0], installed[0]["MALI_GEMM_LAB_HOME"]
    [root] = home.glob(f"pocl-{platform.machine()}")
    shutil.rmtree(root / "share" / "pocl")
    sweep = (*LAB, "sweep", "4x4x4", "--config", "native(m0=3)", "--store", home / "damaged.db")
    assert "its driver is damaged" in commands.run(*sweep, status=2, **machine)
    assert lab.results(home / "damaged.db").empty

    os.truncate(max(root.glob("lib/libLLVM*"), key=os.path.getsize), 2**20)
    assert "is installed, and works" in commands.run(*LAB, "setup", **machine)


def test_setup_does_nothing_where_a_device_works(tmp_path):
    assert "there is nothing to install" in commands.run(*LAB, "setup", MALI_GEMM_LAB_HOME=tmp_path)
    assert not list(tmp_path.glob("pocl-*"))


def test_offline_the_error_gives_the_remedies(offline):
    printed = commands.run(*LAB, *SWEEP, status=2, **offline)
    for words in ("could not be downloaded", "offline", "mali-gemm-lab setup", "pocl-opencl-icd"):
        assert words in printed


@pytest.mark.parametrize(
    "setting", [{"MALI_GEMM_LAB_AUTO_SETUP": 0}, {"MALI_GEMM_LAB_DEVICE": "mali"}], ids=str
)
def test_nothing_is_installed_when_turned_off_or_when_a_device_is_named(offline, setting, tmp_path):
    assert "mali-gemm-lab setup" in commands.run(*LAB, *SWEEP, status=2, **offline | setting)
    assert not list(tmp_path.glob("pocl-*"))
