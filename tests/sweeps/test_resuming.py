"""What a second run on the same store does about throttled rows and finals."""

import time
from collections import Counter

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.grid_sweep import _fill
from mali_gemm_lab.sweeps.progress import ProgressBar
from mali_gemm_lab.sweeps.recall import recall
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.survey import Survey
from mali_gemm_lab.sweeps.tune.aim import Aim
from mali_gemm_lab.sweeps.tune.budgeted_search import BudgetedSearch

PROBLEM = lab.Problem(64, 64, 64)
MANY = lab.space("native", m0=range(1, 9), n0=[2, 4], k0=4)
FEW = MANY[:4]


class Board:
    """Times MANY at 100, 101, ... microseconds, and `final_us` longer in a final."""

    def __init__(self, samples=None, final_us=0):
        self.store, self.hot, self.stop_after_finals = Store(":memory:"), [], None
        self.protocol, self.final_us = TimingProtocol(samples), final_us

    def session(self):
        survey = Survey([PROBLEM], DeviceInfo(name="Board"), self.protocol, TargetRelease())
        session = Session(survey, self, self.store, Stop())
        self.configs = {session.plan((PROBLEM, config)): config for config in MANY}
        self.alone, self.finals = [], []
        return session

    def sweep(self, configs=FEW):
        _fill(self.session(), configs, ProgressBar())

    def run(self, tasks, stop):
        for task in tasks:
            configs = [self.configs[plan] for plan in task.plans]
            if final := len(configs) > 1:
                if len(self.finals) == self.stop_after_finals:
                    raise Stopped
                self.finals.append(configs)
            else:
                self.alone += configs
            yield task, [self._result(config, final) for config in configs]

    def _result(self, config, final):
        return Result(
            "ok",
            time_us=100 + MANY.index(config) + final * self.final_us,
            stopped_by="final" if final else "settled",
            throttled=config in self.hot,
        )


def test_a_throttled_row_is_shown_and_is_measured_again_once_in_each_run(capsys):
    board = Board()
    board.hot = [FEW[3]]
    board.sweep()
    session = board.session()
    assert recall(session, FEW).throttled == [(PROBLEM, FEW[3])]
    assert len(list(session.rows())) == 4

    for board.hot in ([FEW[3]], []):
        board.sweep()
        assert (board.alone, board.finals) == ([FEW[3]], [])
    assert "4 are stored, but 1 of those were timed while it was thr" in capsys.readouterr().err
    assert not board.store.frame().throttled.any()
    assert not recall(board.session(), FEW).unfinished


def test_tune_measures_a_throttled_row_once_even_if_the_device_stays_hot():
    board = Board()
    board.hot = FEW[2:]
    board.sweep()
    session = board.session()
    for _ in range(2):  # ACL's families get a search of their own, and then all do
        search = BudgetedSearch(session, FEW, True, Aim(mlgo=True), lambda point: None)
        search.search(time.monotonic() + 60)
    assert Counter(board.alone) == Counter(FEW[2:])


def test_a_resumed_sweep_holds_the_final_and_a_repeated_one_does_nothing(capsys):
    board = Board()
    assert recall(board.session(), FEW).missing == [(PROBLEM, config) for config in FEW]
    board.stop_after_finals = 0
    with pytest.raises(Stopped):
        board.sweep()
    left = recall(board.session(), FEW)
    assert (bool(left), left.missing, left.finals) == (True, [], [PROBLEM])

    board.stop_after_finals = None
    board.sweep()
    assert (board.alone, board.finals) == ([], [FEW[:3]])
    assert "the finals of 1 problem remain to be held" in capsys.readouterr().err

    before = board.store.frame()
    board.sweep()
    assert (board.alone, board.finals) == ([], [])
    assert board.store.frame().equals(before)


def test_finals_that_keep_leaving_an_outsider_in_front_end_for_good():
    board = Board(final_us=50)
    board.stop_after_finals = 1
    with pytest.raises(Stopped):
        board.sweep(MANY)
    board.stop_after_finals = None
    board.sweep(MANY)
    assert board.finals == [MANY[3:6], MANY[6:9]]
    assert not recall(board.session(), MANY).unfinished


def test_a_new_leader_meets_the_stored_ones():
    board = Board()
    board.sweep(FEW[1:])
    board.sweep()
    assert (board.alone, board.finals) == ([FEW[0]], [FEW[:3]])


def test_a_fixed_count_is_owed_no_final():
    board = Board(samples=3)
    board.sweep()
    assert not board.finals
    assert not recall(board.session(), FEW).unfinished


def test_an_outsider_that_only_equals_the_winner_reopens_no_final():
    session = Board().session()
    for config, rule in zip(FEW, ("settled", "final", "final", "final"), strict=True):
        session.results[PROBLEM][config] = Result("ok", time_us=7.0, stopped_by=rule)
    assert not recall(session, FEW).unfinished
