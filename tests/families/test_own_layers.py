"""The manual's own kernel for real layers, on real devices."""

import re

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.sweeps.tune.candidates import as_searched

PAGE = resource("docs", "how-to", "time-your-own-kernel.md").read_text()
[SOURCE] = [text for text in re.findall(r'"""(.*?)"""', PAGE, re.DOTALL) if "LAYER_PARAMS" in text]


@pytest.fixture(scope="module")
def config():
    return lab.config(lab.custom_family("layer", SOURCE), n0=4)


def test_it_runs_every_type_with_a_bias_an_activation_and_a_shared_b(config, device):
    types = ["f32", "u8", "s8", *["f16"] * device.info.has_f16]
    problems = [lab.Problem(5, 7, 33, 2, dtype=t, bias=True, activation="relu") for t in types]
    problems += [
        lab.Problem(6, 7, 9, 3, activation="tanh", conv_form="im2col(width=3)"),
        lab.Problem(6, 7, 9, 3, activation="tanh", rhs_constant=False),
    ]
    frame = lab.sweep(problems, config, device=device, store=":memory:", samples=1)
    assert frame.status.tolist() == ["ok"] * len(problems), frame.reason.tolist()
    assert (frame.prepare_us > 0).tolist() == frame.rhs_constant.tolist()


def test_a_float_layer_gives_numpys_answer(config, quick_device):
    rng = np.random.default_rng(0)
    a, b, bias = (rng.normal(size=s).astype(np.float32) for s in ((5, 9), (9, 7), (7,)))
    found = lab.ops.gemm(a, b, config, bias=bias, activation="lrelu(a=0.5)", device=quick_device)
    np.testing.assert_allclose(found, np.maximum(a @ b + bias, (a @ b + bias) / 2), atol=1e-5)


def test_requantisation_by_column_rounds_as_the_built_in_kernels_do(config, quick_device):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-4, 5, shape, np.int8) for shape in ((200, 3), (3, 6)))
    requant = lab.Requant([2**30] * 5 + [2**31 - 1], [-1, 0, 1, 2, 3, 1], offset=3)
    keywords = {"requant": requant, "a_offset": 2, "b_offset": -1, "device": quick_device}
    own, built_in = (
        lab.ops.gemmlowp(a, b, one, **keywords) for one in (config, "lowp_native(m0=2,n0=2,k0=4)")
    )
    np.testing.assert_array_equal(own, built_in)
    assert own.min() < 0 < own.max()


def test_a_pack_that_overruns_is_wrong_and_a_log_keeps_the_users_lines(quick_device):
    sources = {
        "overruns": SOURCE.replace("N0; ++j) to[j] =", "N0 + 1; ++j) to[j] ="),
        "broken": SOURCE.replace("sums[j] = 0", "sums[j] = zero"),
    }
    configs = [lab.config(lab.custom_family(*item), n0=4) for item in sources.items()]
    frame = lab.sweep(lab.Problem(3, 4, 5), configs, device=quick_device, store=":memory:")
    assert frame.status.tolist() == ["wrong", "build_failed"]
    assert "past the end of the buffer packed" in frame.reason[0]
    line = SOURCE[: SOURCE.index("sums[j] = 0")].count("\n") + 1
    assert f":{line}:" in frame.reason[1]


def test_tune_searches_a_source_and_its_winner_can_be_exported(quick_device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "searched.cl").write_text(SOURCE)
    common = ["--source", "searched.cl", "--device", quick_device.platform]
    assert (
        main(["tune", "16x32x16", "--dtype", "s8", "--budget", "60", "--out", "r.csv", *common])
        == 0
    )
    frame = lab.results("r.csv")
    assert set(frame.status) == {"ok"}
    assert sorted(set(frame.n0)) == [2, 4, 8, 16]
    assert main(["export", "r.csv", "--kernels", "out", *common]) == 0
    assert "MGL_A_OFFSET" in (tmp_path / "out/mgl_products.c").read_text()


def test_tune_gives_the_layers_that_it_cannot_run_to_the_usual_family(tmp_path, monkeypatch):
    searched = []

    def stop_at_once(problems, budget_s, names, *others):
        searched.extend(as_searched(names, problems))
        raise KeyboardInterrupt

    monkeypatch.setattr("mali_gemm_lab.sweeps.tune.tune.run_tune", stop_at_once)
    (tmp_path / "partial.cl").write_text(SOURCE)
    main(["tune", "bert_base_seq128", "--target", "g610", "--source", str(tmp_path / "partial.cl")])
    assert {item.family for item in searched} == {"partial", "matmul_native"}
