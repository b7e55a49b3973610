from contextlib import nullcontext

import flatbuffers
import numpy as np
import pytest
import tflite

import mali_gemm_lab as lab
from mali_gemm_lab import Problem

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
UNIT_STRIDES = {"StrideH": 1, "StrideW": 1}


def ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


def ints(values):
    return np.array(values, "i4")


@pytest.fixture
def save(tmp_path):
    """Tensors are arrays, or shapes with -1 where dynamic; the first is the model's input.

    An operator is (kind, "inputs output"), then perhaps the name of its options and their fields.
    """

    def save(tensors, *subgraphs, element="float32"):
        builder = flatbuffers.Builder()

        def table(kind, **fields):
            getattr(tflite, f"{kind}Start")(builder)
            for name, value in fields.items():
                getattr(tflite, f"{kind}Add{name}")(builder, value)
            return getattr(tflite, f"{kind}End")(builder)

        def tables(offsets):
            builder.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()

        def numbers(values):
            return builder.CreateNumpyVector(ints(values))

        def tensor(name, given):
            stored = isinstance(given, np.ndarray)
            shape, type_name = (given.shape, given.dtype.name) if stored else (given, element)
            data = {"Data": builder.CreateByteVector(given.tobytes())} if stored else {}
            buffers.append(table("Buffer", **data))
            return table(
                "Tensor",
                Name=builder.CreateString(name),
                Shape=numbers(np.abs(shape)),
                ShapeSignature=numbers(shape if -1 in shape else []),
                Type=getattr(tflite.TensorType, type_name.upper()),
                Buffer=len(buffers) - 1,
            )

        def operator(kind, names, options=None, fields=None):
            code = getattr(tflite.BuiltinOperator, kind)
            codes.append(
                table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=min(code, 127))
            )
            *inputs, output = map(list(tensors).index, names.split())
            return table(
                "Operator",
                OpcodeIndex=len(codes) - 1,
                Inputs=numbers(inputs),
                Outputs=numbers([output]),
                BuiltinOptionsType=getattr(tflite.BuiltinOptions, options or "NONE"),
                BuiltinOptions=table(options, **fields) if options else 0,
            )

        buffers, codes = [table("Buffer")], []
        graphs = [
            table(
                "SubGraph",
                Tensors=tables([tensor(*item) for item in tensors.items()]),
                Inputs=numbers([0]),
                Operators=tables([operator(*op) for op in operators]),
            )
            for operators in subgraphs
        ]
        parts = {"Subgraphs": graphs, "Buffers": buffers, "OperatorCodes": codes}
        model = table("Model", Version=3, **{key: tables(part) for key, part in parts.items()})
        builder.Finish(model, b"TFL3")
        (tmp_path / "model.tflite").write_bytes(builder.Output())
        return tmp_path / "model.tflite"

    return save


@pytest.mark.parametrize(
    ("element", "weights", "dtype"),
    [
        ("float32", "f4", "f32"),
        ("float32", "i1", "f32"),
        ("int8", "i1", "s8"),
        ("uint8", "u1", "u8"),
    ],
)
def test_fully_connected_flattens_its_input(save, element, weights, dtype):
    tensors = {"x": (2, 3, 4), "w": ones(7, 12, dtype=weights), "fc": (2, 7)}
    widened = pytest.warns(UserWarning, match="8-bit weights, which the lab times as floats")
    with widened if (element, weights) == ("float32", "i1") else nullcontext():
        (found,) = lab.workload(save(tensors, [("FULLY_CONNECTED", "x w fc")], element=element))
    assert (found, found.name) == (Problem(2, 7, 12, dtype=dtype), "fc")


def test_grouped_convolution_with_half_weights(save):
    tensors = {"x": (1, 9, 9, 4), "h": ones(6, 3, 3, 2, dtype="f2"), "w": (6, 3, 3, 2)}
    conv = ("CONV_2D", "x w y", "Conv2DOptions", UNIT_STRIDES | {"Padding": tflite.Padding.VALID})
    path = save(tensors | {"y": (1, 7, 7, 6)}, [("DEQUANTIZE", "h w"), conv])
    assert lab.workload(path) == [Problem(49, 3, 18, 2)]


def test_a_layer_keeps_its_bias_and_fused_activation(save):
    tensors = {"x": (1, 9, 8, 4), "w": ones(16, 3, 3, 4), "b": ones(16), "y": (1, 9, 8, 16)}
    options = UNIT_STRIDES | {"FusedActivationFunction": tflite.ActivationFunctionType.RELU6}
    path = save(tensors, [("CONV_2D", "x w b y", "Conv2DOptions", options)])
    assert lab.workload(path, target="g610") == [
        Problem(72, 16, 36, bias=True, activation="brelu(a=6)", conv_form="im2col(width=8)")
    ]


def test_an_open_batch_defaults_to_the_stored_size(save):
    tensors = {"x": (-1, 48), "w": ones(10, 48), "y": (-1, 10)}
    path = save(tensors, [("FULLY_CONNECTED", "x w y")])
    assert lab.workload(path) == [Problem(1, 10, 48)]
    assert lab.workload(path, dims={"batch": 5}) == [Problem(5, 10, 48)]


def test_dynamic_image(save):
    tensors = {
        "image": (-1, -1, -1, 3), "w": ones(8, 3, 3, 3), "a": (-1, -1, -1, 8), "b": (-1, -1, -1, 8),
        "v": ones(4, 3, 3, 8), "c": (-1, -1, -1, 4), "axes": ints([1, 2]), "d": (-1, 4),
        "u": ones(10, 4), "y": (-1, 10),
    }  # fmt: skip
    dilated = UNIT_STRIDES | {"Padding": tflite.Padding.VALID, "DilationHFactor": 2}
    operators = [
        ("CONV_2D", "image w a", "Conv2DOptions", {"StrideH": 2, "StrideW": 3}),
        ("ADD", "a a b"),
        ("CONV_2D", "b v c", "Conv2DOptions", dilated),
        ("MEAN", "c axes d"),
        ("FULLY_CONNECTED", "d u y"),
    ]
    path = save(tensors, operators)
    with pytest.raises(ValueError, match="add --dim image_1=SIZE --dim image_2=SIZE"):
        lab.workload(path)
    assert lab.workload(path, dims={"batch": 2, "image_1": 21, "image_2": 16}) == [
        Problem(2 * 11 * 6, 8, 27),
        Problem(2 * 7 * 4, 4, 72),
        Problem(2, 10, 4),
    ]


def test_attention_behind_a_computed_reshape(save):
    tensors = {
        "x": (1, -1, 8), "shape": (3,), "zero": ints([0]), "one": ints([1]), "two": ints([2]),
        "front": (2,), "heads": ints([2, 4]), "target": (4,), "split": (-1, -1, 2, 4),
        "order": ints([0, 2, 1, 3]), "q": (-1, 2, -1, 4), "scores": (-1, 2, -1, -1),
        "context": (-1, 2, -1, 4), "w": ones(4, 3), "y": (-1, 2, -1, 3),
    }  # fmt: skip
    operators = [
        ("SHAPE", "x shape"),
        ("STRIDED_SLICE", "shape zero two one front"),
        ("CONCATENATION", "front heads target"),
        ("RESHAPE", "x target split"),
        ("TRANSPOSE", "split order q"),
        ("BATCH_MATMUL", "q q scores", "BatchMatMulOptions", {"AdjY": True}),
        ("BATCH_MATMUL", "scores q context"),
        ("BATCH_MATMUL", "context w y"),
    ]
    assert lab.workload(save(tensors, operators), dims={"x_1": 9}) == [
        Problem(9, 9, 4, 2, rhs_constant=False),
        Problem(9, 4, 9, 2, rhs_constant=False),
        Problem(18, 3, 4),
    ]


def test_layers_left_out_are_listed(save):
    tensors = {"x": (1, 4), "w": ones(7, 4), "y": (1, 7), "some": (-1, 4)}
    tensors |= {"image": (1, 3, 3, 2), "f": ones(1, 1, 1, 2), "dw": (1, 3, 3, 2)}
    operators = [
        ("FULLY_CONNECTED", "x w y"),
        ("DEPTHWISE_CONV_2D", "image f dw"),
        ("WHERE", "x some"),
        ("FULLY_CONNECTED", "some w late"),
    ]
    inner = [("FULLY_CONNECTED", "x w inner")]
    path = save(tensors | {"late": (-1, 7), "inner": (1, 7)}, operators, inner)
    listed = r"2 of its 4 layers.*depthwise.*dw.*after some \(WHERE\).*late.*subgraph.*inner"
    with pytest.warns(UserWarning, match=listed):
        assert lab.workload(path) == [Problem(1, 7, 4)]


def test_unreadable_files(save):
    tensors, operators = {"x": (1, 4), "w": ones(7, 4), "y": (1, 7)}, [("FULLY_CONNECTED", "x w y")]
    with pytest.raises(ValueError, match=r"no int16 kernels \(100%, y\)"):
        lab.workload(save(tensors, operators, element="int16"))
    path = save(tensors, operators)
    whole = path.read_bytes()
    for data in [b"m,n,k\n1,2,3\n", *(whole[:end] for end in range(0, len(whole) - 8, 5))]:
        path.write_bytes(data)
        with pytest.raises(ValueError, match="not a TFLite model, or is cut short"):
            lab.workload(path)
