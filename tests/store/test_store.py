import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import pytest
from pandas.testing import assert_frame_equal

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.store import Store, results
from mali_gemm_lab.store import tables as layout
from tests.support.stored import CONFIG, FAILED, FULL, PROBLEM, SETUP, row, rows

DEVICE = SETUP["device"], SETUP["driver"]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "a #1?%20.db") as store:
        yield store


def test_the_format_has_a_place_for_every_field():
    places = {*layout.SHARED["outcome"], *layout.NUMBERS, *layout.TEXTS}
    assert {field.name for field in fields(Result)} == places
    assert set(PROBLEM_FIELDS) == set(layout.SHARED["problem"])


@pytest.mark.parametrize("result", [FULL, FAILED, Result("ok", time_us=1.0, throttled=False)])
def test_a_result_comes_back_as_it_went_in(store, result):
    store.add(row(result=result))

    recalled = store.recall(*SETUP.values(), PROBLEM)

    assert recalled == {("0123", CONFIG): result}
    assert repr(recalled["0123", CONFIG].columns()) == repr(result.columns())


def test_the_frame_is_that_of_the_rows(store):
    added = [*rows(3), row(result=FAILED, name="007", acl_choice=True, config="mine(unroll=2)")]
    assert_frame_equal(store.frame(), results_frame([]))
    store.add_many(added)

    assert_frame_equal(store.frame(), results_frame(added))
    assert_frame_equal(results(store.path), results_frame(added))


def test_the_same_key_replaces_result_and_labels_in_place(store):
    store.add_many([row(), row(m=1)])
    store.add(row(result=FAILED, name="fc", count=3))

    expected = [row(result=FAILED, name="fc", count=3), row(m=1)]
    assert_frame_equal(store.frame(), results_frame(expected))


@pytest.mark.parametrize("column", layout.KEY_COLUMNS)
def test_every_part_of_the_key_tells_rows_apart(store, column):
    value = row()[column]
    other = {str: "other()", bool: not value, int: 99}[type(value)]
    other = "winograd" if column == "conv_form" else other
    store.add_many([row(), row(result=FAILED, **{column: other})])

    assert len(store.frame()) == 2
    assert store.recall(*SETUP.values(), PROBLEM)["0123", CONFIG] == FULL


def test_a_bad_row_undoes_its_batch(store):
    with pytest.raises(ValueError, match="the row has no driver"):
        store.add_many([row(m=1), {"device": "x"}])
    store.add(row())

    assert store.frame()["m"].tolist() == [8]


def test_winners_are_each_problems_fastest_comparable_rows(store):
    other = Problem(1, 2, 3, activation="lu_brelu(a=6)", bias=True)
    store.add_many(row(config=f"native(m0={m0})", time_us=20.0 - m0) for m0 in range(1, 9))
    store.add_many(
        [
            row(other),
            row(result=FAILED),
            row(time_us=1.0, driver="another"),
            row(time_us=1.0, protocol="v1-cold-auto"),
            row(time_us=1.0, kernel_hash="stale", measured_at="2024-01-01T00:00:00.000+00:00"),
        ]
    )

    best = [(PROBLEM, f"native(m0={m0})", "0123", 20.0 - m0) for m0 in (8, 7, 6, 5, 4)]
    assert sorted(store.winners(*DEVICE), key=lambda winner: -winner.problem.m) == [
        *best,
        (other, CONFIG, "0123", 12.5),
    ]
    assert store.winners("another device", "") == []


def test_threads_share_a_store(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(store.add, rows(200)))

    assert sorted(store.frame()["m"]) == list(range(1, 201))


def test_the_default_store_is_under_the_labs_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path / "new"))
    with pytest.raises(ValueError, match="no default store yet"):
        results()
    with Store(None) as store:
        store.add(row())

    assert len(results()) == len(results(tmp_path / "new" / "results.db")) == 1


def test_a_store_in_memory_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Store(":memory:") as store:
        store.add(row())
        assert len(store.frame()) == 1

    assert list(tmp_path.iterdir()) == []


def test_writing_does_not_load_pandas(pytestconfig):
    script = (
        "import sys; from mali_gemm_lab.store import Store; from tests.support.stored import row;"
        "Store(':memory:').add(row()); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath).returncode == 0


def test_an_older_plan_of_a_config_does_not_compete_with_its_newer_one(store):
    earlier = "2024-01-01T00:00:00.000+00:00"
    store.add(row(time_us=1.0, kernel_hash="0123-old", measured_at=earlier))
    store.add(row(time_us=5.0, kernel_hash="0123-other", measured_at=earlier, config="native()"))
    store.add(row(time_us=9.0, kernel_hash="0123-new"))
    assert [winner.time_us for winner in store.winners(*DEVICE)] == [5.0, 9.0]
