"""4-bit operands as ONNX Runtime's MatMulNBits holds them, and two answers for their product."""

import numpy as np

import mali_gemm_lab as lab

CONFIGS = [
    "lab_q4(m0=4,n0=4,k0=4,wm=3,wn=2,fill=64)",  # half words; K split without local memory
    "lab_q4(m0=2,n0=8,k0=32,wn=2,slices=32,fill=64,unpack=mantissa)",  # two rounds of reduction
    "lab_q4(m0=1,n0=16,k0=32,unpack=mantissa)",  # on a CPU, several chains
    "lab_q4(m0=8,n0=1,k0=16,wn=5,slices=2,unpack=mantissa,load_early=1)",  # scalars
    "lab_q4(m0=6,n0=24,k0=8)",
]
TENSOR_CONFIGS = [
    "lab_q4_tensor(n0=8,wm=1,slices=2,fill=64)",  # each copy of a row takes one part; K split
    "lab_q4_tensor(k0=64,wm=2,wn=16)",  # two passes; two blocks in flight
    "lab_q4_tensor(m0=4)",  # three passes, two tiles of rows, and no adding up
]
SHAPES = [(11, 37, 131), (9, 40, 160)]


def operands(m, n, k, block=32, zeros="packed"):
    """Every sum is exact in f32, so a result must be equal whatever the order."""
    rng, blocks = np.random.default_rng(0), -(-k // block)
    made = {
        "a": rng.integers(-4, 5, (m, k)).astype(np.float32),
        "packed": rng.integers(0, 256, (n, blocks, block // 2), np.uint8),
        "scales": rng.choice(np.float32([-2, -0.5, 0, 0.25, 1, 3]), (n, blocks)),
    }
    if zeros == "packed":
        made["zero_points"] = rng.integers(0, 256, (n, -(-blocks // 2)), np.uint8)
    elif zeros == "float":
        made["zero_points"] = rng.integers(0, 61, (n, blocks)).astype(np.float32) / 4
    return made


def by_numpy(a, packed, scales, zero_points=None):
    k, block = np.arange(a.shape[-1]), 2 * packed.shape[2]
    levels = packed[:, k // block, k % block // 2] // 16 ** (k % 2) % 16
    zeros = 8 if zero_points is None else zero_points[:, k // block // 2]
    if zero_points is not None and zero_points.dtype == np.uint8:
        zeros = zeros // 16 ** (k // block % 2) % 16
    elif zero_points is not None:
        zeros = zero_points[:, k // block]
    return a @ ((levels - zeros) * scales[:, k // block].astype(float)).T


def by_onnx_runtime(a, bias=None, **weights):
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    n, _, block_bytes = weights["packed"].shape
    weights |= {} if bias is None else {"bias": bias}
    names = [name * (name in weights) for name in ("packed", "scales", "zero_points", "-", "bias")]
    node = helper.make_node(
        "MatMulNBits", ["a", *names], ["y"], domain="com.microsoft", K=a.shape[-1], N=n, bits=4,
        block_size=2 * block_bytes,
    )  # fmt: skip
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "ay")
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    sets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "q4", *ends, constants)
    model = helper.make_model(graph, opset_imports=sets, ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"a": a})[0]


def check_product(config, shape, device, **form):
    given = operands(*shape, **form)
    found = lab.ops.gemm_q4(**given, config=config, device=device)
    np.testing.assert_array_equal(found, by_numpy(**given))
