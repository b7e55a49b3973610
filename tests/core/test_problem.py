import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.activation import as_activation


def test_name_takes_no_part_in_equality():
    assert {lab.Problem(1, 2, 3, name="a"), lab.Problem(1, 2, 3, name="b")} == {
        lab.Problem(1, 2, 3)
    }


def test_short_type_names_are_stored_in_full():
    assert lab.Problem(1, 1, 1, dtype="u8").dtype == "qasymm8"
    assert lab.Problem(1, 1, 1, dtype="S8").dtype == "qasymm8_signed"


def test_matmul_never_has_a_constant_operand():
    assert not lab.Problem(4, 4, 4, op="matmul", rhs_constant=True).rhs_constant


def test_numpy_sizes_become_integers_that_cannot_overflow():
    problem = lab.Problem(*np.full(3, 65536, np.int32))
    assert problem.flops == 2**49


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"m": 0}, "m=0 is out of range"),
        ({"k": 2.5}, "k=2.5 is not an integer"),
        ({"n": "4"}, "n='4' is not an integer"),
        ({"dtype": "f64"}, "unknown dtype"),
        ({"bias": "no"}, "not a flag"),
        ({"activation": "rleu"}, "did you mean relu"),
        ({"activation": "swish"}, "do not build with swish"),
        ({"adj_lhs": True}, "op='matmul'"),
    ],
)
def test_bad_fields_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.Problem(**{"m": 4, "n": 4, "k": 4} | keywords)


@pytest.mark.parametrize(("a", "b"), [(0, 0), (6, 0), (0, -1), (0.1, -1e-7)])
def test_activation_text_reads_back(a, b):
    activation = lab.Activation("lu_brelu", a, b)
    assert as_activation(str(activation)) == activation


def test_a_problem_is_rebuilt_from_its_own_cells():
    problem = lab.Problem(1, 2, 3)
    assert lab.Problem(**problem.columns()) == problem


def test_relu6_is_pointed_to_its_name_in_acl():
    with pytest.raises(ValueError, match=r"brelu\(a=6\)"):
        lab.Activation("ReLU6")


@pytest.mark.parametrize("number", [1e39, -(10**400), np.float16("inf"), float("nan")])
def test_constants_must_fit_a_kernel_argument(number):
    for make in (lambda: lab.Activation("linear", number), lambda: lab.Requant.from_scale(number)):
        with pytest.raises(ValueError, match="not a finite float32"):
            make()
