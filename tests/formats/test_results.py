import csv
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.formats import read_results, results_csv, write_results
from tests.analysis.made_up import row

NAMES = ["NA", "007", "=1+1", "'x", "'=x", " @x ", "a,b\nc", 'q"\r', "", "é;\t", "1e5", "True"]


@pytest.fixture
def frame():
    return results_frame(
        [
            row("native(m0=4)", 1000 / 3, samples=7, throttled=False, name="conv", acl_choice=True),
            row("theirs(unroll=2,lws=8x4x1)", status="refused", reason="no, and\nno"),
        ]
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sweep.csv"


def assert_reads_as(path, frame):
    assert_frame_equal(read_results(path), frame, check_exact=True)


@pytest.mark.parametrize("name", ["sweep.csv", "sweep.csv.gz"])
def test_awkward_text_reads_back_equal(tmp_path, name):
    frame = results_frame([row("native()", 0.1, name=text, kernel_hash="001e10") for text in NAMES])
    write_results(frame, tmp_path / name)
    assert_reads_as(tmp_path / name, frame)


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.text("'=+-@ \t\r\n\",;a1é"), st.floats(1e-3, 1e12))
def test_any_text_and_time_read_back_equal(tmp_path_factory, text, time_us):
    frame = results_frame([row("native()", time_us, name=text, reason=text, driver=text)])
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_results(frame, path)
    assert_reads_as(path, frame)


@pytest.mark.parametrize("rows", [slice(0), slice(1), slice(2)])
def test_a_filtered_frame_reads_back_equal(frame, path, rows):
    write_results(frame[rows], path)
    assert_reads_as(path, frame[rows])


def test_formulas_are_defused_but_negative_numbers_are_not():
    frame = results_frame([row("native()", 1, name="=1+1", temperature_c=-5)]).assign(note="@x")
    [cells] = csv.DictReader(results_csv(frame).splitlines())
    assert (cells["name"], cells["note"], cells["temperature_c"]) == ("'=1+1", "'@x", "-5.0")


def test_unknown_columns_are_kept(frame, path):
    frame = frame.assign(board=["007", "8"], run=[1, 2], watts=[0.1, None], fan=[True, False])
    write_results(frame, path)
    assert_reads_as(path, frame)


@pytest.mark.parametrize(
    "keywords", [{}, {"index": False}, {"sep": "\t"}, {"sep": ";", "decimal": ","}]
)
def test_reads_what_pandas_wrote(frame, path, keywords):
    frame.to_csv(path, **keywords)
    assert_reads_as(path, frame)


def test_reads_what_a_spreadsheet_saved(frame, path):
    table = frame.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    table = table.replace("True", "TRUE").replace("24.04", "24,04")
    path.write_text(f"My sweep;;\r\n\r\n{table};;;\r\n", encoding="utf-8-sig")
    assert_reads_as(path, frame)


def test_files_joined_end_to_end(frame, path):
    path.write_text(results_csv(frame[:1]) + results_csv(frame[1:]))
    assert_reads_as(path, frame)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",100,", ",1oo,", "row 2, column m: '1oo'"),
        (",refused,", ",gone,", "row 3, column status"),
        ("333.3333333333333", '"1,333"', "row 2, column time_us"),
        ("333.3333333333333", "", "row 2 is ok but has no time"),
        ("native(m0=4)", "native(", "row 2, column config"),
        ("device,", "board,", "no column device"),
        ("driver,", "device,", "two columns"),
    ],
)
def test_damage_is_named(frame, path, old, new, message):
    path.write_text(results_csv(frame).replace(old, new, 1))
    with pytest.raises(ValueError, match=message):
        read_results(path)


def test_a_failed_write_leaves_the_old_file_alone(frame, path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ValueError, match="No space left"):
        write_results(frame, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]
