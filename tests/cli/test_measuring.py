import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.cli.summary import print_summary
from mali_gemm_lab.store import Store


@pytest.mark.parametrize("victim", ["shapes.csv", "board.db", "board.results"])
def test_out_overwrites_neither_the_shapes_nor_a_store(victim, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shapes.csv").write_text("m,n,k\n8,8,8\n")
    for name in ("board.db", "board.results"):
        Store(name).close()
    before = (tmp_path / victim).read_bytes()
    assert main(["sweep", "shapes.csv", "--config", "native(m0=4,n0=4,k0=4)", "--out", victim]) == 2
    assert "--out" in capsys.readouterr().err
    assert (tmp_path / victim).read_bytes() == before


def test_the_summary_tells_of_throttling_and_of_winners_without_a_final(capsys):
    configs = lab.space("native", m0=4, n0=4, k0=4, lws=[None, (1, 1, 1)])
    frame = lab.sweep(lab.Problem(8, 8, 8), configs, samples=1, store=":memory:")
    frame["time_us"], frame["throttled"] = [10.0, 10.5], [True, False]
    print_summary(frame)
    printed = capsys.readouterr().out
    assert "1 rows were timed while the device was throttled" in printed
    assert "--remeasure" not in printed
    assert "measured again: 1. With --samples, only" in printed
    print_summary(frame.assign(protocol="v1-warm-auto"))
    assert "measured again: 1. Run the same command again" in capsys.readouterr().out
    beaten = frame.iloc[[1] * 9].assign(stopped_by="final", config=[f"x(a={a})" for a in range(9)])
    print_summary(pd.concat([frame[:1], beaten]))
    assert "even when measured again: 1." in capsys.readouterr().out
    print_summary(frame.assign(stopped_by="final", throttled=False))
    assert not {"throttled.", "final:", "winner:"} & set(capsys.readouterr().out.split())
