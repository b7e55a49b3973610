"""A transformer as it is exported, quantised and fused, against the layers that its sizes imply."""

from collections import Counter

import onnx
import onnxruntime
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

import mali_gemm_lab as lab
from tests.formats.models.encoder import HEADS, INNER, LAYERS, WIDTH, write_encoder

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*a scale for each channel")
SENTENCES, TOKENS = 2, 50
DIMS = {"batch_size": SENTENCES, "sequence_length": TOKENS}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The encoder's file for each type."""
    folder = tmp_path_factory.mktemp("encoder")
    files = {dtype: folder / f"{dtype}.onnx" for dtype in ("f32", "u8")}
    write_encoder(files["f32"])
    quantize_dynamic(files["f32"], files["u8"], per_channel=True, weight_type=QuantType.QInt8)
    return files


def implied_layers(dtype):
    rows = SENTENCES * TOKENS
    square = lab.Problem(rows, WIDTH, WIDTH, dtype=dtype)
    return LAYERS * [
        *[square] * 3,
        lab.Problem(TOKENS, TOKENS, WIDTH // HEADS, SENTENCES * HEADS, rhs_constant=False),
        lab.Problem(TOKENS, WIDTH // HEADS, TOKENS, SENTENCES * HEADS, rhs_constant=False),
        square,
        lab.Problem(rows, INNER, WIDTH, dtype=dtype),
        lab.Problem(rows, WIDTH, INNER, dtype=dtype),
    ]


@pytest.mark.parametrize("dtype", ["f32", "u8"])
def test_an_encoder(models, dtype):
    problems = lab.workload(models[dtype], dims=DIMS)
    assert problems == implied_layers(dtype)
    assert problems[0].name.startswith("/encoder/layer.0/attention/self/query/MatMul")


def test_with_a_target_attention_is_matmul_and_layers_keep_their_bias(models):
    problems = lab.workload(models["f32"], dims=DIMS, target="g610")
    assert [p.op for p in problems[:6]] == ["gemm"] * 3 + ["matmul"] * 2 + ["gemm"]
    assert all(p.bias for p in problems if p.op == "gemm")
    assert sum(p.mac_share.fraction for p in problems) == pytest.approx(1)


def test_an_encoder_after_onnx_runtime_has_fused_it(models, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = fused = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(models["u8"], options)
    model = onnx.load(fused)
    assert {"DynamicQuantizeMatMul", "FusedMatMul"} <= {node.op_type for node in model.graph.node}
    assert Counter(lab.workload(fused, dims=DIMS)) == Counter(implied_layers("u8"))
