"""Real kernels through a real sshd and a real adbd."""

import subprocess
import sys
from dataclasses import replace

import distributed
import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo, RemotePlace
from mali_gemm_lab.core.errors import Unreachable
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.sweeps.grid_sweep import run_sweep
from mali_gemm_lab.sweeps.local import pacer, reconnection, worker
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.settings import SweepSettings
from tests.support.commands import until
from tests.support.faulty_kernel import HANGS, SOURCE, until_spinning
from tests.support.sysfs import write

SHAPES = [lab.Problem(m, 8, 8) for m in (9, 10, 11, 12)]
NATIVE = lab.config("native", m0=2, n0=4, k0=4)


class Watched(Progress):
    """Keeps what it is told, and calls `after_two` once two points are stored."""

    def __init__(self, after_two=bool, on_message=bool):
        self.told, self.points, self.after_two, self.on_message = [], 0, after_two, on_message

    def tell(self, message):
        self.told.append(message)
        self.on_message(message)

    def advance(self, session, points, amount):
        self.points += 1
        if self.points == 2:
            self.after_two()


def sweep(machine, progress, store=":memory:"):
    settings = SweepSettings(device=machine.address, store=store)
    return run_sweep(SHAPES, [NATIVE], settings, progress, Stop())


def test_ops_give_numpys_answer(machine):
    rng = np.random.default_rng(0)
    a, b = rng.random((1100, 37), np.float32), rng.random((37, 1000), np.float32)  # over one blob
    config = lab.config("reshaped", m0=4, n0=4, k0=4, rhs_image=True)
    np.testing.assert_allclose(lab.ops.gemm(a, b, config, device=machine.address), a @ b, rtol=1e-5)
    octets = rng.integers(0, 256, (5, 33), np.uint8)
    assert lab.ops.row_sums(octets, device=machine.address).tolist() == octets.sum(1).tolist()


def test_each_fault_is_a_rows_status_as_on_a_local_device(machine):
    configs = lab.space(lab.custom_family("faulty", SOURCE), fault=[0, 1, 2, 3, 4, 5, 6])
    frame = lab.sweep(HANGS, configs, timeout_s=1, device=machine.address, store=":memory:")
    assert list(frame.status) == [
        "ok",
        "crashed",
        "timeout",
        "build_failed",
        "wrong",
        "wrong",
        "ok",
    ]
    words = ["", "SIGSEGV", "over 1 s", "no good", "104 of 104", "past the end", ""]
    assert all(word in reason for word, reason in zip(words, frame.reason, strict=True))
    until(lambda: len(machine.agents()) == 2)


@pytest.mark.slow
def test_cold_times_finals_and_tuning(board):
    keywords = {"device": board.address, "store": ":memory:", "target": "g610"}
    cold = lab.sweep(replace(SHAPES[0], bias=True), NATIVE, cold=True, samples=2, **keywords)
    assert cold.status.tolist() == ["ok", "ok"]
    configs = lab.space("native", m0=[2, 4], n0=4, k0=4, lws=(4, 4, 1))
    tuned = lab.tune(lab.Problem(64, 64, 64), families=configs, **keywords)
    assert set(tuned.status) == {"ok"}
    assert (tuned.stopped_by == "final").any()


def test_a_sweep_waits_for_a_lost_board_and_blames_no_config(board, monkeypatch):
    monkeypatch.setattr(reconnection, "_RETRY_S", 0.1)
    progress = Watched(board.unplug, lambda said: "Waiting" in said and board.plug_in())
    assert sweep(board, progress).status.tolist() == ["ok"] * 4
    assert [said.removeprefix(board.address) for said in progress.told] == [
        " does not answer. Waiting up to 120 s for it.",
        " is back.",
    ]


def test_a_board_that_stays_away_stops_the_sweep_ready_to_resume(board, monkeypatch, tmp_path):
    monkeypatch.setattr(reconnection, "WAIT_S", 0)
    with pytest.raises(lab.NoDevice, match=r"cannot be reached.*results so far are in the store"):
        sweep(board, Watched(board.unplug), tmp_path / "s.db")
    until(lambda: not board.agents())
    before = lab.results(tmp_path / "s.db")
    assert before.status.tolist() == ["ok", "ok"]
    board.plug_in()
    after = sweep(board, Watched(), tmp_path / "s.db")
    assert after.status.tolist() == ["ok"] * 4
    assert after.time_us[:2].tolist() == before.time_us.tolist()


def test_only_a_kernel_that_restarts_the_device_twice_is_blamed():
    def outcome(boots):
        held = worker.Worker("adb://A")

        def reopen(_stop):
            place = RemotePlace("adb://A", "", next(boots), 1)
            held.info = DeviceInfo(name="It", remote=place)

        def measure():
            raise Unreachable

        held.open = reopen
        reopen(None)
        task = Task(None, (Plan((), ()),), None)
        return reconnection.despite_lost_links(measure, task, held, Stop(), print)

    assert "restarted twice" in outcome(iter("abc"))[0].reason
    with pytest.raises(Unreachable, match="keeps breaking"):
        outcome(iter("abbbb"))
    assert "restarted twice" in outcome(iter("c"))[0].reason  # in the next run


def test_the_time_limit_is_for_all_of_a_points_launches(board):
    slow = SOURCE.replace(
        "#if FAULT == 1", "for (volatile long i = 0; !row && !col && i < FAULT; ++i);\n#if 0"
    )
    keywords = {"device": board.address, "store": ":memory:"}

    def point(steps, **limit):
        config = lab.config(lab.custom_family("slow", slow), fault=steps)
        return lab.sweep(SHAPES[0], config, **keywords, **limit).iloc[0]

    # Each of four launches takes 1.8 s. The fastest of many short ones gives the speed.
    steps = int(10**6 * 1.8e6 / point(10**6, samples=50).time_p20_us)
    assert point(steps, samples=1, timeout_s=2).status == "timeout"


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["laptop", "watcher"])
def test_no_agent_outlives_a_kill_even_in_a_hung_kernel(machine, victim):
    script = (
        f"import mali_gemm_lab as lab; config = lab.config(lab.custom_family('f', {SOURCE!r}), "
        f"fault=2); lab.sweep(lab.Problem(13, 8, 8), config, device={machine.address!r}, "
        "store=':memory:', timeout_s=600)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as laptop:
        try:
            until(lambda: len(machine.agents()) == 2)
            agents = machine.agents()
            until_spinning(agents)
            until_spinning(agents)
            watcher = next(one for one in agents if one.parent() not in agents)
            (laptop if victim == "laptop" else watcher).kill()
            until(lambda: not set(agents) & set(machine.agents()), 10)
        finally:
            laptop.kill()
    until(lambda: not machine.agents(), 10)


def test_sensors_are_recorded_and_a_hot_board_rests(board, monkeypatch):
    cooler, root = "class/thermal/cooling_device0", board.folder / "sys"
    write(root, "class/thermal/thermal_zone0", type="cpu-thermal", temp=88_000)
    write(root, cooler, type="cpufreq-cpu0", cur_state=2)
    write(root, "devices/system/cpu/cpufreq/policy0", scaling_cur_freq=1_200_000)
    board.export(MALI_GEMM_LAB_SYSFS=root)
    monkeypatch.setattr(pacer, "REST_STEP_S", 0.3)
    progress = Watched(on_message=lambda _: write(root, cooler, cur_state=0))
    frame = sweep(board, progress)
    assert ["seems hot, and rests" in said for said in progress.told] == [True]
    columns = frame[["clock_mhz", "temperature_c", "throttled"]]
    assert columns.to_numpy().tolist() == [[1200, 88, False]] * 4


@pytest.mark.slow
def test_a_dask_worker_drives_a_phone(phone, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_DEVICE", phone.address)
    with distributed.LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        frame = lab.sweep(SHAPES, NATIVE, scheduler=cluster.scheduler_address, store=":memory:")
    assert frame.status.tolist() == ["ok"] * 4
    assert frame.driver.str.endswith("on Acme G72 Max A1").all()


def test_a_view_lists_a_phone_and_reaches_it_only_when_it_is_chosen(phone):
    view = lab.widgets.explore(SHAPES[0], configs=[NATIVE], store=":memory:")
    view.wait()
    [label] = [label for label in view.source.menu.options if phone.address in label]
    assert not phone.agents()
    view.source.menu.value = label
    until(lambda: view.source.value)
    frame = view.wait()
    assert frame.driver.str.endswith("on Acme G72 Max A1").all()
    assert set(frame.status) == {"ok"}
    view.close()
