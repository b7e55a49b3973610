"""A command that ends early must not replace a file by less than the store holds."""

from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.sweeps.local import reservation
from mali_gemm_lab.sweeps.tune import budgeted_search

ACLS, LABS = "native(m0=2,n0=4,k0=4)", "lab_direct(m0=2,n0=4)"
WHERE = ["12x32x16", "--target", "g610", "--store", "board.db", "--out", "out.csv"]
TUNE = ["tune", *WHERE, "--family", ACLS, "--family", LABS]
FOR_ACL = ["--mlgo", "h.mlgo", "--tuner", "t.csv", "--compute-units", "4"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def earlier_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = lab.sweep(lab.Problem(12, 32, 16), [ACLS, LABS], target="g610", store="board.db")
    lab.formats.write_results(frame, "out.csv")
    for name in ("h.mlgo", "t.csv"):
        Path(name).write_text("from an earlier run")
    return frame


def raising(error):
    def function(*arguments, **keywords):
        raise error

    return function


def assert_left(names, arguments, status, capsys):
    before = [Path(name).read_bytes() for name in names]
    assert main(arguments) == status
    assert [Path(name).read_bytes() for name in names] == before
    said = capsys.readouterr().err
    assert [line.split()[0] for line in said.splitlines() if "left as it was" in line] == names
    return said


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ([*TUNE, *FOR_ACL], ["out.csv", "h.mlgo", "t.csv"]),
        (["sweep", *WHERE, "--config", ACLS, "--mlgo", "h.mlgo"], ["out.csv", "h.mlgo"]),
    ],
)
def test_ctrl_c_before_the_device_opens_leaves_every_file(arguments, names, monkeypatch, capsys):
    monkeypatch.setattr(reservation, "local_runner", raising(KeyboardInterrupt))
    assert_left(names, arguments, 130, capsys)


def test_a_budget_that_ends_before_the_device_opens_leaves_every_file(monkeypatch, capsys):
    monkeypatch.setattr(reservation, "local_runner", raising(Stopped))
    arguments = [*TUNE, *FOR_ACL, "--budget", "0.001"]
    assert "raise --budget" in assert_left(["out.csv", "h.mlgo", "t.csv"], arguments, 2, capsys)


@pytest.mark.parametrize("moment", ["__init__", "search"])
@pytest.mark.parametrize(("end", "status"), [(KeyboardInterrupt, 130), (Stopped, 0)])
def test_a_search_that_ends_among_acls_families_writes_all_that_is_stored(
    moment, end, status, earlier_run, monkeypatch
):
    Path("out.csv").unlink()
    monkeypatch.setattr(budgeted_search.BudgetedSearch, moment, raising(end))
    assert main(TUNE) == status
    written = lab.formats.read_results("out.csv").set_index("config")["time_us"]
    assert written.to_dict() == pytest.approx(earlier_run.set_index("config")["time_us"].to_dict())


def test_an_interrupted_remeasuring_leaves_the_whole_file(monkeypatch, capsys):
    monkeypatch.setattr(budgeted_search.BudgetedSearch, "_refine", raising(KeyboardInterrupt))
    assert_left(["out.csv"], [*TUNE, "--remeasure"], 130, capsys)


def test_ctrl_c_among_the_local_sizes_leaves_rows_that_the_search_lacks(monkeypatch, capsys):
    search = budgeted_search.BudgetedSearch
    monkeypatch.setattr(search, "_local_sizes_to_time", raising(KeyboardInterrupt))
    arguments = ["tune", *WHERE, "--family", ACLS, *FOR_ACL[2:]]
    assert_left(["out.csv", "t.csv"], arguments, 130, capsys)
