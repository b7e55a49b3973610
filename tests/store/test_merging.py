import shutil
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.formats import write_results
from mali_gemm_lab.store import Store, results
from tests.support.stored import CONFIG, FAILED, FULL, PROBLEM, SETUP, row

GOLDEN = Path(__file__).parents[1] / "golden" / "store" / "version-1.db"
GOLDEN_ROWS = [
    row(name="fc", count=2, target="g76", release="24.04", acl_choice=True),
    row(result=FAILED, config="mine(unroll=2)"),
    row(Problem(1, 2, 3, 4, dtype="f16", op="matmul", adj_rhs=True, activation="brelu(a=6)")),
]
# By their text alone, these two dates would sort the other way.
OLD = row(time_us=1.0, measured_at="2025-06-01T12:00:00.000+05:00")
NEW = row(time_us=2.0, measured_at="2025-06-01T08:00:00.000+00:00")


def stored(path, *rows):
    with Store(path) as store:
        store.add_many(rows)
    return str(path)


def written(path, *rows):
    write_results(results_frame(rows), path)
    return str(path)


def test_a_version_1_store_opens_and_takes_more_rows(tmp_path):
    assert_frame_equal(results(GOLDEN), results_frame(GOLDEN_ROWS))
    with Store(shutil.copy(GOLDEN, tmp_path)) as store:
        assert store.recall(*SETUP.values(), PROBLEM)["0123", CONFIG] == FULL
        store.add(row(m=99))
        assert_frame_equal(store.frame(), results_frame([*GOLDEN_ROWS, row(m=99)]))


def test_reading_a_version_1_store_leaves_it_as_it_was(tmp_path):
    copy = Path(shutil.copy(GOLDEN, tmp_path))
    assert len(results(copy)) == len(GOLDEN_ROWS)
    assert copy.read_bytes() == GOLDEN.read_bytes()


def test_an_upgraded_store_tells_a_convolution_from_the_bare_product(tmp_path):
    layer = row(Problem(8, 16, 32, conv_form="im2col(width=4)"), mac_share=0.5, mac_share_of="net")
    with Store(copy := shutil.copy(GOLDEN, tmp_path)) as store:
        store.add(layer)
    assert_frame_equal(results(copy), results_frame([*GOLDEN_ROWS, layer]))


def test_files_are_told_apart_by_content(tmp_path):
    first, *others = GOLDEN_ROWS
    merged = results(stored(tmp_path / "a.csv", first), written(tmp_path / "b.db", *others))

    assert_frame_equal(merged, results_frame(GOLDEN_ROWS))


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_row_of_a_point_is_kept(tmp_path, order):
    paths = [stored(tmp_path / "a.db", OLD, row(driver="b")), written(tmp_path / "b.csv.gz", NEW)]

    assert sorted(results(*paths[::order])["time_us"]) == [2.0, 12.5]
    assert results(written(tmp_path / "c.csv", *[OLD, NEW][::order]))["time_us"].tolist() == [2.0]


def test_empty_stores_merge(tmp_path):
    assert_frame_equal(results(stored(tmp_path / "a"), stored(tmp_path / "b")), results_frame([]))


def test_a_missing_file_is_an_error_and_is_not_created(tmp_path):
    with pytest.raises(ValueError, match=r"a\.db does not exist"):
        results(tmp_path / "a.db")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["merged.csv", "merged.db"])
def test_the_command_writes_either_kind(tmp_path, name):
    first, *others = GOLDEN_ROWS
    paths = stored(tmp_path / "a.db", first), written(tmp_path / "b.csv", *others)

    assert main(["merge", *paths, "--out", str(tmp_path / name)]) == 0
    assert_frame_equal(results(tmp_path / name), results_frame(GOLDEN_ROWS))
    assert (tmp_path / name).read_bytes().startswith(b"SQLite") == name.endswith(".db")


@pytest.mark.parametrize("name", ["all.db", "all"])
def test_merging_into_a_store_keeps_its_other_and_newer_rows(tmp_path, name):
    out = stored(tmp_path / name, NEW, row(m=1))

    assert main(["merge", written(tmp_path / "a.csv", OLD, row(m=2)), "--out", out]) == 0
    assert_frame_equal(results(out), results_frame([NEW, row(m=1), row(m=2)]))


def test_a_users_column_is_kept_in_a_csv_and_named_when_a_store_cannot_keep_it(tmp_path, capsys):
    paths = written(tmp_path / "a.csv", row(board="left")), stored(tmp_path / "b.db", row(m=1))

    assert results(*paths)["board"].dropna().tolist() == ["left"]
    assert main(["merge", *paths, "--out", str(tmp_path / "all.db")]) == 0
    assert "no column board" in capsys.readouterr().err


def test_a_bad_input_writes_nothing(tmp_path, capsys):
    assert main(["merge", str(GOLDEN), "missing.db", "--out", str(tmp_path / "all.db")]) == 2
    assert "missing.db does not exist" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
