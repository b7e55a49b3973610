import html

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main

SWEEP = ["sweep", "32x32x32", "--config", "reshaped_only_rhs(m0=4,n0=4,k0=4)", "--samples", "1"]


@pytest.mark.parametrize("command", [SWEEP, ["tune", "32x32x32"]])
@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--mlgo", "h.mlgo", "--device", "portable"], "--target"),
        (["--mlgo", "missing/h.mlgo", "--target", "g610"], "make the folder"),
        (["--mlgo", "h.mlgo.gz", "--target", "g610"], "packed"),
        (["--mlgo", "s.csv", "--out", "s.csv", "--target", "g610"], "overwrite"),
    ],
)
def test_mlgo_is_checked_before_measuring(command, more, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([*command, *more, "--store", "board.db"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "board.db").exists()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sweep_export_and_explain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([*SWEEP, "--target", "g610", "--out", "s.csv", "--mlgo", "swept.mlgo"]) == 0
    assert "MLGOTuningFilePath swept.mlgo" in capsys.readouterr().out
    frame = lab.results("s.csv")
    for column in ("time_us", "time_p20_us", "time_p80_us"):
        frame[column] = frame.acl_choice.map({True: 900.0, False: 100.0})
    lab.formats.write_results(frame.assign(samples=50), "s.csv")
    assert main(["export", "s.csv", "--mlgo", "s.csv"]) == 2
    assert main(["export", "s.csv"]) == 2
    assert main(["export", "s.csv", "--mlgo", "h.mlgo"]) == 0
    capsys.readouterr()
    assert main(["explain", "32x32x32", "--target", "g610", "--mlgo", "h.mlgo"]) == 0
    assert f"Choice:  {SWEEP[3]}" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tune_searches_only_what_the_file_can_name(short_search, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = ["--out", "s.csv", "--mlgo", "h.mlgo", "--store", ":memory:"]
    assert main(["tune", "32x32x32", "--target", "g610", *files]) == 0
    assert set(lab.results("s.csv").family) <= {"reshaped_only_rhs", "reshaped"}
    assert lab.formats.read_mlgo("h.mlgo").decide(lab.Problem(32, 32, 32), "g610").config.in_acl


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_with_local_sizes_the_terminal_and_the_files_share_their_rows(
    short_search, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    files = ["--mlgo", "h.mlgo", "--tuner", "t.csv", "--compute-units", "4"]
    tune = ["tune", "32x32x32", "--target", "g610", "--store", ":memory:"]
    assert main([*tune, "--out", "s.csv", *files]) == 0
    [row] = lab.gain(lab.results("s.csv")).table.itertuples()
    assert f" {row.best_us:.1f} " in capsys.readouterr().out
    assert main(["export", "s.csv", "--mlgo", "again.mlgo"]) == 0
    assert (tmp_path / "again.mlgo").read_text() == (tmp_path / "h.mlgo").read_text()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_terminal_the_report_and_python_give_one_total_for_each_type(
    short_search, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    files = ["--mlgo", "h.mlgo", "--tuner", "t.csv"]
    tune = ["tune", "32x32x32", "--dtype", "f32,u8", "--target", "g610"]
    assert main([*tune, "--out", "s.csv", "--compute-units", "4", *files]) == 0
    told = capsys.readouterr().out
    mlgo, tuner = lab.formats.read_mlgo("h.mlgo"), lab.formats.read_tuner("t.csv")
    gain = lab.gain(lab.results("s.csv"), heuristic=mlgo, tuner=tuner)
    assert list(gain.by_dtype) == ["f32", "qasymm8"]
    assert str(gain) in told
    assert main(["report", "s.csv", *files, "--out", "r.html"]) == 0
    assert str(gain) in capsys.readouterr().out
    assert str(gain) in html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))
