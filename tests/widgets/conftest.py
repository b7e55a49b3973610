import pytest

from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.sweeps.sources import device_list


@pytest.fixture(scope="session")
def found():
    """The search starts a process, so it is made once."""
    return device_list.find_devices(may_install=False, tell=print)


@pytest.fixture
def opencl(found, monkeypatch):
    monkeypatch.setattr(device_list, "find_devices", lambda **_: found)


@pytest.fixture
def no_opencl(monkeypatch):
    def find_devices(**_):
        raise NoDevice("no OpenCL device was found")

    monkeypatch.setattr(device_list, "find_devices", find_devices)
