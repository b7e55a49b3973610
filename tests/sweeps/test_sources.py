import threading

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis.gain.gain import gain_so_far
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.plots.heatmap.cells import timed_cells
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.local.runner import local_runner
from mali_gemm_lab.sweeps.sources import device_source
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.sweeps.survey import Survey

ACL, BOARD = TargetRelease("g610"), DeviceInfo(name="Board")
HELD, ABSENT = lab.Problem(196, 384, 64), lab.Problem(3, 5, 7)
TIMED, UNTIMED = lab.space("reshaped_only_rhs", m0=[1, 7], n0=4, k0=4)
CHOICE = lab.decide(HELD, "g610").config
QUESTION = Question([HELD, ABSENT], [TIMED, UNTIMED], ACL)


@pytest.fixture
def stored(tmp_path):
    survey = Survey([HELD], BOARD, TimingProtocol(None, False), ACL)
    with Store(tmp_path / "store.db") as store:
        for config in (TIMED, CHOICE):
            store.add(survey.row((HELD, config), Result("ok", time_us=5.0)))
    return DeviceSource("board", BOARD, tmp_path / "store.db")


def test_a_store_and_a_recording_give_results_and_missing_points_apart(stored):
    for source in (stored, Recording("exhaustive_gpu")):
        known = source.known(QUESTION)
        assert sorted(known.frame["config"]) == sorted([str(TIMED), str(CHOICE)])
        assert set(known.frame["status"]) == {"ok"}
        assert known.missing == [
            (HELD, UNTIMED),
            *((ABSENT, config) for config in (TIMED, UNTIMED, lab.decide(ABSENT, "g610").config)),
        ]


def test_any_config_recalls_all_that_a_source_has(stored):
    question, recording = Question([HELD], [], ACL, any_config=True), Recording("exhaustive_gpu")
    assert set(stored.known(question).found) == {(HELD, TIMED), (HELD, CHOICE)}
    replayed = lab.formats.replay(recording.rows, HELD, target="g610")
    pd.testing.assert_frame_equal(recording.known(question).frame, replayed)


def test_planned_points_get_cells_but_no_rows(stored):
    question = Question([HELD], [TIMED, UNTIMED], ACL)
    cells = timed_cells(stored.known(question).frame, "n0", "m0", planned=stored.planned(question))
    assert (len(cells.rows), list(cells.missing["config"])) == (2, [str(UNTIMED)])
    assert cells.table.loc[cells.missing["cell"], "state"].tolist() == ["unmeasured"]


def test_a_problem_for_which_acl_has_no_choice_keeps_its_place_in_the_gains(stored):
    matmul = lab.Problem(8, 8, 8, op="matmul")
    question = Question([matmul, ABSENT], [], TargetRelease.named("g76", "21.02"))
    gains = gain_so_far(stored.known(question).frame, planned=stored.planned(question)).table
    assert [reason.partition(":")[0] for reason in gains["reason"]] == ["no choice", "not measured"]


def test_peaks_wait_for_a_sweep_to_end(monkeypatch, pocl):
    monkeypatch.setattr(device_source, "Worker", lambda _: pytest.fail("the device is in use"))
    stop = Stop()
    with local_runner(pocl.platform, Stop()).reserved(Stop()):
        threading.Timer(0.3, stop.request).start()
        with pytest.raises(Stopped):
            DeviceSource(pocl.platform, pocl.info).measure_peaks(stop, print)
