"""Keep every run away from the user's own files, and offer the OpenCL devices present."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mali_gemm_lab.core.resources import home

pytest.register_assert_rewrite("tests.support")

# Intel's compiler is several times faster when it does not vectorise across work-items.
os.environ.setdefault("CL_CONFIG_CPU_VECTORIZER_MODE", "1")

# Otherwise each of the tests' hundreds of child processes compiles the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# The tests use the PoCL that `mali-gemm-lab setup` installed, if any, and download none unasked.
os.environ.setdefault("MALI_GEMM_LAB_POCL_HOME", str(home()))
# Where `setup --acl` has put ACL. Parallel workers start with the temporary home already set.
USERS_HOME = Path(os.environ.setdefault("TESTS_USERS_HOME", str(home())))
os.environ["MALI_GEMM_LAB_AUTO_SETUP"] = "0"
# With a temporary folder of its own, a test process does not wait for another's turn on the CPU.
tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="mgl-")
atexit.register(shutil.rmtree, tempfile.tempdir, ignore_errors=True)
os.environ["MALI_GEMM_LAB_HOME"] = tempfile.mkdtemp(prefix="home-")
# Parallel workers inherit this folder, so each kernel is built once.
_binaries = os.environ.setdefault("TESTS_BINARIES", tempfile.mkdtemp(prefix="binaries-"))
(home() / "binaries").symlink_to(_binaries)

# `doctor` and every view ask adb for phones. No test may start the user's adb server.
(_no_phones := Path(tempfile.mkdtemp(prefix="bin-"), "adb")).write_text("#!/bin/sh\n")
_no_phones.chmod(0o755)
os.environ.setdefault("TESTS_USERS_PATH", os.environ["PATH"])
os.environ["PATH"] = f"{_no_phones.parent}{os.pathsep}{os.environ['PATH']}"

from mali_gemm_lab.backends.acl.installation import find_acl  # noqa: E402
from mali_gemm_lab.sweeps import session  # noqa: E402
from tests.support import runtimes  # noqa: E402

# Parallel tests keep the machine busy, so nearly every final would wait for a verdict in vain.
session.PATIENCE_S = 0.05

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,  # an example may have to build a kernel
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure():
    if pocl := runtimes.find("pocl"):
        os.environ.setdefault("MALI_GEMM_LAB_DEVICE", pocl.platform)


@pytest.fixture(scope="session", params=runtimes.under_test(), ids=runtimes.short_name)
def device(request):
    """Each CPU runtime in turn."""
    return request.param


@pytest.fixture(scope="session")
def quick_device():
    return runtimes.quickest()


@pytest.fixture(scope="session")
def intel():
    """The one runtime here with real half, images from buffers and dot8."""
    return runtimes.required(runtimes.find("intel"), "Intel's CPU runtime")


@pytest.fixture(scope="session")
def acl():
    """The folder of a real ACL."""
    places = [USERS_HOME / "acl" / "debian", Path("/usr/local"), Path("/usr")]
    runtimes.tool("g++")
    for place in places:
        with suppress(ValueError):
            find_acl(place)
            return place
    return runtimes.required(None, "Arm Compute Library")


@pytest.fixture(scope="session")
def pocl():
    """The runtime on which every stand-in is used."""
    return runtimes.required(runtimes.find("pocl"), "PoCL")


@pytest.fixture
def short_search(monkeypatch):
    """A search ends by itself, after one config of each family. A short budget in its place would
    find nothing on a slow machine."""
    from mali_gemm_lab.sweeps.tune import candidates

    every = candidates._configs_of
    monkeypatch.setattr(candidates, "_configs_of", lambda item: islice(every(item), 1))
