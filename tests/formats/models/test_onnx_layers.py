import sys
import warnings
from contextlib import nullcontext

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import mali_gemm_lab as lab
from mali_gemm_lab import Problem
from mali_gemm_lab.cli import main

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SCALES = {"s": np.float32(1), "u0": np.uint8(0), "s0": np.int8(0)}


def node(operator, inputs, output="y", **attributes):
    domain, _, operator = operator.rpartition(":")
    domain = {"ms": "com.microsoft"}.get(domain, domain)
    return helper.make_node(operator, inputs.split(), [output], domain=domain, **attributes)


def ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


def graph(nodes, inputs=None, weights=None, element=TensorProto.FLOAT):
    return helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(n, element, shape) for n, shape in (inputs or {}).items()],
        [helper.make_empty_tensor_value_info(nodes[-1].output[0])],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (weights or {}).items()],
    )


@pytest.fixture
def save(tmp_path):
    def save(*parts, functions=(), **keywords):
        opsets = [("", 17), ("com.microsoft", 1), ("mine", 1)]
        model = helper.make_model(
            graph(*parts, **keywords),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets],
            functions=functions,
        )
        onnx.save(model, tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return save


@pytest.mark.parametrize(
    ("lhs", "rhs", "sizes"),
    [
        ((2, 3, 5), (5, 7), (6, 7, 5)),
        ((5,), (5, 7), (1, 7, 5)),
        ((3, 5), (5,), (3, 1, 5)),
        ((2, 1, 3, 5), (4, 5, 7), (3, 7, 5, 8)),
    ],
)
def test_matmul_broadcasts_as_numpy(save, lhs, rhs, sizes):
    nodes = [node("MatMul", "x w")]
    assert lab.workload(save(nodes, {"x": lhs}, {"w": ones(*rhs)})) == [Problem(*sizes)]
    assert lab.workload(save(nodes, {"x": lhs, "w": rhs})) == [Problem(*sizes, rhs_constant=False)]


def test_weights_stay_constant_through_other_nodes(save):
    nodes = [
        node("Cast", "w", "cast", to=TensorProto.FLOAT16),
        node("Transpose", "cast", "turned"),
        node("Gemm", "x turned", transA=1, transB=1, name="fc"),
    ]
    path = save(nodes, {"x": (5, 3)}, {"w": ones(5, 7)}, element=TensorProto.FLOAT16)
    assert [(p, p.name) for p in lab.workload(path)] == [(Problem(3, 7, 5, dtype="f16"), "fc")]


@pytest.mark.parametrize("operator", ["Conv", "ms:FusedConv"])
@pytest.mark.parametrize(
    ("image", "filters", "given", "n", "k"),
    [
        ((2, 3, 11, 9), (4, 3, 3, 2), {"strides": (2, 3), "pads": (1, 0, 2, 1)}, 4, 18),
        ((1, 3, 11, 9), (4, 3, 3, 3), {"dilations": (2, 3)}, 4, 27),
        ((1, 1, 11, 9), (4, 1, 3, 3), {"strides": (2, 2), "auto_pad": "SAME_UPPER"}, 4, 9),
        ((1, 4, 20), (6, 2, 5), {"group": 2}, 3, 10),
    ],
)
def test_convolution_has_a_row_per_output_position(save, operator, image, filters, given, n, k):
    feeds = {"x": ones(*image), "w": ones(*filters)}
    (result,) = ReferenceEvaluator(node("Conv", "x w", **given)).run(None, feeds)
    nodes = [node(operator, "x w", **given), node("Flatten", "y", "f"), node("MatMul", "f v", "z")]
    weights = {"w": feeds["w"], "v": ones(result[0].size, 2)}
    assert lab.workload(save(nodes, {"x": image}, weights)) == [
        Problem(result[:, 0].size, n, k, given.get("group", 1)),
        Problem(image[0], 2, result[0].size),
    ]


@pytest.mark.parametrize(
    ("last", "dtype"),
    [
        (node("MatMulInteger", "q w"), "u8"),
        (node("QLinearMatMul", "q s u0 w s s0 s u0"), "u8"),
        (node("ms:QGemm", "q s u0 w s s0"), "u8"),
        (node("ms:MatMulIntegerToFloat", "q w s s"), "u8"),
        (node("ms:DynamicQuantizeMatMul", "x w s"), "u8"),
        (node("ms:MatMulNBits", "x w s", K=5, N=7, block_size=32), "q4"),
        (node("ms:MatMulNBits", "x w s", K=5, N=7, block_size=32, bits=8), "f32"),
        (node("MatMul", "dq dw"), "u8"),
        (node("MatMul", "x dw"), "f32"),
    ],
)
def test_quantized_forms(save, last, dtype):
    nodes = [
        node("QuantizeLinear", "x s u0", "q"),
        node("DequantizeLinear", "q s u0", "dq"),
        node("DequantizeLinear", "w s s0", "dw"),
        last,
    ]
    path = save(nodes, {"x": (3, 5)}, {"w": ones(5, 7, dtype="i1"), **SCALES})
    widened = pytest.warns(UserWarning, match="[48]-bit weights, which the lab times as floats")
    with widened if dtype == "f32" else nullcontext():
        assert lab.workload(path) == [Problem(3, 7, 5, dtype=dtype)]


def test_other_forms_of_4_bit_weights_are_timed_as_q4_with_a_warning(save):
    nodes = [node("ms:MatMulNBits", "x w s", K=256, N=7, block_size=128)]
    weights = {"w": ones(7, 2, 64, dtype="u1"), "s": ones(7, 2, dtype="f2")}
    path = save(nodes, {"x": (2, 3, 256)}, weights, element=TensorProto.FLOAT16)
    with pytest.warns(UserWarning, match="blocks of 128.*with f32 activations"):
        assert lab.workload(path, target="g610") == [Problem(6, 7, 256, dtype="q4")]
    assert lab.workload(path, "f16") == [Problem(6, 7, 256, dtype="f16")]


def test_sizes_pass_through_a_quantized_network(save):
    nodes = [
        node("QLinearConv", "x s s0 w s s0 s s0", "a"),
        node("ms:QLinearAdd", "a s s0 a s s0 s s0", "b"),
        node("ms:QLinearConcat", "s s0 a s s0 b s s0", "c", axis=1),
        node("ms:QLinearAveragePool", "c s s0 s s0", "d", kernel_shape=(2, 2), strides=(2, 2)),
        node("ConvInteger", "d v"),
    ]
    weights = {"w": ones(4, 3, 3, 3, dtype="i1"), "v": ones(5, 8, 1, 1, dtype="i1"), **SCALES}
    path = save(nodes, {"x": (1, 3, 8, 8)}, weights, element=TensorProto.INT8)
    assert lab.workload(path) == [Problem(36, 4, 27, dtype="s8"), Problem(9, 5, 8, dtype="s8")]


def test_fused_attention_gives_its_three_products(save):
    path = save([node("ms:Attention", "x w", num_heads=4)], {"x": (2, 5, 8)}, {"w": ones(8, 24)})
    assert lab.workload(path) == [
        Problem(10, 24, 8),
        Problem(5, 5, 2, 8, rhs_constant=False),
        Problem(5, 2, 5, 8, rhs_constant=False),
    ]


def test_dynamic_dimensions(save, capsys):
    path = save([node("MatMul", "x w")], {"x": (None, "seq", 5)}, {"w": ones(5, 7)})
    assert main(["shapes", str(path), "--dim", "x_0=2", "--dim", "seq=9"]) == 0
    assert capsys.readouterr().out == "name,m,n,k,batch\ny,18,7,5,1\n"
    for dims, message in [
        (None, "--dim x_0=SIZE --dim seq=SIZE"),
        ({"sq": 1}, "unknown dimension 'sq' .did you mean seq"),
        ({"x_0": 1, "seq": -1}, "seq=-1 is out of range"),
        ({"x_0": 1, "seq": 0}, "empty"),
        (128, "does not name its sizes"),
    ]:
        with pytest.raises(ValueError, match=message):
            lab.workload(path, dims=dims)


def test_layers_left_out_are_listed(save):
    branch = graph([node("MatMul", "x w", "inner")])
    nodes = [
        node("Conv", "x f", "depthwise", group=4),
        node("mine:Secret", "x", "secret"),
        node("MatMul", "secret w", "late"),
        node("Cast", "flag", "which", to=TensorProto.BOOL),
        node("If", "which", "either", then_branch=branch, else_branch=branch),
        node("MatMul", "either w"),
    ]
    path = save(nodes, {"x": (1, 4, 5), "flag": ()}, {"w": ones(5, 5), "f": ones(4, 1, 3)})
    listed = r"4 of its 6 layers.*subgraph.*inner.*depthwise.*after secret \(Secret\).*\(late\)"
    with pytest.warns(UserWarning, match=listed):
        assert lab.workload(path) == [Problem(4, 5, 5)]


@pytest.mark.parametrize(
    ("after", "bias", "activation"),
    [
        ([], False, None),
        ([node("Add", "c b", "d"), node("Relu", "d")], True, "relu"),
        (
            [node("BatchNormalization", "c v v v v", "d"), node("Clip", "d lo hi")],
            True,
            "brelu(a=6)",
        ),
        ([node("LeakyRelu", "c", alpha=0.25)], False, "lrelu(a=0.25)"),
        ([node("Sigmoid", "c", "d"), node("Mul", "c d")], False, None),  # c has two readers
    ],
)
def test_a_layer_keeps_the_bias_and_activation_that_follow_it(save, after, bias, activation):
    weights = {"w": ones(16, 4, 1, 1), "b": ones(16, 1, 1), "v": ones(16)}
    weights |= {"lo": np.float32(0), "hi": np.float32(6)}
    path = save([node("Conv", "x w", "c"), *after], {"x": (2, 4, 5, 3)}, weights)
    assert lab.workload(path, target="g610") == [
        Problem(15, 16, 4, 2, bias=bias, activation=activation, conv_form="pointwise(width=3)")
    ]


def test_a_channels_last_convolution_keeps_its_filters_channels_first(save):
    conv = node("ms:NhwcFusedConv", "x w", activation="Relu")
    path = save([conv], {"x": (1, 9, 8, 4)}, {"w": ones(6, 4, 3, 2)})
    assert lab.workload(path) == [Problem(7 * 7, 6, 24)]


def test_a_reshape_is_followed_when_its_shape_is_in_an_external_file(save):
    nodes = [node("Reshape", "x shape", "r"), node("MatMul", "r w")]
    path = save(nodes, {"x": (2, 3, 10)}, {"shape": np.array([-1, 5]), "w": ones(5, 7)})
    onnx.save(onnx.load(path), path, save_as_external_data=True, size_threshold=0)
    assert lab.workload(path) == [Problem(12, 7, 5)]


@pytest.fixture
def sized_by_its_data(save):
    """The second product has a row for each cell of x that is not zero."""
    nodes = [
        node("MatMul", "x w", "early"),
        node("NonZero", "x", "places"),
        node("Cast", "places", "floats", to=TensorProto.FLOAT),
        node("Transpose", "floats", "rows"),
        node("MatMul", "rows v", "late"),
    ]
    for item in nodes:
        item.name = item.output[0]
    path = save(nodes, {"x": (3, 5)}, {"w": ones(5, 7), "v": ones(2, 4)})
    model = onnx.load(path)
    model.ir_version = 9  # which every ONNX Runtime in use reads
    onnx.save(model, path)
    return path


def test_a_sample_gives_the_sizes_that_depend_on_data(sized_by_its_data, tmp_path, capsys):
    with pytest.warns(UserWarning, match="1 of its 2 layers.*give --sample or --profile"):
        assert lab.workload(sized_by_its_data) == [Problem(3, 7, 5)]
    np.savez(tmp_path / "sample.npz", x=np.eye(3, 5))
    assert main(["shapes", str(sized_by_its_data), "--sample", str(tmp_path / "sample.npz")]) == 0
    assert capsys.readouterr() == ("name,m,n,k,batch\nearly,3,7,5,1\nlate,3,4,2,1\n", "")
    with pytest.raises(ValueError, match="x"):
        lab.workload(sized_by_its_data, sample={"y": ones(3, 5)})


def test_so_does_a_profile(sized_by_its_data, tmp_path):
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "run")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(sized_by_its_data, options)
    session.run(None, {"x": ones(3, 5)})
    assert lab.workload(sized_by_its_data, profile=session.end_profiling())[1] == Problem(15, 4, 2)
    (other := tmp_path / "other.json").write_text('{"m": 1}')
    with pytest.raises(ValueError, match="not a profile of ONNX Runtime"):
        lab.workload(sized_by_its_data, profile=other)


def test_functions_and_decided_branches_are_followed(save):
    dense = helper.make_function(
        "mine", "Dense", ["a", "b"], ["y"], [node("MatMul", "a b")], [helper.make_opsetid("", 17)]
    )
    wide, narrow = (graph([node("MatMul", f"h {w}", f"by_{w}")]) for w in "wv")
    nodes = [
        node("mine:Dense", "x w", "h"),
        node("Size", "x", "size"),
        node("Greater", "size limit", "large"),
        node("If", "large", then_branch=wide, else_branch=narrow),
    ]
    weights = {"w": ones(5, 5), "v": ones(5, 2), "limit": np.int64(10)}
    path = save(nodes, {"x": ("rows", 5)}, weights, functions=[dense])
    assert lab.workload(path, dims={"rows": 3}) == [Problem(3, 5, 5)] * 2
    assert lab.workload(path, dims={"rows": 2}) == [Problem(2, 5, 5), Problem(2, 2, 5)]


def test_external_weights_need_not_be_there(save):
    path = save(
        [node("Transpose", "w", "t"), node("MatMul", "x t")], {"x": (3, 5)}, {"w": ones(7, 5)}
    )
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w.bin", size_threshold=0)
    path.with_name("w.bin").unlink()
    assert lab.workload(path) == [Problem(3, 7, 5)]


def test_unreadable_files(save, monkeypatch):
    path = save([node("MatMul", "x w")], {"x": (3, 5)}, {"w": ones(5, 7)})
    whole = path.read_bytes()
    for data in [b"m,n,k\n1,2,3\n", *(whole[:end] for end in range(0, len(whole) - 40, 7))]:
        path.write_bytes(data)
        with pytest.raises(ValueError, match="not an ONNX model, or is cut short"):
            lab.workload(path)
    with pytest.raises(ValueError, match="no matrix products"):
        lab.workload(save([node("Relu", "x")], {"x": (3,)}))
    with pytest.raises(ValueError, match="cannot read"):
        lab.workload(path.with_name("absent.onnx"))
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ValueError, match=r"pip install onnx$"):
        lab.workload(path)


def test_a_model_larger_than_any_tuner_file_is_tuned(save, tmp_path):
    weights = {"w": ones(16, 32), "unused": ones(17 * 2**18)}
    model, tuner = save([node("MatMul", "x w")], {"x": (12, 16)}, weights), tmp_path / "tuned.csv"
    assert model.stat().st_size > 16 * 2**20
    search = ["--family", "native(m0=2,n0=4,k0=4)", "--target", "g610", "--store", ":memory:"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they say that this device is no Mali
        status = main(["tune", str(model), *search, "--tuner", str(tuner), "--compute-units", "4"])
    assert status == 0
    assert "_f32_12_32_16_1_" in tuner.read_text()
