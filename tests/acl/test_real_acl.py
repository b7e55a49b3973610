"""Real ACL, on Intel's CPU runtime, does as the lab predicts and takes up the lab's files."""

from pathlib import Path

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.backends.acl.installation import find_acl
from mali_gemm_lab.backends.acl.operands import operands_for
from mali_gemm_lab.backends.acl.process import AclProcess
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.layers import FullyConnected
from mali_gemm_lab.sweeps.acl_trial import TrialSettings, opened

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

LAYER = lab.Conv(16, 16, 16, 32, bias=True, activation="relu")
WINNERS = {
    "f32": "reshaped_only_rhs(m0=3,n0=8,k0=3,h0=2,rhs_interleave=1)",
    "u8": "lowp_reshaped_only_rhs(m0=2,n0=2,k0=4,h0=2)",
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def verify(acl, intel):
    where = ["--acl", str(acl), "--device", intel.platform, "--target", "g610"]
    return lambda *more: main(["verify", "--run", *more, *where, "--out", "layers.csv"])


def export(problem, winner, compute_units):
    """Made-up times, in which `winner` beats ACL's choice and is best at a local size of 2x2x1."""
    choice = lab.decide(problem, "g610").config
    times = {choice: 900, lab.config(winner): 200, lab.config(winner, lws="2x2x1"): 100}
    frame = results_frame(
        {"device": "Mali-G610 r0p0", "status": "ok", "target": "g610", "samples": 50}
        | {"config": str(config), "time_us": us, "time_p20_us": us - 1, "time_p80_us": us + 1}
        | problem.columns()
        for config, us in times.items()
    )
    lab.formats.write_results(frame, "results.csv")
    Path("shapes.csv").write_text(lab.formats.shapes_csv(problem))
    files = ["--mlgo", "h.mlgo", "--tuner", "sizes.csv"]
    assert main(["export", "results.csv", *files, "--compute-units", str(compute_units)]) == 0
    return files


def settings(acl, device, target, fast_math=False, **files):
    return TrialSettings(
        target=target, release=None, device=device.platform, prefix=acl, fast_math=fast_math,
        facts={}, limit_s=300, **{"mlgo": None, "tuner": None} | files,
    )  # fmt: skip


@pytest.mark.parametrize("dtype", WINNERS)
def test_exported_files_take_effect(verify, intel, dtype, capsys):
    files = export(lab.Problem(200, 96, 64, dtype=dtype), WINNERS[dtype], intel.info.compute_units)

    assert verify("shapes.csv", *files) == 0

    printed = capsys.readouterr().out
    assert "h.mlgo took effect" in printed
    assert "and 1 of those got another local size" in printed
    assert "say nothing about a Mali g610" in printed
    [row] = pd.read_csv("layers.csv").itertuples()
    assert row.acl_config == row.predicted_config == WINNERS[dtype] != row.before_config
    assert min(row.before_us, row.after_us) > 0


def test_a_convolutions_tuner_row_needs_no_file_from_acl(acl, intel):
    export(lab.lower(LAYER, "g610").problem, WINNERS["f32"], intel.info.compute_units)
    with opened(settings(acl, intel, "g610", mlgo="h.mlgo", tuner="sizes.csv")) as trials:
        _, after = trials.run(LAYER)
    assert (after.fault, after.chosen.config) == ("", WINNERS["f32"])
    assert [launch.local_size for launch in after.side.launches] == ["2x2x1"]


def test_a_tuner_file_for_another_gpu_is_said_to_have_no_effect(verify, intel, capsys):
    files = export(lab.Problem(200, 96, 64), WINNERS["f32"], intel.info.compute_units + 1)
    assert verify("shapes.csv", *files) == 1
    assert "sizes.csv had NO effect" in capsys.readouterr().out


def test_acls_own_tuner_file_reads_back(acl, intel, tmp_path, capsys):
    problem = lab.lower(LAYER, "g610").problem
    files = export(problem, WINNERS["f32"], intel.info.compute_units)
    with AclProcess(find_acl(acl), intel, 300) as process:
        request = operands_for(LAYER, False, process.folder).request | {"mlgo": tmp_path / "h.mlgo"}
        process.clear("g610")
        process.add(request | {"saved_tuner": tmp_path / "fresh.csv"})
        process.add(request | {"tuner": tmp_path / "sizes.csv", "saved_tuner": tmp_path / "re.csv"})

    assert lab.workload("fresh.csv", target="g610") == [problem]
    assert main(["verify", "fresh.csv", *files[:2]]) == 0
    assert main(["verify", "re.csv", *files[:2]]) == 1
    assert "Nothing is proved: the lab wrote these rows" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("target", "layers"),
    [
        (
            "g610",
            {
                lab.Conv(12, 12, 16, 16, 3, padding=1, images=2, bias=True): "winograd",
                lab.Conv(12, 12, 16, 16, 3, padding=1, dtype="f16"): "gemm",
                lab.Conv(12, 10, 16, 24, dtype="s8", bias=True, activation="relu"): "gemm",
                lab.Conv(9, 9, 4, 4, 3): "direct",
                lab.Problem(20, 24, 16, 3, op="matmul", adj_rhs=True): "matmul",
            },
        ),
        (
            "g52",
            {
                lab.Conv(15, 15, 3, 16, 3, 2, dtype="u8", bias=True): "gemm",
                lab.Conv(9, 9, 8, 8, 3, groups=8): "depthwise",
                FullyConnected(1, 64, 40, bias=True): "gemm",
                FullyConnected(4, 64, 40, weights_constant=False): "gemm",
            },
        ),
    ],
)
def test_layers_run_as_predicted_and_give_numpys_answer(acl, intel, target, layers):
    with opened(settings(acl, intel, target)) as trials:
        for layer, method in layers.items():
            trial = trials.run(layer)
            assert (trial.after.fault, trial.after.chosen.method) == ("", method), layer
            assert trial.after.chosen == trial.after.predicted, layer
            assert not trial.differs_beyond_noise
