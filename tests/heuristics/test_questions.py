from collections import defaultdict

import numpy as np
import pytest

from mali_gemm_lab import Unsupported
from mali_gemm_lab.heuristics import ask
from mali_gemm_lab.heuristics.acl.ask import answer_groups

# 138,453 in all.
ROWS = {
    "targets": 466,
    "kernel_type": 33114,
    "native": 15429,
    "reshaped": 24325,
    "reshaped_only_rhs": 39797,
    "gemmlowp": 3083,
    "v1_kernel": 2173,
    "mmul_preferred": 741,
    "matmul_variant": 2377,
    "matmul_config": 9067,
    "mmul_window": 7881,
}
SHAPE = {"m": 64, "n": 64, "k": 64}


@pytest.mark.parametrize("decision", ROWS)
def test_ask_gives_acls_answer_on_every_golden_row(golden, decision):
    assert len(golden(decision)) == ROWS[decision]
    for inputs, expected in golden(decision):
        try:
            answer = ask(decision, **inputs)
        except Unsupported:
            answer = None
        assert answer == expected, inputs
        assert set(map(type, (answer or {}).values())) <= {int, str, type(None)}


@pytest.mark.parametrize("decision", [name for name in ROWS if name != "targets"])
def test_arrays_get_acls_answer_on_every_golden_row(golden, decision):
    texts = ("release", "target", "dtype")
    batches = defaultdict(list)
    for inputs, expected in golden(decision):
        batches[tuple(map(inputs.get, texts))].append((inputs, expected))

    for key, rows in batches.items():
        names = rows[0][0].keys() - set(texts)
        columns = {name: np.array([inputs[name] for inputs, _ in rows]) for name in names}
        answers = []
        for inputs, fields in answer_groups(decision, *key, columns):
            for i, row in enumerate(np.arange(len(rows))[inputs.positions]):
                own = fields and {
                    name: v[i] if isinstance(v, np.ndarray) else v for name, v in fields.items()
                }
                answers.append((row, own))
        assert sorted(answers, key=lambda pair: pair[0]) == [
            (row, expected) for row, (_, expected) in enumerate(rows)
        ]


def test_inputs_that_a_decision_ignores_may_be_left_out():
    assert ask("mmul_preferred", target="g715", dtype="f32", m=65, k=8)["preferred"] == 1
    assert ask("matmul_variant", target="g76", dtype="f16") == {"kernel_type": "native_fp"}


def test_values_may_come_as_a_frame_or_a_csv_reader_holds_them(golden):
    inputs, expected = golden("reshaped")[0]
    numbers = {name: value for name, value in inputs.items() if isinstance(value, int)}
    for spell in (str, float, np.int32, np.uint64):
        spelt = {name: spell(value) for name, value in numbers.items()}
        assert ask("reshaped", **inputs | spelt | {"release": 21.02}) == expected


def test_the_release_defaults_to_one_that_has_the_decision():
    answer = ask("v1_kernel", target="g76", dtype="f32", reshaped=1, **SHAPE)
    assert answer["kernel"] == "gemm_mm_interleaved_transposed_f32_bifrost"


@pytest.mark.parametrize(
    ("decision", "change", "message"),
    [
        ("blocks", {}, "unknown decision 'blocks'"),
        ("v1_kernel", {"release": "24.04"}, "use release='21.02'"),
        ("v1_kernel", {}, "give reshaped="),
        ("targets", {}, "device_name="),
        ("native", {"m": 0}, "m=0"),
        ("native", {"m": 1.5}, "m=1.5"),
        ("native", {"m": "many"}, "m='many'"),
        ("native", {"m": None}, "m=None"),
        ("native", {"n": 2**31}, "from 1 to 2147483647"),
        ("native", {"m": [1, 2]}, "one number"),
        ("native", {"dot8": 2}, "0 or 1"),
        ("native", {"dot9": 1}, "unknown input dot9"),
        ("native", {"dtype": "f64"}, "unknown dtype 'f64'"),
        ("native", {"target": None}, "target='g76'"),
        ("native", {"target": "midgard"}, "no native rule for f32 on midgard"),
    ],
)
def test_bad_input_is_named(decision, change, message):
    with pytest.raises(ValueError, match=message):
        ask(decision, **{"target": "g76", "dtype": "f32"} | SHAPE | change)
