"""A published model, against the layers that its config implies."""

import json
import os
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import mali_gemm_lab as lab

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SENTENCES, TOKENS = 2, 50
DIMS = {"batch_size": SENTENCES, "sequence_length": TOKENS}


def download(name):
    try:
        return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
    except OSError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"the Hugging Face hub cannot be reached: {error}")


@pytest.fixture(scope="module")
def config():
    return json.loads(download("config.json").read_text())


def implied_by(config, dtype):
    width, inner = config["hidden_size"], config["intermediate_size"]
    heads, rows = config["num_attention_heads"], SENTENCES * TOKENS
    square = lab.Problem(rows, width, width, dtype=dtype)
    return config["num_hidden_layers"] * [
        *[square] * 3,
        lab.Problem(TOKENS, TOKENS, width // heads, SENTENCES * heads, rhs_constant=False),
        lab.Problem(TOKENS, width // heads, TOKENS, SENTENCES * heads, rhs_constant=False),
        square,
        lab.Problem(rows, inner, width, dtype=dtype),
        lab.Problem(rows, width, inner, dtype=dtype),
    ]


@pytest.mark.parametrize(("name", "dtype"), [("model", "f32"), ("model_quantized", "u8")])
def test_minilm(config, name, dtype):
    problems = lab.workload(download(f"onnx/{name}.onnx"), dims=DIMS)
    assert problems == implied_by(config, dtype)
    assert problems[0].name.startswith("/encoder/layer.0/attention/self/query/MatMul")


def test_minilm_after_onnx_runtime_has_fused_it(config, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = fused = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(download("onnx/model_quantized.onnx"), options)
    model = onnx.load(fused)
    assert {"DynamicQuantizeMatMul", "FusedMatMul"} <= {node.op_type for node in model.graph.node}
    assert Counter(lab.workload(fused, dims=DIMS)) == Counter(implied_by(config, "u8"))
