import copy
from dataclasses import replace

import pytest

from mali_gemm_lab.doctor import peaks


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))
    monkeypatch.setattr(peaks, "_SAMPLING_S", 0)
    monkeypatch.setattr(peaks, "_MOST_BYTES", 2**20)


def described_as(device, **facts):
    other = copy.copy(device)
    other.info = replace(device.info, **facts)
    return other


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_every_kernel_passes_its_check(device, kind):
    measured = peaks.measure(described_as(device, kind=kind))
    assert set(measured.gflops) == ({"f32", "f16"} if device.info.has_f16 else {"f32"})
    assert min(*measured.gflops.values(), measured.bandwidth_gbs) > 0


def test_peaks_are_remembered_for_one_driver_and_survive_damage(quick_device, tmp_path):
    first = peaks.measure(quick_device)
    assert peaks.measure(quick_device) == first
    [file] = tmp_path.glob("peaks/*")
    assert peaks.measure(described_as(quick_device, driver="newer")) != first
    file.write_text("{")
    assert peaks.measure(quick_device) != first


@pytest.mark.parametrize("shortcut", [("step = 0", "step = 2"), ("int s = 0", "int s = 1")])
def test_a_kernel_that_skips_work_gives_no_peak(quick_device, monkeypatch, shortcut):
    source = peaks.kernel_source
    monkeypatch.setattr(peaks, "kernel_source", lambda file: source(file).replace(*shortcut))
    with pytest.raises(RuntimeError, match="wrong answer"):
        peaks.measure(quick_device)
