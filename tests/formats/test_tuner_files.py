import warnings
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.cli import main
from mali_gemm_lab.formats.cltuner.reader import is_tuner_file
from mali_gemm_lab.heuristics.acl.tuner_ids import parse_id

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MALI = "Mali-G610 r0p0"
RHS = "gemm_mm_reshaped_only_rhs_t_no_pad_y_f32_49_320_960_1_4_4_4_2_true_g610_MP4"
CONV = (
    "gemm_mm_reshaped_only_rhs_nt_texture_no_pad_y_add_bias_broadcast_bias_3di_3do_"
    "fused_activation_f16_14_96_384_7_5_4_8_2_false_g610_MP4"
)
BOTH = "gemm_mm_reshaped_lhs_t_rhs_nt_f16_mixed_precision_64_32_16_12_4_8_2_3_5_false_true_g76_MP10"
NATIVE = "gemm_mm_native_f32_1_1000_1280_1_1_4_8_g610_MP4"
OTHERS = [
    "gemm_reshape_lhs_matrix_3d_f16_64_4_12_4_2_3_0_1_g76_MP10",
    "pooling_layer_f32_nhwc_7_7_g610_MP4",
]
CLEAN = "lws\n" + "".join(f"{name};8;2;1\n" for name in [RHS, CONV, BOTH, NATIVE, *OTHERS])
PROBLEMS = [
    lab.Problem(49, 320, 960),
    lab.Problem(98, 96, 384, dtype="f16", bias=True, activation="relu"),
    lab.Problem(64, 32, 16, 12, dtype="f16"),
    lab.Problem(1, 1000, 1280),
]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="acl_tuner.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def mlgo(saved, leaf="4,4,4,2,1,1,0"):
    kind = "gemm-config-reshaped-only-rhs"
    rows = "".join(
        f"{i}, g610, 4, f32, best-performance, static, {name}, [m,n,k,b]\n"
        for i, name in enumerate(("gemm-type", kind))
    )
    text = (
        "<header>\ngemm-version, [1,2,1]\nip-type, gpu\n</header>\n"
        f"<heuristics-table>\n{rows}</heuristics-table>\n"
        "<heuristic, 0>\nl, 0, gemm-type, reshaped-only-rhs\n</heuristic>\n"
        f"<heuristic, 1>\nl, 0, {kind}, [{leaf}]\n</heuristic>\n"
    )
    return saved(text, "heuristics.mlgo")


@pytest.mark.parametrize(
    ("name", "config"),
    [
        (RHS, "reshaped_only_rhs(m0=4,n0=4,k0=4,h0=2,rhs_interleave=1,rhs_transpose=1)"),
        (CONV, "reshaped_only_rhs(m0=5,n0=4,k0=8,h0=2,rhs_image=1)"),
        (
            BOTH,
            "reshaped(m0=4,n0=8,k0=2,v0=3,h0=5,rhs_interleave=1,lhs_transpose=1,mixed_precision=1)",
        ),
        (NATIVE, "native(m0=1,n0=4,k0=8)"),
    ],
)
def test_each_form_of_id_gives_its_config_and_is_written_back(name, config):
    assert parse_id(name).config == lab.config(config)
    assert str(parse_id(name)) == name


@given(st.lists(st.booleans(), min_size=6, max_size=6))
def test_any_marks_survive(present):
    marks = ("no_pad_y_", "add_bias_", "broadcast_bias_", "3di_", "3do_", "fused_activation_")
    name = RHS.replace("no_pad_y_", "".join(m for m, p in zip(marks, present, strict=True) if p))
    assert str(parse_id(name)) == name


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.removeprefix("lws\n"),
        lambda text: text.replace("lws", "lws wbsm").replace(";1\n", ";1;-1\n"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "My board, Tuesday\n" + text.replace(";", ",").replace("lws", "LWS,,,"),
        lambda text: text.replace(";", "\t").upper(),
        lambda text: text + text,
        lambda text: text.replace("_true", "_1").replace("_false", "_0"),
        lambda text: text.replace("lws\n", "lws\nMy board\n"),
    ],
)
def test_a_tuner_file_is_a_workload_however_it_was_saved(saved, change):
    assert lab.workload(saved(change(CLEAN), "tuning.bin")) == PROBLEMS


def test_what_is_left_out_or_guessed_is_said(saved):
    with pytest.warns(UserWarning, match="left out|read as") as caught:
        lab.workload(saved(CLEAN.replace("_1_1000_1280_1_", "_64_1000_1280_12_")))
    left_out, guessed = (str(warning.message) for warning in caught)
    assert all(f"line {line}: {name}" in left_out for line, name in enumerate(OTHERS, 6))
    assert "read as M and batch: line 5 (64 by 12)." in guessed


def test_a_shape_file_named_after_ids_is_still_a_shape_file(saved):
    assert lab.workload(saved(f"name,m,n,k\n{RHS},2,3,4\n")) == [lab.Problem(2, 3, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"lws\n{RHS};8;2;1\n{NATIVE};8;2\n", "line 3: expected id;x;y;z"),
        (f"lws wbsm\n{RHS};8;2;1\n", "line 2: expected id;x;y;z;wbsm"),
        (f"lws\n{RHS};8;two;1\n", "line 2: 'two'"),
        (
            f"{RHS.replace('_4_4_4_', '_4_4_')};8;2;1\n{NATIVE};8;2;1\n",
            "line 1: the id of a reshaped_only_rhs",
        ),
        (f"{RHS.replace('_49_', '_0_')};8;2;1\n", "line 1: the id has a size of 0"),
        (f"lws\n{OTHERS[1]};8;2;1\n", "without a matrix product"),
        ("lws\n", "without a matrix product"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(ValueError, match=message):
        lab.workload(saved(text))


def builtin_id(problem, **changes):
    config = lab.decide(problem, "g610").config
    return str(replace(parse_id(RHS), config=config, n=problem.n, k=problem.k, **changes))


def test_verify_tells_a_loaded_file_from_the_built_in_rules(saved):
    path = saved(f"{RHS};8;2;1\n{builtin_id(PROBLEMS[0])};0;0;0\n")
    plain = lab.formats.verify_tuner(path)
    assert list(plain.verdict) == ["differs", "same"]
    loaded = lab.formats.verify_tuner(path, lab.formats.read_mlgo(mlgo(saved)))
    assert list(loaded.verdict) == ["same", "differs"]
    assert list(loaded.follows) == ["heuristic", "builtin"]
    other = lab.formats.verify_tuner(path, lab.formats.read_mlgo(mlgo(saved, "4,4,8,3,1,1,0")))
    assert (other.differences[0], other.follows[0]) == ("k0, h0", "neither")


def test_verify_is_unsure_where_only_the_convolution_reading_fits(saved):
    # Only an id without this mark may have dropped those of a convolution.
    name = builtin_id(lab.Problem(49, 320, 960), d1=1, d2=49).replace("no_pad_y_", "")
    path = saved(f"{name};0;0;0\n")
    [row] = lab.formats.verify_tuner(path).itertuples()
    assert (row.verdict, row.note) == ("unsure", "the same if M is 1 x 49 of a convolution")


@pytest.mark.parametrize(
    ("ran", "with_file", "status", "words"),
    [
        ("file", True, 0, "took effect: 1 ran"),
        ("builtin", True, 1, "did NOT take effect"),
        ("builtin", False, 0, "1 same"),
        ("file", False, 1, "1 differs"),
    ],
)
def test_the_verify_command(saved, capsys, ran, with_file, status, words):
    path = saved(f"lws\n{RHS if ran == 'file' else builtin_id(PROBLEMS[0])};8;2;1\n")
    assert main(["verify", str(path), *["--mlgo", str(mlgo(saved))] * with_file]) == status
    assert words in capsys.readouterr().out


def timed(config, times, device=MALI):
    values = lab.config(str(config)).parameters()
    return results_frame(
        {"device": device, "status": "ok", "target": "g610", **PROBLEMS[0].columns()}
        | {"config": str(lab.config(config.family, **values | {"lws": lws}))}
        | {"time_us": us, "time_p20_us": us - 1, "time_p80_us": us + 1}
        for lws, us in times.items()
    )


def test_the_file_tunes_what_acl_will_run_and_not_the_fastest(saved):
    own = timed(lab.decide(PROBLEMS[0], "g610").config, {None: 100, "4x4x1": 90, "8x1x1": 95})
    frame = pd.concat([own, timed(parse_id(RHS).config, {None: 50, "8x2x1": 40})])
    text = lab.formats.tuner_text(frame, compute_units=4)
    assert text.startswith("lws\n")
    assert f"\n{builtin_id(PROBLEMS[0])};4;4;1\n" in text
    assert RHS not in text
    loaded = lab.formats.read_mlgo(mlgo(saved))
    text = lab.formats.tuner_text(frame, heuristic=loaded, compute_units=4)
    assert f"\n{RHS};8;2;1\n" in text
    assert "_broadcast_bias_3di_3do_f32_7_320_960_7_4_4_4_2_true_g610_MP4;8;2;1\n" in text
    table = lab.formats.verify_tuner(saved(text), loaded)
    assert set(table.verdict) == {"same"}


def test_a_gain_within_noise_keeps_the_default():
    frame = timed(lab.decide(PROBLEMS[0], "g610").config, {None: 100, "4x4x1": 99})
    assert f"{builtin_id(PROBLEMS[0])};32;4;1\n" in lab.formats.tuner_text(frame, compute_units=4)


def test_a_base_gives_the_real_ids_and_keeps_its_rows(saved, tmp_path, capsys):
    old = (
        "gemm_mm_reshaped_only_rhs_nt_no_pad_y_add_bias_3do_f32_49_320_960_1_2_2_2_1_false_g610_MP6"
    )
    base = saved(f"lws wbsm\n{old};1;2;1;1\npool_g610_MP6;2;2;2;-1\n")
    frame = timed(parse_id(RHS).config, {None: 50, "8x2x1": 40})
    loaded = lab.formats.read_mlgo(mlgo(saved))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        lab.formats.write_tuner(frame, tmp_path / "new.csv", heuristic=loaded, base=base)
    lines = (tmp_path / "new.csv").read_text().splitlines()
    new = "gemm_mm_reshaped_only_rhs_t_no_pad_y_add_bias_3do_f32_49_320_960_1_4_4_4_2_true_g610_MP6"
    assert lines[:2] == ["lws wbsm", f"{new};8;2;1;0"]
    assert "pool_g610_MP6;2;2;2;-1" in lines
    assert "--tuning-path" in capsys.readouterr().out


def test_the_writer_warns_and_refuses():
    config = lab.decide(PROBLEMS[0], "g610").config
    frame = timed(config, {None: 100, "4x4x1": 90}, device="cpu")
    with pytest.warns(UserWarning, match="TIMES OF cpu, NOT OF A MALI-G610"):
        lab.formats.tuner_text(frame, compute_units=4)
    with pytest.raises(ValueError, match="compute_units=4"):
        lab.formats.tuner_text(frame)
    with pytest.raises(ValueError, match="fewer than two timed local sizes"):
        lab.formats.tuner_text(frame.iloc[:1], compute_units=4)
    with pytest.raises(ValueError, match="mix 2 setups"):
        lab.formats.tuner_text(frame.assign(device=["a", "b"]), compute_units=4)
    assert "_g610_MP6;" in lab.formats.tuner_text(frame.assign(device="Mali-G610 MC6 r0p0"))


def test_the_export_command_writes_both_kinds_and_spares_its_input(tmp_path):
    results, tuned = tmp_path / "sweep.csv", tmp_path / "tuned.csv"
    frame = timed(lab.decide(PROBLEMS[0], "g610").config, {None: 100, "4x4x1": 90})
    lab.formats.write_results(frame, results)
    export = ["export", str(results), "--compute-units", "4", "--tuner"]
    assert main([*export, str(results)]) == 2
    assert main([*export, str(tuned), "--gemm-tuner", str(tmp_path / "finalists")]) == 0
    assert f"\n{builtin_id(PROBLEMS[0])};4;4;1\n" in tuned.read_text()
    [shapes] = (tmp_path / "finalists").glob("*_shapes.csv")
    assert shapes.read_text() == "49,320,960,1\n"


@pytest.mark.parametrize("name", ["net.onnx", "NET.TFLITE"])
@pytest.mark.parametrize("size", [64, 17 * 2**20])
def test_a_model_of_any_size_is_not_taken_for_a_tuner_file(name, size, tmp_path):
    (path := tmp_path / name).write_bytes(b"\xff" * size)
    assert not is_tuner_file(path)
    with pytest.raises(ValueError, match="is a model, not a CLTuner file"):
        lab.formats.verify_tuner(path)
