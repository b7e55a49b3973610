import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.cli.commands import open as open_command

SWEEP = ["sweep", "33x20x17", "--family", "reshaped_only_rhs"]


def test_sweep_writes_every_row_and_says_whose_times_they_are(tmp_path, capsys):
    out = tmp_path / "sweep.csv"
    sets = ["--set", "m0=4", "--set", "n0=4,5", "--set", "k0=4", "--set", "lws=2x2x1"]
    assert main([*SWEEP, *sets, "--target", "g76", "--out", str(out)]) == 0
    frame = lab.formats.read_results(out)
    assert list(frame.status) == ["ok", "refused", "ok"]
    assert list(frame.lws) == ["2x2x1", "2x2x1", ""]
    printed = capsys.readouterr().out
    assert f"Measured on {lab.device().name}" in printed
    assert "n0=5 is not allowed" in printed


def test_explain_prints_the_decision(capsys):
    assert main(["explain", "196x256x2304", "--target", "g76", "--dtype", "f16"]) == 0
    decision = lab.decide(lab.Problem(196, 256, 2304, dtype="f16"), "g76")
    assert capsys.readouterr().out.strip() == str(decision).strip()


def test_shapes_prints_a_file_that_reads_back(tmp_path, capsys):
    assert main(["shapes", "vit_b16"]) == 0
    (tmp_path / "vit.csv").write_text(capsys.readouterr().out)
    assert lab.workload(tmp_path / "vit.csv") == lab.workload("vit_b16")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shapes", "mobilenet"], "mobilenet_v2"),
        (["explain", "4x4", "--target", "g76"], "MxNxK"),
        (["explain", "4x4x4", "--target", "adreno"], "adreno"),
        (["sweep", "4x4x4"], "--family"),
        (["sweep", "4x4x4", "--family", "lowp_native"], "--dtype qasymm8"),
        (["sweep", "99999x99999x99999", "--family", "native"], "too large"),
        ([*SWEEP, "--set", "m0"], "m0=1,2,4"),
        ([*SWEEP, "--set", "m0=four"], "not an integer"),
        ([*SWEEP, "--set", "q0=4"], "unknown reshaped_only_rhs parameter"),
        ([*SWEEP, "--device", "abacus"], "abacus"),
        ([*SWEEP, "--out", "no/such/folder/sweep.csv"], "make the folder"),
    ],
)
def test_a_mistake_exits_with_2_and_a_message(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_open_renews_untouched_notebooks_and_keeps_edited_ones(tmp_path, monkeypatch):
    shipped, mine = tmp_path / "shipped", tmp_path / "mine"
    shipped.mkdir()
    monkeypatch.setattr(open_command, "resource", lambda _: shipped)
    for release in ("old", "new"):
        for name in ("1.ipynb", "2.ipynb"):
            (shipped / name).write_text(release)
        assert main(["open", str(mine), "--copy-only"]) == 0
        if release == "old":
            (mine / "2.ipynb").write_text("my work")
    assert [(mine / name).read_text() for name in ("1.ipynb", "2.ipynb")] == ["new", "my work"]
