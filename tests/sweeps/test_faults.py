"""Real crashes, hangs and kills, through a user's own kernel."""

import os
import signal
import subprocess
import sys
import threading

import pandas as pd
import psutil
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.sweeps.grid_sweep import run_sweep
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.settings import SweepSettings
from tests.support.commands import alive, until
from tests.support.faulty_kernel import HANGS, SOURCE, until_spinning

SCRIPT = f"""
import sys, mali_gemm_lab as lab
faulty = lab.custom_family("faulty", {SOURCE!r})
problems = [lab.Problem(m, 8, 8) for m in (11, 12, 13, 14)]
lab.sweep(problems, lab.config(faulty, fault=2), store=sys.argv[1], timeout_s=float(sys.argv[2]))
"""

pytestmark = pytest.mark.skipif(
    lab.device().info.kind != "cpu", reason="an endless kernel can take a GPU's display down"
)


@pytest.fixture(scope="module")
def faulty():
    return lab.custom_family("faulty", SOURCE)


def test_each_fault_is_a_rows_status_and_the_sweep_goes_on(faulty, tmp_path):
    configs = lab.space(faulty, fault=[0, 1, 2, 3, 4, 5, 6])
    frame = lab.sweep(HANGS, configs, timeout_s=2, store=tmp_path / "s.db")
    statuses = ["ok", "crashed", "timeout", "build_failed", "wrong", "wrong", "ok"]
    assert list(frame.status) == statuses
    words = ["", "SIGSEGV", "over 2 s", "no good", "104 of 104", "past the end", ""]
    assert all(word in reason for word, reason in zip(words, frame.reason, strict=True))
    assert list(frame.time_us.notna()) == [status == "ok" for status in statuses]

    again = lab.sweep(HANGS, configs, timeout_s=2, store=tmp_path / "s.db")
    pd.testing.assert_frame_equal(again, frame)
    other_limit = lab.sweep(HANGS, configs, timeout_s=1, store=tmp_path / "s.db")
    assert list(other_limit.measured_at != frame.measured_at) == [s == "timeout" for s in statuses]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=lambda s: s.name)
def test_an_unguarded_script_resumes_and_leaves_no_worker(ending, tmp_path):
    script, store = tmp_path / "script.py", tmp_path / "s.db"
    script.write_text(SCRIPT)
    process = subprocess.Popen([sys.executable, script, store, "600"])
    try:
        until(lambda: store.exists() and len(lab.results(store)) == 2)
        children = psutil.Process(process.pid).children(recursive=True)
        until_spinning(children)
        os.kill(process.pid, ending)
        assert process.wait(30) != 0
    finally:
        process.kill()
    assert children
    until(lambda: not any(map(alive, children)), 20)

    before = lab.results(store)
    subprocess.run([sys.executable, script, store, "1"], check=True)
    after = lab.results(store).sort_values("m", ignore_index=True)
    assert list(after.status) == ["ok", "ok", "timeout", "ok"]
    pd.testing.assert_frame_equal(after[:2], before)


def test_a_stop_ends_a_hung_kernel_and_keeps_what_was_measured(faulty):
    stop = Stop()

    def stop_once_hung():
        until_spinning(psutil.Process().children())
        stop.request()

    class StopSoon(Progress):
        def advance(self, session, points, amount):
            threading.Thread(target=stop_once_hung).start()

    settings = SweepSettings(store=":memory:", timeout_s=600)
    problems, configs = [lab.Problem(8, 8, 8), HANGS], [lab.config(faulty, fault=2)]
    assert list(run_sweep(problems, configs, settings, StopSoon(), stop).m) == [8]


def test_a_worker_started_by_a_thread_outlives_it(faulty, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_NEW_WORKER", "1")

    def sweep():
        return lab.sweep(HANGS, lab.config(faulty, fault=0), store=":memory:")

    thread = threading.Thread(target=sweep)
    thread.start()
    thread.join()
    workers = {child.pid for child in psutil.Process().children() if alive(child)}
    assert list(sweep().status) == ["ok"]
    assert {child.pid for child in psutil.Process().children() if alive(child)} == workers
