"""An installation whose compiler is mesa_replay.py, in a temporary home."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.compiler.mesa import pool
from mali_gemm_lab.compiler.mesa.installation import default_place
from mali_gemm_lab.families.support import registry
from tests.support import mesa_reports

VERSION = "26.1.6-1~test"
CASES = (*mesa_reports.CASES, "abort", "killed", "slow", "rejected")
PROBLEM = lab.Problem(64, 32, 16)


def replayed(case, **parameters):
    """A config for which the stand-in replays that case. The recorded tiles take 4 steps of K."""
    return lab.config("replayed", **{"case": CASES.index(case), "k0": 4} | parameters)


def running(pid):
    return Path(f"/proc/{pid}").exists()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class StandIn:
    def __init__(self, folder):
        self._log, self._hurry, self._replies = (folder / n for n in ("log", "hurry", "replies"))
        self._log.touch()
        self._replies.write_text(json.dumps(mesa_reports.replies("g610")))

    def write_program(self, root, broken=False, version=VERSION):
        program = root / "usr" / "bin" / "qemu-aarch64"
        program.parent.mkdir(parents=True, exist_ok=True)
        paths = {"log": str(self._log), "hurry": str(self._hurry), "replies": str(self._replies)}
        settings = paths | {"broken": broken, "version": version, "cases": CASES}
        code = Path(__file__).with_name("mesa_replay.py").read_text()
        code = code.replace("SETTINGS = {}", f"SETTINGS = {settings}")
        program.write_text(f"#!{sys.executable} -IS\n{code}")
        program.chmod(0o755)

    def install(self, broken=False, version=VERSION):
        self.write_program(default_place().root, broken, version)
        default_place().version_file.write_text(version)

    def hurry(self):
        """From now on the slow case ends."""
        self._hurry.touch()

    def events(self, kind):
        whole_lines = self._log.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, whole_lines) if event["event"] == kind]

    def built(self):
        return [event["case"] for event in self.events("build")]

    def alive(self):
        return [event["pid"] for event in self.events("start") if running(event["pid"])]


@pytest.fixture
def own_families(monkeypatch):
    """Families made in the test are forgotten after it."""
    monkeypatch.setattr(registry, "_families", registry.all_families())


@pytest.fixture
def no_mesa(tmp_path, monkeypatch, own_families):
    """An empty home, one core, no recorded figures, and the family `replayed`."""
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path / "my home"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0})
    monkeypatch.setattr("mali_gemm_lab.compiler.stats.recorded_build", lambda *_: None)
    lab.custom_family("replayed", mesa_reports.source("tile"))
    yield StandIn(tmp_path)
    pool.close_idle()


@pytest.fixture
def mesa(no_mesa):
    no_mesa.install()
    return no_mesa
