import pickle
import subprocess
import sys

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import Problem
from mali_gemm_lab.heuristics import decide, targets

DTYPES = ("f32", "f16", "qasymm8", "qasymm8_signed")
FIELDS = ("rhs_constant", "adj_lhs", "adj_rhs")
FACTS = ("dot8", "image2d", "pitch_align", "max_image_w", "max_image_h", "rhs_lock_padding")
CHANGING = Problem(64, 64, 64, rhs_constant=False)


def replay(rows, step, **fields):
    """Yield decide's config, the inputs and ACL's outputs for golden rows that are Problems."""
    for inputs, outputs in rows[::step]:
        if outputs and inputs["dtype"] in DTYPES and inputs["target"] != "g52_undispatched":
            problem = Problem(
                *(inputs[name] for name in "mnkb"),
                dtype=inputs["dtype"],
                activation="relu" if inputs.get("activation") else None,
                **{name: inputs[name] for name in FIELDS if name in inputs} | fields,
            )
            facts = {name: inputs[name] for name in FACTS if name in inputs}
            config = decide(problem, inputs["target"], inputs["release"], **facts).config
            yield config, inputs, outputs


def assert_has_blocks(config, outputs):
    shared = outputs.keys() & config.parameters().keys()
    assert len(shared) >= 2
    assert {n: getattr(config, n) for n in shared} == {n: outputs[n] for n in shared}
    assert list(config.range_refusals()) == []


def test_floats_get_acls_kernel_type(golden):
    for config, inputs, outputs in replay(golden("kernel_type"), 7):
        if inputs["dtype"] in ("f32", "f16"):
            assert config.family == outputs["kernel_type"]


@pytest.mark.parametrize(
    ("decision", "family", "constant"),
    [
        ("reshaped", "reshaped", True),
        ("reshaped_only_rhs", "reshaped_only_rhs", True),
        ("v1_kernel", "native_v1", False),
        ("v1_kernel", "reshaped_v1", True),
    ],
)
def test_floats_get_the_blocks_of_their_kernel_type(golden, decision, family, constant):
    rows = golden(decision)
    if decision == "v1_kernel":
        rows = [r for r in rows if (r[0]["reshaped"], r[0]["mixed_precision"]) == (constant, 0)]
    checked = 0
    for config, _, outputs in replay(rows, 1 + len(rows) // 4000, rhs_constant=constant):
        if config.family == family:
            assert_has_blocks(config, outputs)
            checked += 1
    assert checked > 50


def test_8_bit_products_chain_as_acls_operator_does(golden):
    for config, _, outputs in replay(golden("gemmlowp"), 1):
        assert config.family == f"lowp_{outputs['kernel_type']}"
        assert config.dot8 is None
        assert_has_blocks(config, outputs)


def test_matmul_takes_its_variant_and_its_blocks_independently(golden):
    families = {
        "native_fp": "matmul_native",
        "native_mmul_fp": "matmul_mmul",
        "native_quantized": "matmul_lowp_native",
        "native_mmul_quantized": "matmul_lowp_mmul",
    }
    for config, _, outputs in replay(golden("matmul_variant"), 1, op="matmul"):
        assert config.family == families[outputs["kernel_type"]]
    for config, _, outputs in replay(golden("matmul_config"), 5, op="matmul"):
        assert_has_blocks(config, outputs)


def test_21_02_has_no_matmul():
    with pytest.raises(lab.Unsupported, match="no MatMul"):
        decide(Problem(8, 8, 8, op="matmul"), "g76", "21.02")


@pytest.mark.parametrize("target", targets())
def test_float_native_is_left_at_1x1x1(target):
    ones = lab.config("native", m0=1, n0=1, k0=1)
    assert decide(CHANGING, target).config == ones
    assert decide(Problem(64, 64, 64), target, rhs_values_constant=False).config == ones


@pytest.mark.parametrize(("dtype", "release"), [("qasymm8", "24.04"), ("f32", "21.02")])
def test_the_tensor_flag_matters_only_to_floats_in_24_04(dtype, release):
    problem = Problem(64, 64, 64, dtype=dtype)
    flagged = decide(problem, "g76", release, rhs_values_constant=False)
    assert flagged.config == decide(problem, "g76", release).config


def test_mmul_gets_h0_4_whatever_the_clamp_gave():
    config = decide(Problem(100, 8, 64), "g715").config
    assert config == lab.config("reshaped_only_rhs_mmul", m0=4, n0=4, h0=4, rhs_image=True)


def test_m0_is_not_shrunk_to_the_shape():
    assert decide(Problem(2, 64, 64), "g71").config.m0 == 4


@pytest.mark.parametrize(
    ("problem", "target", "release", "lws"),
    [
        (Problem(64, 64, 64), "g76", "24.04", None),
        (Problem(64, 64, 64), "g76", "21.02", (0, 0, 0)),
        (Problem(64, 64, 64, dtype="u8"), "t800", "21.02", (128, 1, 1)),
        (CHANGING, "g77", "21.02", None),
        (CHANGING, "bifrost", "21.02", None),
        (CHANGING, "g76", "21.02", (8, 8, 1)),
        (Problem(196, 64, 64, rhs_constant=False), "g76", "21.02", (1, 7, 1)),
        (Problem(196, 64, 24, rhs_constant=False), "g76", "21.02", (2, 2, 1)),
        (Problem(196, 64, 24, rhs_constant=False), "midgard", "21.02", (1, 7, 1)),
        (Problem(64, 96, 64), "midgard", "21.02", (8, 8, 1)),
        # Reshaped, these 384 columns make 24 rows of four 1 x 4 blocks.
        (Problem(64, 384, 512), "g71", "21.02", (2, 2, 1)),
        (Problem(64, 400, 512), "g71", "21.02", (8, 8, 1)),
    ],
)
def test_lws_is_set_where_the_release_has_another_default(problem, target, release, lws):
    assert decide(problem, target, release).config.lws == lws


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": "g99"}, "unknown target 'g99'"),
        ({"target": None}, "give a target"),
        ({"release": "23.11"}, "unknown ACL release"),
        ({"images": 0}, "unknown device fact images"),
        ({"pitch_align": -1}, "pitch_align=-1"),
        ({"heuristic": "tuned.mlgo"}, "not a Heuristic"),
        ({"problem": (8, 8, 8)}, "expected one Problem"),
    ],
)
def test_bad_input_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        decide(**{"problem": CHANGING, "target": "g76"} | keywords)


def test_a_decision_survives_pickling():
    decision = decide(CHANGING, "Mali-G725")
    assert str(pickle.loads(pickle.dumps(decision))) == str(decision)


def test_deciding_loads_neither_pandas_nor_opencl():
    script = (
        "import sys, mali_gemm_lab as lab; str(lab.decide(lab.Problem(8, 8, 8), 'g76'));"
        "assert not {'pandas', 'pyopencl', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
