from dataclasses import replace

import pytest

from mali_gemm_lab.backends.opencl.drivers import Driver
from mali_gemm_lab.doctor import device_nodes
from tests.support.sysfs import write

ARMS = Driver("mali.icd", "/usr/lib/libmali.so", platforms=(("ARM Platform", ()),))
BROKEN = Driver("mali.icd", "/usr/lib/libmali.so", "does not load: libdrm.so.2")
RUSTICL = Driver("rusticl.icd", "libRusticlOpenCL.so.1", platforms=(("rusticl", ()),))


def machine(root, kernel):
    if kernel == "arm":
        write(root, "dev", mali0="")
    elif kernel:
        write(root, "dev/dri", renderD128="")
        device = write(root, "sys/class/drm/renderD128/device")
        (device / "driver").symlink_to(write(root, f"sys/bus/platform/drivers/{kernel}"))
    return device_nodes.gpu_nodes(root)


@pytest.mark.parametrize(
    ("kernel", "drivers", "words"),
    [
        ("arm", [RUSTICL], "install your board's libmali"),
        ("arm", [ARMS], "the build for this GPU"),
        ("arm", [BROKEN], "for the reason above"),
        ("panthor", [ARMS], "works only with Arm's"),
        ("panfrost", [], "install mesa-opencl-icd"),
        ("panfrost", [RUSTICL], "until you set RUSTICL_ENABLE"),
        ("lima", [], "has no OpenCL"),
        (None, [ARMS], "--device /dev/mali0"),
    ],
)
def test_advice_fits_the_kernels_driver(tmp_path, monkeypatch, kernel, drivers, words):
    monkeypatch.delenv("RUSTICL_ENABLE", raising=False)
    assert words in " ".join(device_nodes.advice(machine(tmp_path, kernel), drivers, tmp_path))


def test_another_gpu_gets_no_advice(tmp_path):
    assert not list(device_nodes.advice(machine(tmp_path, "i915"), [RUSTICL], tmp_path))


def test_an_unregistered_library_is_found(tmp_path):
    folder = write(tmp_path, "usr/lib/aarch64-linux-gnu", **{"libmali.so.1": ""})
    [line] = device_nodes.advice(machine(tmp_path, "arm"), [], tmp_path)
    assert f"write {folder}/libmali.so.1 into" in line


@pytest.mark.parametrize(("mode", "remedy"), [(0o660, "usermod -aG video"), (0o600, "udev rule")])
def test_a_locked_node_gets_the_remedy_for_its_mode(tmp_path, mode, remedy):
    machine(tmp_path, "arm")
    (tmp_path / "dev/mali0").chmod(mode)
    [node] = device_nodes.gpu_nodes(tmp_path)
    assert node.usable
    # Root may open anything, so no mode can lock a test out.
    [line] = device_nodes.advice([replace(node, usable=False, group="video")], [ARMS], tmp_path)
    assert remedy in line
