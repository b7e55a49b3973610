"""Resting a hot device, against a simulated one with a clock of its own."""

import time
from types import SimpleNamespace

import pytest

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.sweeps.local import pacer, speed_reference

TASK = Task(None, (None,), TimingProtocol())


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))


class Phone:
    """It takes 1 ms, or 2 ms until `hot_until`."""

    def __init__(self, monkeypatch, has_sensors=False, kind="gpu"):
        self.now, self.hot_until, self.has_sensors, self.told = 0, 0, has_sensors, []
        monkeypatch.setattr(pacer, "time", SimpleNamespace(monotonic=lambda: self.now))
        info = DeviceInfo(name="It", kind=kind)
        self.pacer = pacer.Pacer(info, self.measure, lambda s: self.sleep(s), self.told.append)

    def sleep(self, seconds):
        self.now += seconds

    def measure(self, task):
        hot = self.now < self.hot_until
        us = 2000 if hot else 1000
        return [
            Result("ok", time_us=us, time_p20_us=us, throttled=hot if self.has_sensors else None)
        ]

    def point(self, at):
        self.now = at
        [result] = self.pacer.paced(TASK, self.measure(TASK))
        return result.time_us, bool(result.throttled)


@pytest.mark.parametrize("has_sensors", [False, True])
def test_it_rests_until_it_is_cool_and_measures_again(monkeypatch, has_sensors):
    phone = Phone(monkeypatch, has_sensors)
    assert (phone.point(at=0), phone.point(at=30), phone.told) == ((1000, False), (1000, False), [])
    phone.hot_until = 72
    assert (phone.point(at=60), phone.now) == ((1000, False), 75)
    assert "took 1,000 µs now takes 2,000 µs" in phone.told[0]


def test_if_rest_does_not_help_it_marks_the_times_and_goes_on(monkeypatch):
    phone = Phone(monkeypatch)
    phone.point(at=0)
    phone.hot_until = 200
    assert (phone.point(at=30), phone.now) == ((2000, True), 90)
    assert (phone.point(at=91), phone.now) == ((2000, True), 91)
    assert phone.point(at=210) == (1000, False)


def test_a_stop_during_a_rest_keeps_the_result(monkeypatch):
    def stop(_seconds):
        raise Stopped

    phone = Phone(monkeypatch)
    phone.point(at=0)
    phone.hot_until, phone.sleep = 200, stop
    assert phone.point(at=30) == (2000, True)


def test_a_cpus_drift_is_not_taken_for_heat(monkeypatch):
    phone = Phone(monkeypatch, kind="cpu")
    phone.point(at=0)
    phone.hot_until = 200
    assert (phone.point(at=30), phone.now, len(phone.told)) == ((2000, False), 30, 0)


def test_a_phone_that_is_still_hot_at_the_next_run_sets_no_new_standard(monkeypatch):
    Phone(monkeypatch).point(at=0)
    phone = Phone(monkeypatch)
    phone.hot_until = 10**6
    assert phone.point(at=0) == (2000, True)
    two_hours_on = time.time() + 7200
    monkeypatch.setattr(speed_reference, "time", SimpleNamespace(time=lambda: two_hours_on))
    assert phone.point(at=7200) == (2000, False)
