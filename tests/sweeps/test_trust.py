"""What is reused, what is measured again, and how."""

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.backends import binary_cache
from mali_gemm_lab.backends.opencl.program_cache import ProgramCache
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.measuring.stopping_rule import StoppingRule

PROBLEM = lab.Problem(33, 20, 17)
CONFIGS = lab.space("native", m0=4, n0=4, k0=4, lws=[None, (2, 2, 1), (1, 1, 1)])


def test_a_larger_sweep_measures_only_what_is_missing(tmp_path):
    first = lab.sweep(PROBLEM, CONFIGS[:2], store=tmp_path / "s.db")
    second = lab.sweep(PROBLEM, CONFIGS, store=tmp_path / "s.db")
    # A row keeps its build time through a final, and gets another if it is measured afresh.
    assert list(second.build_s[:2]) == list(first.build_s)
    assert second.measured_at[2] > first.measured_at.max()
    pd.testing.assert_frame_equal(lab.sweep(PROBLEM, CONFIGS, store=tmp_path / "s.db"), second)
    stored = lab.results(tmp_path / "s.db").sort_values("config", ignore_index=True)
    pd.testing.assert_frame_equal(stored, second.sort_values("config", ignore_index=True))


@pytest.mark.parametrize("keywords", [{"remeasure": True}, {"cold": True}, {"samples": 3}], ids=str)
def test_another_protocol_or_a_request_measures_again(keywords, tmp_path):
    first = lab.sweep(PROBLEM, CONFIGS[0], store=tmp_path / "s.db", samples=2)
    second = lab.sweep(PROBLEM, CONFIGS[0], store=tmp_path / "s.db", **{"samples": 2} | keywords)
    assert second.status[0] == "ok"
    assert second.measured_at[0] > first.measured_at[0]
    kept = lab.regret(lab.results(tmp_path / "s.db"))
    assert len(kept) == (1 if "remeasure" in keywords else 2)


def test_the_winner_and_acls_choice_have_met_in_a_final():
    problem = lab.Problem(64, 64, 64)
    slow_choice = lab.sweep(problem, CONFIGS, target="g76", store=":memory:")
    finalists = slow_choice[slow_choice.stopped_by == "final"]
    assert finalists.acl_choice.any()
    assert len(finalists) >= 2
    assert finalists.samples.min() >= 5


def test_a_candidate_far_behind_is_dropped_unless_the_count_is_fixed():
    behind = StoppingRule(call_us=40_000, rival_us=1000)
    assert (behind.wanted(0), behind.verdict([40_000], 40_000)) == (1, "far behind")
    assert StoppingRule(7, call_us=40_000, rival_us=1000).wanted(0) == 7
    one_slow_launch = StoppingRule(call_us=4000, rival_us=1000)
    assert one_slow_launch.verdict([4000, 1100], 5100) == ""


def test_sensors_reach_the_row(tmp_path, monkeypatch):
    policy = tmp_path / "devices/system/cpu/cpufreq/policy0"
    policy.mkdir(parents=True)
    for name, text in {"scaling_cur_freq": "1800000", "scaling_governor": "schedutil"}.items():
        (policy / name).write_text(text + "\n")
    monkeypatch.setenv("MALI_GEMM_LAB_SYSFS", str(tmp_path))
    [row] = lab.sweep(PROBLEM, CONFIGS[0], store=":memory:").itertuples()
    assert (row.clock_mhz, row.governor) == (1800, "schedutil")


def test_a_binary_is_reused_and_a_damaged_one_is_not(device, tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))
    program = Program("kernel void k(global int *x) { *x = 1; }")
    ProgramCache(device.context, device.info).get(program)
    with monkeypatch.context() as patch:
        patch.setattr(ProgramCache, "compile", lambda *_: pytest.fail("compiled again"))
        assert ProgramCache(device.context, device.info).get(program).kernel("k").num_args == 1
    [path] = (home() / "binaries").iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    assert binary_cache.load(device.info, program) is None


def test_a_sweep_states_its_size_first_and_refuses_too_many_points(capsys):
    lab.sweep(PROBLEM, CONFIGS, store=":memory:", samples=1)
    assert "Sweeping 3 points" in capsys.readouterr().err
    many = [lab.Problem(m, 8, 8) for m in range(1, 200)]
    with pytest.raises(ValueError, match=r"limit is 200,000.*lab\.tune"):
        lab.sweep(many, lab.space("reshaped_only_rhs"))


def test_a_product_larger_than_memory_is_an_error_before_any_work(tmp_path):
    with pytest.raises(ValueError, match="too large for the device's memory"):
        lab.sweep([PROBLEM, lab.Problem(99999, 99999, 99999)], CONFIGS, store=tmp_path / "s.db")
    assert lab.results(tmp_path / "s.db").empty


def test_ops_take_the_default_stores_winner(tmp_path, monkeypatch):
    from mali_gemm_lab.core.job import Job
    from mali_gemm_lab.ops.defaults import best_known

    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))
    lab.sweep(PROBLEM, CONFIGS[1], samples=1)
    assert next(best_known(Job(PROBLEM), lab.device().info)) == CONFIGS[1]
