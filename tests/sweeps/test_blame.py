"""A fault lands on the row that caused it, and on no other."""

import signal
from dataclasses import replace

import psutil
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.processes.failures import Crashed
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.local import service
from mali_gemm_lab.sweeps.local.runner import local_runner
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.stored_failures import BUILD_TIMEOUT_REASON
from mali_gemm_lab.sweeps.survey import Survey
from tests.support import in_worker

SOURCE = """
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    if (get_global_id(0) || get_global_id(1)) return;
    for (int cell = 0; cell < M * N; ++cell) {
        T sum = 0;
        for (int p = 0; p < K; ++p) sum += a[cell / N * K + p] * b[p * N + cell % N];
        c[cell] = sum;
    }
#if FAULT == 1
    ((global T *)a)[0] = 100;
#elif FAULT == 2
    *(volatile global T *)(size_t)(8 * K) = 0;
#endif
}
"""
PROBLEM = lab.Problem(8, 8, 8)
NATIVE = lab.space("native", m0=[1, 2, 4], n0=4, k0=4)
pytestmark = pytest.mark.skipif(lab.device().info.kind != "cpu", reason="these kernels crash")


@pytest.fixture(scope="module")
def spoiler():
    return lab.custom_family("spoiler", SOURCE)


@pytest.fixture
def runner(monkeypatch, request):
    monkeypatch.setenv("MALI_GEMM_LAB_NEW_WORKER", request.node.name)
    return local_runner(None, Stop())


def intercept(monkeypatch, runner, function, action):
    call = runner._worker.call

    def intercepted(limit_s, stop, called, *args):
        if called is function:
            action(call)
        return call(limit_s, stop, called, *args)

    monkeypatch.setattr(runner._worker, "call", intercepted)


def session_on(runner, store):
    survey = Survey([PROBLEM], lab.device().info, TimingProtocol(), TargetRelease())
    return Session(survey, runner, store, Stop())


def test_a_kernel_that_spoils_the_operands_does_not_make_the_next_one_wrong(spoiler):
    frame = lab.sweep(PROBLEM, lab.space(spoiler, fault=[1, 0]), store=":memory:", samples=1)
    assert list(frame.status) == ["wrong", "ok"]


def test_no_other_device_takes_the_place_of_one_that_a_crash_removed(spoiler, runner, tmp_path):
    runner._worker.info = replace(runner.info, name="Vanished GPU")
    configs, store = lab.space(spoiler, fault=[2, 0]), tmp_path / "s.db"
    with pytest.raises(lab.NoDevice, match="Vanished GPU is no longer listed"):
        lab.sweep(PROBLEM, configs, store=store)
    assert list(lab.results(store).status) == ["crashed"]
    assert list(lab.sweep(PROBLEM, configs, store=store).status) == ["crashed", "ok"]


def test_a_worker_killed_before_its_first_point_convicts_nobody(spoiler, runner):
    psutil.Process(runner._worker.child.process.pid).kill()
    assert lab.sweep(PROBLEM, lab.config(spoiler, fault=0), store=":memory:").status[0] == "ok"


def test_a_build_that_kills_the_compiler_is_not_repeated_for_each_problem(runner, monkeypatch):
    builds = []

    def crash(call):
        builds.append(1)
        raise Crashed(-signal.SIGABRT)

    intercept(monkeypatch, runner, service.build, crash)
    frame = lab.sweep([lab.Problem(m, 8, 8) for m in (8, 12, 16)], NATIVE[2], store=":memory:")
    assert (list(frame.status), len(builds)) == (["crashed"] * 3, 2)


def test_the_cache_flusher_is_built_outside_the_time_limit(runner, monkeypatch):
    ready = []

    def look(call):
        ready.append(call(60, Stop(), in_worker.has_a_flusher))

    intercept(monkeypatch, runner, service.run, look)
    lab.sweep(PROBLEM, NATIVE[2], store=":memory:", cold=True, samples=1)
    assert ready == [True]


def test_a_leader_that_fails_in_its_final_does_not_win():
    class Flaky:
        def run(self, tasks, stop):
            for task in tasks:
                ok = Result("ok", time_us=10.0, stopped_by="final")
                result = Result("wrong", "a race") if racy in task.plans else ok
                yield task, [result] * len(task.plans)

    session = session_on(Flaky(), Store(":memory:"))
    racy = session.plan((PROBLEM, NATIVE[0]))
    for config, time_us in zip(NATIVE, (9.5, 10.0, 10.5), strict=True):
        session.results[PROBLEM][config] = Result("ok", time_us=time_us)
    list(session.confirm([PROBLEM]))
    outcomes = [(r.status, r.stopped_by) for r in session.results[PROBLEM].values()]
    assert outcomes == [("wrong", ""), ("ok", "final"), ("ok", "final")]


def test_a_build_that_hung_is_not_waited_for_again_on_resuming():
    session = session_on(None, Store(":memory:"))
    hung = Result("timeout", BUILD_TIMEOUT_REASON)
    session.store.add(session.survey.row((PROBLEM, NATIVE[0]), hung))
    session.look_up(PROBLEM, NATIVE)
    assert session.results[PROBLEM] == {NATIVE[0]: hung}


def test_recalling_keeps_what_another_process_stored_meanwhile(monkeypatch):
    session = session_on(None, Store(":memory:"))
    store, recall = session.store, session.store.recall

    def add(time_us, year):
        result = Result("ok", time_us=time_us, measured_at=f"{year}-01-01T00:00:00+00:00")
        store.add(session.survey.row((PROBLEM, NATIVE[0]), result))

    add(1.0, 2024)
    monkeypatch.setattr(store, "recall", lambda *key: (recall(*key), add(2.0, 2025))[0])
    session.look_up(PROBLEM, NATIVE)
    assert list(store.frame().time_us) == [2.0]
