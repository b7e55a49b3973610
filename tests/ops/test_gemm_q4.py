import numpy as np
import pytest

import mali_gemm_lab as lab
from tests.support import q4
from tests.support.malis import with_gpu_spellings


@pytest.mark.parametrize("zeros", ["packed", "float", "none"])
@pytest.mark.parametrize(("k", "block"), [(131, 32), (200, 64), (131, 128)])
def test_it_gives_onnx_runtimes_answer(k, block, zeros, quick_device):
    given = q4.operands(6, 37, k, block, zeros)
    given["a"] = np.random.default_rng(1).standard_normal((2, 3, k), np.float32)
    given["bias"] = np.arange(37, dtype=np.float32)
    found = lab.ops.gemm_q4(**given, device=quick_device)
    assert (found.shape, found.dtype) == ((2, 3, 37), np.float32)
    np.testing.assert_allclose(found, q4.by_onnx_runtime(**given), atol=5e-4)


@pytest.mark.parametrize("config", q4.CONFIGS)
def test_each_form_is_exact(config, quick_device):
    q4.check_product(config, q4.SHAPES[0], quick_device)
    q4.check_product(config, q4.SHAPES[1], with_gpu_spellings(quick_device))


@pytest.mark.parametrize("config", q4.TENSOR_CONFIGS)
def test_tensor_cores_keep_every_bit_of_a_float(config, quick_device):
    q4.check_product(config, q4.SHAPES[0], quick_device)
    # Column j has one weight that is not zero, at step j, and it is a power of two.
    k, rng = 67, np.random.default_rng(0)
    a = rng.standard_normal((5, k), np.float32) * np.float32([[1], [1e-25], [1e35], [1e9], [1]])
    levels = 8 + np.eye(k, 96, dtype=np.uint8).reshape(k, 3, 32) * 4
    packed, scales = levels[..., ::2] + 16 * levels[..., 1::2], np.full((k, 3), 0.25, np.float32)
    found = lab.ops.gemm_q4(a, packed, scales, config=config, device=quick_device)
    np.testing.assert_array_equal(found, a)


@pytest.mark.slow
@pytest.mark.parametrize("config", q4.TENSOR_CONFIGS)
def test_odd_shapes_on_tensor_cores(config, device):
    for shape in [(8, 1, 1), (13, 129, 1055), (37, 3, 31)]:
        q4.check_product(config, shape, device)
    with pytest.raises(lab.ConfigRefused, match="use lab_q4 for floats"):
        q4.check_product(config, q4.SHAPES[0], device, zeros="float")


@pytest.mark.slow
@pytest.mark.parametrize("config", q4.CONFIGS)
def test_odd_shapes_on_every_device(config, device):
    for shape in [(8, 1, 1), (13, 129, 1055), (100, 3, 31)]:
        q4.check_product(config, shape, device)
    q4.check_product(config, q4.SHAPES[0], device, zeros="float")


def test_flat_scales_one_row_and_an_activation(quick_device):
    given = q4.operands(1, 9, 96)
    expected = np.maximum(q4.by_numpy(**given)[0], 0)
    flat = {name: x if name == "packed" else x.ravel() for name, x in given.items()}
    found = lab.ops.gemm_q4(**flat, activation="relu", device=quick_device)
    np.testing.assert_array_equal(found, expected)


def test_an_infinite_row_spoils_no_other(quick_device):
    given = q4.operands(*q4.SHAPES[0])
    expected = q4.by_numpy(**given)
    given["a"][1] = np.inf
    found = lab.ops.gemm_q4(**given, config=q4.CONFIGS[0], device=quick_device)
    np.testing.assert_array_equal(np.delete(found, 1, 0), np.delete(expected, 1, 0))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"a": np.ones((2, 96))}, "a is float64.*convert with astype"),
        ({"a": np.ones((2, 97), "f4")}, r"K=97.*give it shape \(5, 4, 16\)"),
        ({"packed": np.ones((5, 6, 8), "u1")}, "blocks of 16 weights.*block size of 32"),
        ({"packed": np.ones((5, 3, 32), "u1")}, "for 4-bit weights in blocks of 64"),
        ({"packed": np.ones((5, 3, 16), "i1")}, "give uint8"),
        ({"scales": np.ones((3, 5), "f4")}, r"give it shape \(5, 3\) or \(15,\)"),
        ({"zero_points": np.ones((5, 3), "u1")}, r"uint8, give it shape \(5, 2\)"),
        ({"zero_points": np.ones((5, 3), "i8")}, "two to a byte, or float32"),
        ({"config": "native(m0=4)"}, "not q4: use another family"),
    ],
)
def test_wrong_operands_are_named(change, words):
    with pytest.raises(ValueError, match=words):
        lab.ops.gemm_q4(**q4.operands(2, 5, 96) | change)
