import shutil

import pytest

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.measuring.executor import Reading
from mali_gemm_lab.measuring.machine.sensors import Sensors
from tests.support.sysfs import board, write

MALI = DeviceInfo(name="Mali-G610 r0p0")
CPU = DeviceInfo(name="cpu", kind="cpu")
IDLE = Reading(300.0, "simple_ondemand", 45.5, False)
GPU, ZONE = "class/devfreq/fb000000.gpu", "class/thermal/thermal_zone5"
COOLER = "class/thermal/cooling_device5"


@pytest.mark.parametrize(
    ("gpu", "zone"),
    [
        ("fb000000.gpu", "gpu-thermal"),
        ("fb000000.gpu-panthor", "gpu-thermal"),
        ("ff9a0000.gpu", "gpu"),
        ("ffe40000.bifrost", "gpu_thermal"),
        ("11800000.mali", "G3D"),
        ("13000000.mali", "gpu1-thermal"),
    ],
)
def test_finds_the_gpu_among_other_devices(tmp_path, gpu, zone):
    reading = Sensors(MALI, board(tmp_path, gpu, zone)).read()
    assert reading == IDLE
    assert Result("ok", **reading._asdict()).clock_mhz == 300


@pytest.mark.parametrize("info", [CPU, DeviceInfo(name="NVIDIA H100")])
def test_another_device_never_gets_the_malis_figures(tmp_path, info):
    assert Sensors(info, board(tmp_path)).read() == Reading(None, "", None, None)


@pytest.mark.parametrize(
    ("state", "cap_mhz", "celsius", "throttled"),
    [(1, 1000, 45, True), (0, 600, 80, True), (0, 600, 45, False), (0, 1000, 80, False)],
)
def test_throttling_is_cooling_or_a_cap_when_hot(tmp_path, state, cap_mhz, celsius, throttled):
    sensors = Sensors(MALI, board(tmp_path))
    write(tmp_path, COOLER, cur_state=state)
    write(tmp_path, GPU, max_freq=cap_mhz * 10**6)
    write(tmp_path, ZONE, temp=celsius * 1000)
    assert sensors.read()[2:] == (celsius, throttled)


def test_a_numbered_cooler_counts_only_if_the_gpus_zone_drives_it(tmp_path):
    cooler = write(board(tmp_path), COOLER, type="thermal-devfreq-0", cur_state=3)
    assert Sensors(MALI, tmp_path).read().throttled is False
    (tmp_path / ZONE / "cdev0").symlink_to(cooler)
    assert Sensors(MALI, tmp_path).read().throttled is True


def test_without_a_gpu_zone_the_one_that_cools_it_serves(tmp_path):
    board(tmp_path, zone="soc_thermal")
    assert Sensors(MALI, tmp_path).read().temperature_c is None
    (tmp_path / ZONE / "cdev1").symlink_to(tmp_path / COOLER)
    assert Sensors(MALI, tmp_path).read() == IDLE


def test_garbled_and_vanished_files_read_as_unknown(tmp_path):
    sensors = Sensors(MALI, board(tmp_path))
    write(tmp_path, GPU, cur_freq="n/a")
    write(tmp_path, ZONE, temp=-274_000)
    assert sensors.read() == Reading(None, "simple_ondemand", None, False)
    shutil.rmtree(tmp_path / "class")
    assert sensors.read() == Sensors(MALI, tmp_path).read() == Reading()


def test_a_cpu_reads_its_fastest_cluster(tmp_path):
    for policy, khz in (("policy0", 1_800_000), ("policy4", 2_400_000)):
        write(
            board(tmp_path),
            f"devices/system/cpu/cpufreq/{policy}",
            cpuinfo_max_freq=khz,
            scaling_max_freq=khz,
            scaling_cur_freq=khz // 2,
            scaling_governor="schedutil",
        )
    write(tmp_path, "class/thermal/thermal_zone1", type="bigcore0-thermal", temp=61_000)
    assert Sensors(CPU, tmp_path).read() == Reading(1200.0, "schedutil", 61.0, False)


def test_the_environment_can_move_the_root(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_SYSFS", str(board(tmp_path)))
    assert Sensors(MALI).read() == IDLE


def test_a_pixels_clock_is_in_kilohertz(tmp_path):
    write(tmp_path, "class/misc/mali0/device", cur_freq=848_000)
    assert Sensors(MALI, tmp_path).read() == Reading(848.0)
