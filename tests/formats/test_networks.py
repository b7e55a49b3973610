"""The built-in networks: their plain form is as released, and their lowered form is ACL's."""

from collections import Counter
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main

RELEASED = sorted((Path(__file__).parents[1] / "golden" / "workloads").glob("*.csv"))
pytestmark = pytest.mark.filterwarnings("ignore:.*the products cover")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_without_a_target_a_network_is_as_released(path):
    released = [
        (p.name, lab.Problem(p.m, p.n, p.k, p.batch, rhs_constant=constant))
        for p in lab.workload(path)
        for constant in [not p.name.endswith(("_scores", "_context"))]
    ]
    assert [(problem.name, problem) for problem in lab.workload(path.stem)] == released


def test_vgg16_has_its_published_weights_and_work():
    problems = lab.workload("vgg16")
    assert sum(p.n * p.k + p.n for p in problems) == 138_357_544
    assert round(sum(p.flops for p in problems) / 2e9, 2) == 15.47


@pytest.mark.parametrize(
    ("name", "keywords", "im2col", "winograd"),
    [
        ("resnet50", {}, 63.2, 36.8),
        ("resnet50", {"dtype": "f16"}, 100, 0),
        ("resnet50", {"dtype": "f16", "fast_math": True}, 63.2, 36.8),
        ("resnet50", {"dtype": "s8"}, 100, 0),
        ("yolov8n_640", {}, 32.6, 66.4),
        ("yolov8n_640", {"dtype": "f16"}, 99.0, 0),
        ("vgg16", {}, 1.4, 98.6),
        ("mobilenet_v2", {}, 93.1, 0),  # the rest is depthwise
    ],
)
def test_the_share_of_each_method_is_acls(name, keywords, im2col, winograd):
    shares = Counter()
    for problem in lab.workload(name, target="g610", **keywords):
        shares["winograd" in str(problem)] += 100 * problem.mac_share.fraction
    assert (round(shares[False], 1), round(shares[True], 1)) == (im2col, winograd)


def test_layers_keep_their_bias_and_activation():
    stem, project, *_, classifier = map(str, lab.workload("mobilenet_v2", target="g610"))
    assert stem == "12544x32x27 f32, bias, brelu(a=6.0), im2col(width=112)"
    assert project == "12544x16x32 f32, bias, pointwise(width=112)"
    assert classifier == "1x1000x1280 f32, bias"


def test_attention_is_a_matmul_wherever_acl_has_one():
    def attention(release):
        problems = lab.workload("bert_base_seq128", target="g76", release=release)
        return {str(problem) for problem in problems if problem.batch > 1}

    assert attention("24.11") == {"128x128x64x12 f32, matmul, adj_rhs", "128x64x128x12 f32, matmul"}
    assert all("rhs not constant" in text for text in attention("21.02"))


def test_layers_with_no_product_are_listed_in_one_line():
    with pytest.warns(UserWarning, match="cover") as caught:
        lab.workload("yolov8n_640", target="g610")
    assert [str(warning.message) for warning in caught] == [
        "yolov8n_640: the products cover 99.0% of its multiply-adds. "
        "Left out: direct convolution (1.0%, m0_3x3)."
    ]


def test_lowered_shapes_read_back(tmp_path, capsys):
    assert main(["shapes", "resnet50", "--target", "g610", "--dtype", "f16", "--fast-math"]) == 0
    (path := tmp_path / "shapes.csv").write_text(capsys.readouterr().out)
    assert lab.workload(path) == lab.workload("resnet50", "f16", target="g610", fast_math=True)


def test_explain_gives_each_layers_method_and_the_covered_share(capsys):
    assert main(["explain", "yolov8n_640", "--target", "g610"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert (
        "m0_3x3: 3x3 convolution of 640x640x3, 16 filters, stride 2x2, f32 Method: direct." in text
    )
    assert "by Winograd's method, because" in text
    assert "Problem: 1600 x 16 x 16 (m x n x k), f32, batch 36" in text
    assert "the products cover 99.0% of its multiply-adds" in text
