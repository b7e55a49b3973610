from collections import Counter

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.ops.defaults import untuned_config
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.settings import SweepSettings
from mali_gemm_lab.sweeps.tune.tune import run_tune

PROBLEMS = [lab.Problem(33, 20, 17), lab.Problem(64, 48, 40)]
FEW = lab.space("native", m0=[2, 4], n0=4, k0=4, lws=(4, 4, 1))
HANGS = """kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K)
{ while (M > 0) *(volatile global T *)c = 0; }"""


class Watcher(Progress):
    """Presses Ctrl-C at the given result."""

    def __init__(self, last=None):
        self.points, self._last = [], last

    def advance(self, session, points, amount):
        self.points += points
        if len(self.points) == self._last:
            raise KeyboardInterrupt


def watched(families, watcher, problems=PROBLEMS, **keywords):
    return run_tune(problems, 3600, families, SweepSettings(**keywords), watcher, Stop())


def test_a_small_space_ends_early_with_a_final_and_a_sweeps_columns():
    frame = lab.tune(PROBLEMS, budget_s=3600, families=FEW, target="g76", store=":memory:")

    assert list(frame.status) == ["ok"] * 6
    assert set(frame.config[~frame.acl_choice]) == set(map(str, FEW))
    assert list(frame.stopped_by[frame.acl_choice]) == ["final"] * 2
    assert list(frame.columns) == list(lab.sweep(PROBLEMS, FEW, store=":memory:").columns)


def test_a_shapes_rivals_follow_acls_choice_at_once_and_ctrl_c_returns_them():
    frame = watched(None, Watcher(last=3), target="g76", store=":memory:")

    assert sorted(frame.acl_choice) == [False, False, True]
    assert set(frame.m) == {64}, "the larger problem goes first"


def test_every_problem_has_rivals_before_any_is_refined_and_stand_ins_are_left_out(pocl):
    watcher = Watcher(last=8)
    frame = watched(None, watcher, store=":memory:", device=pocl)

    assert Counter(problem for problem, _ in watcher.points[:4]) == dict.fromkeys(PROBLEMS, 2)
    assert list(frame.status) == ["ok"] * 8
    assert set(frame.emulated) == {""}


def test_after_acls_families_every_shape_first_gets_the_untuned_config(pocl):
    watched([*FEW, "lab_panels"], watcher := Watcher(last=6), store=":memory:", device=pocl)

    assert set(watcher.points[4:]) == {(p, untuned_config(Job(p), pocl.info)) for p in PROBLEMS}


def test_a_named_family_runs_on_its_stand_in(pocl):
    keywords = {"problems": [lab.Problem(16, 16, 16)], "store": ":memory:", "device": pocl}
    frame = watched("reshaped_only_rhs_mmul", Watcher(last=1), **keywords)

    assert "mmul" in frame.emulated[0]


def test_a_second_call_goes_on_from_the_store(tmp_path):
    first, second, store = Watcher(last=2), Watcher(last=2), tmp_path / "board.db"
    watched(FEW, first, store=store)
    frame = watched(FEW, second, store=store)

    assert len(frame) == 4
    assert not set(first.points) & set(second.points)


def test_a_stored_winner_of_another_shape_is_tried_right_after_the_usual_rivals(tmp_path):
    lab.sweep(PROBLEMS[0], FEW[0], store=tmp_path / "board.db")
    frame = watched("native", Watcher(last=4), PROBLEMS[1:], store=tmp_path / "board.db")

    assert "native(m0=2,n0=4,k0=4)" in list(frame.config)


def test_the_budget_ends_a_kernel_that_hangs():
    family = lab.custom_family("endless", HANGS)
    with pytest.warns(UserWarning, match="2 of 2 problems have no time.*raise the budget"):
        frame = lab.tune(PROBLEMS, budget_s=2, families=family, timeout_s=3600, store=":memory:")

    assert frame.empty


def test_a_space_that_is_all_refused_says_why():
    with pytest.warns(UserWarning, match="status and reason"):
        frame = lab.tune(PROBLEMS[0], families="native(n0=5)", store=":memory:")

    assert "n0=5" in frame.reason[0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"budget_s": 0}, "positive"),
        ({"budget_s": float("nan")}, "budget_s"),
        ({"families": []}, "empty"),
        ({"families": "nativ"}, "native"),
        ({"families": "lowp_native"}, "cannot run on lowp_native"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.tune(PROBLEMS, **keywords)


@pytest.mark.parametrize("interrupted", [False, True])
def test_the_command_writes_its_rows_even_after_ctrl_c(tmp_path, monkeypatch, interrupted):
    watcher = Watcher(last=1 if interrupted else None)
    monkeypatch.setattr("mali_gemm_lab.sweeps.progress.ProgressBar", lambda unit: watcher)
    out = tmp_path / "tuned.csv"
    options = ["--family", str(FEW[0]), "--store", ":memory:", "--out", str(out)]

    assert main(["tune", "33x20x17", *options]) == (130 if interrupted else 0)
    assert list(lab.formats.read_results(out).config) == [str(FEW[0])]
