"""A stored time is reused only for as long as its point would run in the same way."""

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.families.bases import blocked
from mali_gemm_lab.families.support import registry
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.ops.defaults import best_known
from mali_gemm_lab.store import Store
from mali_gemm_lab.store.frames import frame_rows
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.survey import Survey
from mali_gemm_lab.sweeps.tune.candidates import Candidates
from tests.families.test_custom import SOURCE

PROBLEM = lab.Problem(33, 20, 17)
CONFIGS = DEFAULT_SIZE, OWN_SIZE = lab.space("native", m0=4, n0=4, k0=4, lws=[None, (2, 2, 1)])


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))
    monkeypatch.setattr(registry, "_families", families.all_families())


def sweep(configs=CONFIGS):
    return lab.sweep(PROBLEM, configs, samples=1)


def change_the_default_local_size(monkeypatch):
    monkeypatch.setattr(blocked, "default_local_size", lambda problem, n0: (1, 1, 1))


def test_a_new_default_local_size_is_measured_for_the_configs_that_use_it(monkeypatch):
    first = sweep()
    with monkeypatch.context() as patch:
        change_the_default_local_size(patch)
        second = sweep()
    assert list(second.measured_at > first.measured_at) == [True, False]
    assert lab.regret(lab.results()).best_us[0] == second.time_us.min()
    pd.testing.assert_frame_equal(sweep(), first)


def test_neither_ops_nor_tune_take_the_time_of_another_plan(monkeypatch):
    sweep()
    change_the_default_local_size(monkeypatch)
    device = lab.device().info
    assert set(best_known(Job(PROBLEM), device)) & set(CONFIGS) == {OWN_SIZE}
    with Store() as store:
        survey = Survey([PROBLEM], device, TimingProtocol(1), TargetRelease())
        session = Session(survey, None, store, Stop())
        assert Candidates(session, CONFIGS, named=True).winners == {PROBLEM: OWN_SIZE}
    assert list(session.results[PROBLEM]) == [OWN_SIZE]


def test_an_edited_comment_keeps_the_rows():
    first = sweep(lab.custom_family("mine", SOURCE)(m0=1, n0=1))
    commented = "/* A plain\n * product. */\n" + SOURCE.replace("T sum = 0;", "T sum = 0;  // why")
    pd.testing.assert_frame_equal(sweep(lab.custom_family("mine", commented)(m0=1, n0=1)), first)
    assert list(first.status) == ["ok"]


def test_rows_of_the_first_release_are_kept_and_measured_again():
    old = lab.sweep(PROBLEM, CONFIGS, samples=1, store=":memory:")
    old = old.assign(kernel_hash="558147d30649", time_us=1e-3)
    with Store() as store:
        store.add_many(frame_rows(old))
    new = sweep()
    assert (new.measured_at > old.measured_at).all()
    assert list(lab.results().time_us) == [*old.time_us, *new.time_us]
    assert lab.regret(lab.results()).best_us[0] == new.time_us.min()
