"""The MatMul families against NumPy, in all four transposes."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.acl_limits import example_problem, k_multiple, random_config
from tests.support.products import check_product

FORMS = [
    ("matmul_native", {"rhs_image": False}),
    ("matmul_native", {"rhs_image": True}),
    ("matmul_mmul", {}),
    ("matmul_lowp_native", {}),
    ("matmul_lowp_mmul", {}),
]
SHAPES = st.tuples(st.integers(9, 40), st.integers(16, 60), st.integers(1, 24), st.integers(1, 3))


def drawn_cases():
    rng = random.Random(0)
    for (family, form), lhs, rhs in itertools.product(FORMS, (False, True), (False, True)):
        fields = {"adj_lhs": lhs, "adj_rhs": rhs, "second_type": lhs == rhs, "bias": lhs}
        config = random_config(rng, family, example_problem(family, 64, 64, 64, **fields), **form)
        yield pytest.param(config, fields, id=f"{config}-{'nt'[lhs]}{'nt'[rhs]}")


@pytest.mark.parametrize(("config", "fields"), list(drawn_cases()))
@settings(max_examples=12)
@given(shape=SHAPES)
def test_any_shape(quick_device, config, fields, shape):
    m, n, k, batch = shape
    k *= k_multiple(config.family)
    if getattr(config, "rhs_image", False):  # the stored rows must be whole pixels
        n, k = (n, 4 * k) if fields["adj_rhs"] else (4 * n, k)
    check_product(config, example_problem(config.family, m, n, k, batch, **fields), quick_device)
