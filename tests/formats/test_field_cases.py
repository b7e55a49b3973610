"""Files as users really had them. Each one here once failed, or was misread without a warning."""

import random
import re
import shutil
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main

CASES = Path(__file__).parents[1] / "golden" / "cases"


def listed(path, **keywords):
    return [str(problem) for problem in lab.workload(path, **keywords)]


@pytest.mark.filterwarnings("error", "ignore:.*left out 1 of 2 ids")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("order_in_comment.csv", ["784x128x1152 f32", "49x1000x512 f32"]),
        ("order_in_title.csv", ["197x197x64x12 f32"]),
        ("count_column.csv", ["3136x64x576 f32"] * 3 + ["784x128x1152 f32"]),
        ("precision_column.csv", ["12544x32x27 f16"]),
        ("results.csv", ["196x96x64 f32"]),
        ("spaces.txt", ["3136x64x576 f32", "784x128x1152 f32"]),
        ("table.md", ["196x256x2304 f32"]),
        ("dtype_spellings.csv", ["64x384x1536 f16", "64x1536x384 f32",
                                 "1x1000x1280 qasymm8_signed"]),
        ("tuner_real.csv", ["200x96x64 f32", "1x1000x256 f32", "784x32x144 f32", "49x160x384 f32",
                            "196x96x64 f32"]),
        ("tuner_19_05.csv", ["196x256x2304 f32"]),
        ("tuner_post_op.csv", ["1x1000x2048 f32", "3136x256x64 f32, bias"]),
        ("tuner_5th_gen.csv", ["1x1000x1280 f16"]),
        ("tuner_fenced.txt", ["49x320x960 f32"]),
        ("tuner_v1.csv", ["1x1000x1024 f32, bias"]),
        ("tuner_8bit.csv", ["196x64x384 qasymm8"]),
        ("tuner_mmul_matmul.csv", ["196x256x64 f16, bias", "197x197x64x12 f16, matmul, adj_rhs"]),
        ("tuner_batched.csv", ["196x64x64x36 f32"]),
    ],
)  # fmt: skip
def test_a_file_gives_its_shapes(name, expected):
    assert listed(CASES / name) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sizes (K, N, M)\n8,16,32\n", ["32x16x8 f32"]),
        ("# BxMxKxN\n2;3;4;5\n", ["3x5x4x2 f32"]),
        ("# order: MKN\n3\t4\t5\n", ["3x5x4 f32"]),
        ("# M,N,K,B\n3,4,5\n", ["3x4x5 f32"]),
        ("m by k by n\n3 4 5\n", ["3x5x4 f32"]),
        ("My layers\nname  K  M  N\nstem  5  3  4\n", ["3x4x5 f32"]),
        ("196x256x2304\n49x8x16x2\n", ["196x256x2304 f32", "49x8x16x2 f32"]),
        ("Table 1\n\n| M | N | K |\n| :-: | :-: | :-: |\n| 3 | 4 | 5 |\n", ["3x4x5 f32"]),
        ("M | N | K\n--|--|--\n3 | 4 | 5\n", ["3x4x5 f32"]),
        ("m,n,k,bs,Repeats\n3,4,5,6,2\n1,1,1,1,0\n", ["3x4x5x6 f32"] * 2),
        ("ResNet 50 batch 1\n3 4 5\n", ["3x4x5 f32"]),
        ("Layer name   M   N   K\nfirst conv   3   4   5\n", ["3x4x5 f32"]),
        ("1  64 128  32\n", ["1x64x128x32 f32"]),
        ("3,4,5 # conv1\n", ["3x4x5 f32"]),
        ("3X4X5\n", ["3x4x5 f32"]),
        ("# C(MxN) = A(MxK) B(KxN)\n3,4,5\n", ["3x4x5 f32"]),
        ("m,n,k,count,config,time_us\n3,4,5,1,a,9\n3,4,5,1,b,8\n", ["3x4x5 f32"]),
        ("id,m,n,k,note,flops\n2,3,4,5,first,120000\n", ["3x4x5 f32"]),
    ],
)
def test_other_files_of_those_kinds(tmp_path, text, expected):
    (path := tmp_path / "shapes.txt").write_text(text)
    assert listed(path) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("m,n,k,G\n3,4,5,12\n", "if 'G' is the batch or the count"),
        ("m,n,k,calls\n3,4,5,7\n", "if 'calls' is the batch or the count"),
        ("# heads, M, N, K\n12,3,4,5\n", "heads' is the batch or the count"),
        ("m,n,k,num_layers\n3,4,5,3\n", "if 'num_layers' is the batch or the count"),
        ("m,n,k,layers\n3,4,5,x3\n", "if 'layers' is the batch or the count"),
        ("m,n,k,fp16\n3,4,5,1\n", "if 'fp16' gives the type"),
        ("m,n,k,bits\n3,4,5,16\n", "if 'bits' gives the type"),
        ("m,n,k,format\n3,4,5,fp16\n", "for dtype, rename 'format'"),
    ],
)
def test_a_column_that_may_matter_is_named(tmp_path, text, words):
    (path := tmp_path / "shapes.csv").write_text(text)
    with pytest.warns(UserWarning, match=words):
        assert listed(path) == ["3x4x5 f32"]


@pytest.mark.parametrize("text", ["# m k n\n# m n k\n3,4,5\n", "x\nB x M x N x K\n3,4,5\n"])
def test_an_order_that_does_not_fit_is_refused(tmp_path, text):
    (path := tmp_path / "shapes.csv").write_text(text)
    with pytest.raises(ValueError, match="line 2 names other columns"):
        listed(path)


@pytest.mark.parametrize(
    "text",
    [
        "# M (rows), K (depth), N (cols)\n3,4,5\n",
        "# (M, K) x (K, N)\n3,4,5\n",
        "# dim_m dim_k dim_n\n3,4,5\n",
        "# M,N,K\n3,4,5\n# M,K,N\n6,7,8\n",
        "3,4,5\n# those are M=pixels K=depth N=filters\n",
    ],
)
def test_a_remark_that_casts_doubt_on_the_order_is_named(tmp_path, text):
    (path := tmp_path / "shapes.csv").write_text(text)
    with pytest.raises(ValueError, match=r"line \d names the sizes in the order m,k,n"):
        listed(path)


def test_a_tuner_file_may_have_remarks_below(tmp_path):
    text = (CASES / "tuner_fenced.txt").read_text()
    (path := tmp_path / "t.txt").write_text(f"{text}# mine\nThat is what my board saved.\n")
    assert listed(path) == ["49x320x960 f32"]


@pytest.mark.filterwarnings("ignore:MLGO cannot tell")
@pytest.mark.parametrize(("target", "words"), [("g725", "for a G72"), ("g925", "does not know")])
def test_an_export_says_when_acl_mistakes_the_gpu(target, words):
    with pytest.warns(UserWarning, match="Mali-G[79]25") as caught:
        lab.formats.mlgo_text(lab.heuristics.Heuristic.acl(), target)
    assert words in str(caught[0].message)
    assert "Newer GPU" in str(caught[1].message)


def test_a_given_type_replaces_one_that_the_lab_lacks():
    assert listed(CASES / "dtype_replaced.csv", dtype="f16") == ["32x640x2560 f16"]


def test_results_may_be_in_a_code_block(tmp_path):
    (path := tmp_path / "results.txt").write_text(
        f"```csv\n{(CASES / 'results.csv').read_text()}```\n"
    )
    assert lab.formats.read_results(path).equals(lab.formats.read_results(CASES / "results.csv"))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("gemm_reshaped_add_bias_3do_f32_14_96_14_2_1024_g71_MP8", "196x96x64x2 f32, bias"),
        ("gemm_reshaped_fp_mixed_f16_196_96_1_1_512_midgard_MP4", "196x96x64 f16"),
        ("gemmlowp_mm_native__dot8_1_10_48_1_1_4_16_g76_MP4", "1x10x48 qasymm8"),
        ("gemmlowp_mm_reshaped_only_rhs_t__7_32_16_7_4_4_16_2_false_g52_MP2", "49x32x16 qasymm8"),
        ("gemm_mm_reshaped_only_rhs_nt_mmul_texture_fp16_f16_64_32_28_4_8_g1_MP12", "64x32x28 f16"),
        ("mat_mul_native_quantized_t_nt_qasymm8_signed_5_6_7_8_4_4_4_g610_MP4",
         "5x6x7x8 qasymm8_signed, matmul, adj_lhs"),
        ("gemm_mm_reshaped_only_rhs_t_no_pad_y_f32_20_96_64_1_2_2_4_8_1_g610_MP4", "20x96x64 f32"),
    ],
)  # fmt: skip
def test_other_forms_of_id(tmp_path, line, expected):
    (path := tmp_path / "tuner.csv").write_text(f"lws\n{line};8;1;1\n")
    assert listed(path) == [expected]


def test_with_a_target_a_tuner_file_keeps_each_convolutions_image():
    [problem] = lab.workload(CASES / "tuner_8bit.csv", target="g52")
    assert str(problem.conv_form) == "pointwise(width=14)"


@pytest.mark.filterwarnings("ignore:.*left out")
def test_ids_without_a_target_are_verified_for_the_one_given(capsys):
    path = str(CASES / "tuner_19_05.csv")
    assert main(["verify", path]) == 2
    assert "names no GPU, as in ACL 19.05" in capsys.readouterr().err
    main(["verify", path, "--target", "g71"])
    assert "196x256x2304 f32 on g71" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore")
def test_the_labs_own_rows_prove_nothing_even_after_acl_saves_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "results.csv", tmp_path)
    export = "export results.csv --target g610 --mlgo own.mlgo --tuner own.csv --compute-units 4"
    assert main(export.split()) == 0
    assert "--tuning-level 0 --MLGOTuningFilePath own.mlgo" in capsys.readouterr().out
    header, *rows = Path("own.csv").read_text().splitlines()
    ours = "gemm_mm_reshaped_only_rhs_nt_no_pad_y_f32_196_96_64_1_4_4_4_1_false_g610_MP4;8;2;1"
    assert ours in rows
    random.Random(0).shuffle(rows)
    saved = "\n".join([header, *rows, "pooling_layer_f32_g610_MP4;1;1;1", ""])
    first_release = re.sub("(?m)^mali_gemm_lab.*\n", "", saved).replace("_false", "_0")
    capsys.readouterr()

    for text in (Path("own.csv").read_text(), saved, first_release):
        Path("acl.csv").write_text(text)
        assert main(["verify", "acl.csv", "--mlgo", "own.mlgo"]) == 1
        assert "Nothing is proved: the lab wrote" in capsys.readouterr().out

    Path("acl.csv").write_text(f"lws\n{ours}\n")  # as ACL writes it in a new file
    assert main(["verify", "acl.csv", "--mlgo", "own.mlgo"]) == 0
