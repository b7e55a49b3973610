"""Keep every run away from the user's own files, and offer the OpenCL devices present."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

# Intel's compiler is several times faster when it does not vectorise across work-items.
os.environ.setdefault("CL_CONFIG_CPU_VECTORIZER_MODE", "1")

from tests.support import runtimes  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,  # an example may have to build a kernel
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    home = tempfile.TemporaryDirectory(prefix="mali-gemm-lab-", ignore_cleanup_errors=True)
    config.add_cleanup(home.cleanup)
    os.environ["MALI_GEMM_LAB_HOME"] = home.name
    if pocl := runtimes.find("pocl"):
        os.environ.setdefault("MALI_GEMM_LAB_DEVICE", pocl.platform)


@pytest.fixture(scope="session", params=runtimes.under_test(), ids=runtimes.short_name)
def device(request):
    """Each CPU runtime in turn."""
    return request.param


@pytest.fixture(scope="session")
def quick_device():
    """One device, for tests that build many programs: Intel's compiler is the faster."""
    return runtimes.find("intel") or runtimes.under_test()[0]


@pytest.fixture(scope="session")
def intel():
    """The one runtime here with real half, images from buffers and dot8."""
    return runtimes.required(runtimes.find("intel"), "Intel's CPU runtime")


@pytest.fixture(scope="session")
def pocl():
    """The runtime on which every stand-in is used."""
    return runtimes.required(runtimes.find("pocl"), "PoCL")
