import json

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MALI = "Mali-G610 r0p0"
RHS = "reshaped_only_rhs(m0=5,n0=4,k0=8,h0=2,rhs_interleave=1,rhs_image=1)"
BOTH = "reshaped(m0=8,n0=4,k0=4,v0=2,h0=16,lhs_interleave=1,lhs_transpose=1,rhs_image=1)"
LOWP = "lowp_reshaped_only_rhs(m0=4,n0=4,k0=16,h0=2)"


def ranking(*configs, dtype="f32"):
    shape = {"device": MALI, "m": 49, "n": 320, "k": 960, "dtype": dtype, "status": "ok"}
    return results_frame(shape | {"config": c, "time_us": us} for us, c in enumerate(configs, 1))


def benchmark(folder, binary, arguments, name="0.mlgo_benchmark", **kernels):
    measurements = {f"OpenCLTimer/{k}": {"raw": raw, "unit": "ms"} for k, raw in kernels.items()}
    record = {
        "CommandLine": f"./{binary} --example_args={arguments} --iterations=5",
        "tests": {binary: {"measurements": measurements}},
    }
    (folder / name).write_text(json.dumps(record))


def test_the_files_avoid_each_trap_of_the_script(tmp_path):
    frame = ranking(
        "native(m0=4,n0=4,k0=16)", "native(m0=4,n0=1,k0=4)", RHS, RHS[:-1] + ",lws=8x1x1)",
        BOTH, "native(m0=4,n0=4,k0=8)", "native(m0=2,n0=2,k0=2)",
    )  # fmt: skip
    with pytest.warns(UserWarning, match=r"(?s)k0=16: 1.*n0 and k0 of 2"):
        lab.formats.write_gemm_tuner(frame, tmp_path / "new")
    written = {path.name: path.read_bytes() for path in (tmp_path / "new").iterdir()}
    assert written.pop("README.txt").count(b"-t gemmtuner_benchmark") == 3
    assert written == {
        "f32_native_configs.csv": b"4,4,8\n",
        "f32_reshaped_rhs_only_configs.csv": b"5,4,8,2,1,0,1\n",
        "f32_reshaped_configs.csv": b"8,4,4,2,16,1,0,0,1\n",
    } | {
        f"f32_{name}_shapes.csv": b"49,320,960,1\n"
        for name in ("native", "reshaped", "reshaped_rhs_only")
    }


def test_acls_choice_races_the_finalists():
    choice = lab.decide(lab.Problem(49, 320, 960), "g610").config
    texts = lab.formats.gemm_tuner_texts(ranking("native(m0=4,n0=4,k0=8)"), "g610")
    [rival] = (text for name, text in texts.items() if "reshaped" in name and "configs" in name)
    assert rival.startswith(f"{choice.m0},{choice.n0},{choice.k0},")


def test_types():
    texts = lab.formats.gemm_tuner_texts(ranking(LOWP, dtype="qasymm8"))
    assert texts["qasymm8_reshaped_rhs_only_configs.csv"] == "4,4,16,2,0,1\n"
    for config, dtype in ((LOWP, "qasymm8_signed"), ("native(m0=4,n0=4,k0=4)", "f16")):
        with pytest.raises(ValueError, match=f"it has no .* for {dtype}"):
            lab.formats.gemm_tuner_texts(ranking(config, dtype=dtype))


def test_results_are_read_despite_the_scripts_faults(tmp_path):
    arguments = "49,320,960,1,8,4,4,2,16,1,0,0,1,--type=f16,--tuner-mode=rapid"
    for name, raw in (("0.mlgo_benchmark", [1, 2]), ("1.gemm_benchmark", ["3", "4", "5"])):
        kernels = {"gemm_reshape_lhs_matrix_t": [0.5] * len(raw), "gemm_mm_reshaped": raw}
        benchmark(tmp_path, "benchmark_cl_gemm_reshaped", arguments, name, **kernels)
    benchmark(
        tmp_path, "benchmark_cl_gemmlowp_reshaped_rhs_only_fused_output_stage_fixedpoint",
        "49,8,960,2,4,4,16,0,0,1", "2.gemmtuner_benchmark", gemmlowp_mm_reshaped_only_rhs_t=[0.25],
    )  # fmt: skip
    benchmark(tmp_path, "benchmark_cl_gemm_native", "1,2,3,1,4,4,4", "3.mlgo_benchmark")
    frame = lab.formats.read_gemm_tuner(tmp_path, MALI)
    assert list(frame.config) == [
        str(lab.config(c)) for c in (BOTH, LOWP, "native(m0=4,n0=4,k0=4)")
    ]
    assert list(frame.dtype) == ["f16", "qasymm8", "f32"]
    assert list(frame.status) == ["ok", "ok", "refused"]
    assert list(frame.time_us[:2]) == [3500, 250]
    assert json.loads(frame.launches[0]) == {"reshape_lhs_matrix_t": 500, "gemm_mm_reshaped": 3000}
    assert set(frame.protocol) == {"acl-gemm_tuner-unchecked-rapid"}
    assert set(frame.target) == {"g610"}
    assert lab.regret(frame).best_us[0] == 3500


def test_unreadable_results_are_listed(tmp_path):
    with pytest.raises(ValueError, match="no file below"):
        lab.formats.read_gemm_tuner(tmp_path, MALI)
    (tmp_path / "crashed.mlgo_benchmark").write_text('{"CommandLine": ')
    (tmp_path / "summary.mlgo_benchmark").write_text('{"49,320,960,1,f32": "Native"}')
    benchmark(tmp_path, "benchmark_cl_gemm_native", "M,N,K,B,4,4,4", "header.mlgo_benchmark")
    faults = r"(?s)crashed.*not JSON.*header.*'M' is not a whole.*summary.*no CommandLine"
    with pytest.raises(ValueError, match=faults):
        lab.formats.read_gemm_tuner(tmp_path, MALI)
    benchmark(tmp_path, "benchmark_cl_gemm_native", "1,2,3,1,4,4,4", gemm_mm_native=[1])
    with pytest.warns(UserWarning, match=faults):
        assert len(lab.formats.read_gemm_tuner(tmp_path, MALI)) == 1
    with pytest.raises(ValueError, match="name no device"):
        lab.formats.read_gemm_tuner(tmp_path, "")


def test_each_local_size_that_acl_tuned_is_reported(tmp_path):
    names = [f"gemm_mm_native GWS[64,16,1] LWS[{lws}] #0" for lws in ("8,4,1", "2,16,1")]
    for number, (name, raw) in enumerate(zip(names, ([1], [3]), strict=True)):
        file = f"{number}.mlgo_benchmark"
        benchmark(tmp_path, "benchmark_cl_gemm_native", "64,256,8,1,4,4,4", file, **{name: raw})
    [row] = lab.formats.read_gemm_tuner(tmp_path, "a board").itertuples()
    assert (row.time_us, json.loads(row.launches)) == (2000, {names[0]: 1000, names[1]: 3000})
