"""What the machine does to a sweep: a full disk, a damaged cache, another sweep, a crash."""

import os
import resource
import sys
import threading

import psutil
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.errors import MachineFault
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.measuring.machine.device_turns import turn_on
from mali_gemm_lab.sweeps.local import service
from mali_gemm_lab.sweeps.local.runner import local_runner
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.settings import SweepSettings
from mali_gemm_lab.sweeps.tune.tune import run_tune
from tests.support import commands, in_worker
from tests.support.commands import LAB

PROBLEM = lab.Problem(8, 8, 8)
CONFIG = lab.config("native", m0=4, n0=4, k0=4)
SWEEP = ("sweep", "8x8x8", "--config", str(CONFIG), "--samples", "1", "--store", ":memory:")
ENDLESS = """
import sys, mali_gemm_lab as lab
family = lab.custom_family("endless", '''
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    while (N == 2) ((volatile global T *)c)[0] += 1;
    c[0] = a[0] * b[0];
}''')
problems = [lab.Problem(1, 2, 1), lab.Problem(1, 1, 1)]
lab.sweep(problems, lab.config(family), samples=1, timeout_s=float(sys.argv[1]))
"""
# Once its worker has started, no process of this sweep can write a file of over 512 KiB.
FILLING = """
import psutil, mali_gemm_lab as lab
from mali_gemm_lab.cli import main

lab.sweep(lab.Problem(8, 8, 8), "native(m0=4,n0=4,k0=4)", store=":memory:")
for process in (psutil.Process(), *psutil.Process().children()):
    process.rlimit(psutil.RLIMIT_FSIZE, (2**19, 2**19))
raise SystemExit(main("sweep 8x8x8 --family native --set m0=1,2,3,5,6 --set k0=2".split()))
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(lab.device().info.kind != "cpu", reason="these need a CPU device"),
]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_disk_that_fills_stops_the_run_and_convicts_no_config(tmp_path):
    printed = commands.run(sys.executable, "-c", FILLING, status=2, MALI_GEMM_LAB_HOME=tmp_path)
    assert f"the disk that holds {tmp_path}" in printed
    assert lab.results(tmp_path / "results.db").empty

    # Now every binary that is needed is in the cache, and PoCL only has to unpack it.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2**10, 2**10))"
    script = f"import mali_gemm_lab as lab; {limit}; lab.devices()"
    printed = commands.run(sys.executable, "-c", script, status=1, MALI_GEMM_LAB_HOME=tmp_path)
    assert f"the disk that holds {tmp_path}" in printed


def test_files_that_a_power_cut_left_short_do_no_harm(pocl, tmp_path):
    caches = {"MALI_GEMM_LAB_HOME": tmp_path / "lab", "POCL_CACHE_DIR": tmp_path / "pocl"}
    commands.run(*LAB, *SWEEP, **caches)
    for file in filter(os.path.isfile, tmp_path.rglob("*")):
        os.truncate(file, file.stat().st_size // 2)
    assert ": 1 ok" in commands.run(*LAB, *SWEEP, **caches)


def test_a_home_that_cannot_be_written_needs_only_a_store(tmp_path):
    (home := tmp_path / "a file").touch()  # root may write any folder
    unset = dict.fromkeys(["MALI_GEMM_LAB_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"])
    assert ": 1 ok" in commands.run(*LAB, *SWEEP, HOME=home, **unset)
    printed = commands.run(*LAB, *SWEEP[:-2], status=2, HOME=home, **unset)
    assert f"cannot use the store {home}" in printed


def test_a_worker_that_the_system_kills_each_time_convicts_no_config(monkeypatch, tmp_path):
    worker = local_runner(None, Stop())._worker
    call = worker.call

    def killed_when_it_runs(limit_s, stop, function, *args):
        if function is service.run:
            function, args = in_worker.be_killed, ()
        return call(limit_s, stop, function, *args)

    monkeypatch.setattr(worker, "call", killed_when_it_runs)
    with pytest.raises(MachineFault, match="memory runs out"):
        lab.sweep(PROBLEM, CONFIG, store=tmp_path / "s.db")
    assert lab.results(tmp_path / "s.db").empty


def test_a_sweep_with_another_home_waits_for_its_turn_and_says_so(tmp_path):
    with turn_on(lab.device().info, pytest.fail):
        sweep = commands.start(*LAB, *SWEEP, MALI_GEMM_LAB_HOME=tmp_path)
        assert "Sweeping" not in commands.read_until(sweep, "waiting for its turn")
        assert sweep.poll() is None
    assert ": 1 ok" in commands.finish(sweep)


def test_waiting_is_not_paid_for_out_of_a_budget():
    lab.sweep(PROBLEM, CONFIG, store=":memory:")
    budget_s, turn = 1.5, turn_on(lab.device().info, pytest.fail)

    class FreedAfterTheBudget(Progress):
        def tell(self, message):
            threading.Timer(budget_s, turn.__exit__, [None] * 3).start()

    turn.__enter__()
    settings = SweepSettings(store=":memory:")
    frame = run_tune([PROBLEM], budget_s, [CONFIG], settings, FreedAfterTheBudget(), Stop())
    assert "ok" in set(frame.status)


def kill_in_the_endless_kernel(home, whole_machine):
    def notes():
        return {note for note in home.glob("launching/*") if note.read_text().strip()}

    earlier = notes()
    with commands.start(sys.executable, "-c", ENDLESS, "600", MALI_GEMM_LAB_HOME=home) as sweep:
        commands.until(lambda: notes() - earlier)
        processes = [psutil.Process(sweep.pid), *psutil.Process(sweep.pid).children()]
        doomed = processes if whole_machine else processes[:1]
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for process in doomed:
                end(process)
    commands.until(lambda: not any(map(commands.alive, processes)))


@pytest.mark.parametrize(
    ("kills", "status", "reason"),
    [
        ([True], "crashed", "the machine went down"),
        ([False], "timeout", "took over 1 s"),
        ([False, False], "crashed", "two sweeps in turn were killed"),
    ],
    ids=["machine", "killed", "killed_twice"],
)
def test_resuming_gets_past_a_kernel_that_ended_the_last_sweep(kills, status, reason, tmp_path):
    for whole_machine in kills:
        kill_in_the_endless_kernel(tmp_path, whole_machine)
    commands.run(sys.executable, "-c", ENDLESS, "1", MALI_GEMM_LAB_HOME=tmp_path)
    frame = lab.results(tmp_path / "results.db")
    assert list(frame.status) == [status, "ok"]
    assert reason in frame.reason[0]
    assert not list(tmp_path.glob("launching/*"))
