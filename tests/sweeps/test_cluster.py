"""A real scheduler and real workers, on loopback."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import distributed
import psutil
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.sweeps import cluster
from mali_gemm_lab.sweeps.cluster import fleet as cluster_fleet
from mali_gemm_lab.sweeps.cluster.runner import MOST_LOSSES, Backlog
from tests.support.commands import until

pytestmark = pytest.mark.slow

SOURCE = """
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    const int col = get_global_id(0), row = get_global_id(1);
    if (row >= M || col >= N) return;
    T sum = 0;
    for (int p = 0; p < K; ++p) sum += a[row * K + p] * b[p * N + col];
    c[row * N + col] = sum;
    if (FAULT == 1) ((volatile global T *)c)[(long)K << 44] = 0;
    while (FAULT == 2) ((volatile global T *)c)[0] = 0;
}
"""
SOUND, CRASH, HANG = lab.space(lab.custom_family("on_boards", SOURCE), fault=[0, 1, 2])
POCL = {"MALI_GEMM_LAB_DEVICE": "portable"}
UNLIKE = POCL | {"POCL_DEVICES": "basic"}


def shapes(count):
    return [lab.Problem(m + 1, 8, 8) for m in range(count)]


class Boards:
    def __init__(self):
        self.cluster = distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
        )
        self.address, self.scheduler = self.cluster.scheduler_address, self.cluster.scheduler
        self.processes = {}

    def present(self):
        return {worker.name: worker for worker in list(self.scheduler.workers.values())}

    def start(self, name, environment, nanny="--no-nanny"):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, nanny]
        command += ["--name", name, "--host", "127.0.0.1", "--nthreads", "2", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        self.processes[name] = psutil.Popen(command, env=os.environ | environment)

    def only(self, **wanted):
        """Workers are slow to start, so a test keeps those that the one before left."""
        for name in self.processes.keys() - wanted.keys():
            self.kill(name)
        for name in wanted.keys() - self.processes.keys():
            self.start(name, wanted[name], "--nanny" if name == "nannied" else "--no-nanny")
        until(lambda: self.present().keys() == wanted.keys())

    def measuring(self, name):
        return any(task.key.startswith("measure") for task in list(self.present()[name].processing))

    def kill(self, name):
        process = self.processes.pop(name)
        children = process.children()
        process.kill()
        process.wait()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.terminate()

    def close(self):
        self.only()
        self.cluster.close()


@pytest.fixture(scope="module")
def boards(pocl):
    boards = Boards()
    yield boards
    boards.close()


@pytest.fixture
def unlike_name(pocl):
    """How the name of PoCL's single-threaded device starts. It differs between releases."""
    return "basic" if pocl.name.startswith("pthread") else "cpu-minimal"


@pytest.fixture
def sweep(boards, tmp_path):
    def sweep(problems, configs=SOUND, **keywords):
        where = {"scheduler": boards.address, "store": tmp_path / "all.db"}
        return lab.sweep(problems, configs, samples=3, **where, **keywords)

    return sweep


@pytest.fixture
def handed_out(monkeypatch):
    """The worker and call of every share."""
    calls, submit = [], cluster_fleet.Fleet.submit

    def spy(fleet, worker, function, *args):
        call = submit(fleet, worker, function, *args)
        if function.__name__ == "measure":
            calls.append((worker, call))
        return call

    monkeypatch.setattr(cluster_fleet.Fleet, "submit", spy)
    return calls


def test_a_scheduler_without_workers_says_how_to_start_one(boards, sweep, monkeypatch):
    boards.only()
    monkeypatch.setattr(cluster_fleet, "WAIT_FOR_WORKER_S", 0.1)

    with pytest.raises(lab.NoDevice, match=f"start `dask worker {boards.address}"):
        sweep(shapes(1))


def test_like_devices_share_and_unlike_ones_measure_all(boards, sweep, handed_out, tmp_path):
    boards.only(nannied=POCL, twin=POCL, unlike=UNLIKE)

    frame = sweep(shapes(20))

    assert frame.groupby("device")["m"].agg(list).tolist() == [list(range(1, 21))] * 2
    assert set(frame["status"]) == {"ok"}
    assert len(lab.results(tmp_path / "all.db")) == 40
    assert len({worker for worker, _ in handed_out}) == 3

    handed_out.clear()
    assert sweep(shapes(20)).equals(frame)
    assert handed_out == []


def test_a_worker_without_the_device_is_named_and_left_out(boards, sweep, unlike_name):
    boards.only(nannied=POCL, twin=POCL, unlike=UNLIKE)

    with pytest.warns(UserWarning, match=f"left out: no OpenCL device matches '{unlike_name}'"):
        frame = sweep(shapes(2), device=unlike_name)

    assert frame["device"].str.startswith(unlike_name).tolist() == [True, True]


def test_losing_a_kind_is_an_error_after_the_others_finish(
    boards, sweep, handed_out, unlike_name, tmp_path, monkeypatch
):
    boards.only(nannied=POCL, twin=POCL, unlike=UNLIKE)
    monkeypatch.setattr(cluster_fleet, "WAIT_FOR_WORKER_S", 0.1)
    doomed = boards.present()["unlike"].address

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(sweep, shapes(150))
        until(lambda: [worker for worker, _ in handed_out].count(doomed) > 1)
        boards.kill("unlike")
        with pytest.raises(lab.NoDevice, match=f"lost every Dask worker with {unlike_name}.*same"):
            running.result()

    stored = lab.results(tmp_path / "all.db")
    whole, part = stored["device"].value_counts()
    assert 0 < part < whole == 150
    assert set(stored["status"]) == {"ok"}


def test_a_killed_workers_share_is_redone(boards, sweep):
    boards.only(nannied=POCL, twin=POCL)

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(sweep, shapes(100))
        until(lambda: boards.measuring("twin"))
        boards.kill("twin")
        frame = running.result()

    assert frame["m"].tolist() == list(range(1, 101))
    assert set(frame["status"]) == {"ok"}


def test_crashes_and_hangs_are_rows_under_a_nanny(boards, sweep):
    boards.only(nannied=POCL)
    address = boards.present()["nannied"].address

    frame = sweep(shapes(1), [CRASH, HANG, SOUND], timeout_s=1)

    assert frame["status"].tolist() == ["crashed", "timeout", "ok"]
    assert boards.present()["nannied"].address == address


def test_stopping_frees_a_board_from_a_hung_kernel(boards, sweep):
    boards.only(nannied=POCL)
    job = Job.measuring(shapes(1)[0])

    with cluster.runners(boards.address, None) as [runner]:
        plan = families.plan(HANG, job, runner.info)
        with pytest.raises(Stopped):
            next(runner.run([Task(job, (plan,), TimingProtocol())], Stop(time.monotonic() + 1)))

    assert sweep(shapes(1))["status"].tolist() == ["ok"]


def test_only_a_task_that_keeps_losing_workers_is_blamed():
    plan = families.plan(SOUND, Job(shapes(1)[0]), DeviceInfo(name="made-up device"))
    tasks = [Task(Job(problem), (plan,), TimingProtocol()) for problem in shapes(5)]
    backlog, finished, blamed, losses = Backlog(tasks), [], [], 0

    while backlog.refill(1):
        share = backlog.take(1)
        if tasks[2] in share:
            losses += 1
            blamed += backlog.lose(share)
        else:
            finished += share

    assert finished == tasks[:2] + tasks[3:]
    assert [(task, result.status) for task, [result] in blamed] == [(tasks[2], "crashed")]
    assert losses == MOST_LOSSES


def test_an_address_that_does_not_answer_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster_fleet, "CONNECT_LIMIT_S", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ValueError, match=r"no Dask scheduler answers.*dask scheduler"):
            lab.sweep(shapes(1), SOUND, scheduler=address, store=":memory:")


@pytest.mark.parametrize("address", ["", 8786])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(ValueError, match="is not an address"):
        lab.sweep(shapes(1), SOUND, scheduler=address, store=":memory:")


def test_without_dask_the_error_names_the_package():
    script = (
        "import sys; sys.modules['distributed'] = None; from mali_gemm_lab.cli import main;"
        "sys.exit(main('sweep 8x8x8 --family native --store :memory: --scheduler unused'.split()))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert done.returncode == 2
    assert "pip install distributed" in done.stderr
