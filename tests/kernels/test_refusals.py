"""Each family refuses what ACL's kernel would, and nothing else."""

import itertools
import random

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from tests.support.acl_limits import ALLOWED, example_problem, objections, random_config
from tests.support.malis import plan_for

each_family = pytest.mark.parametrize("family", ALLOWED)
SIZES = (-1, 0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 32)


def reasons(config, problem):
    try:
        plan_for(config, problem)
    except lab.ConfigRefused as refusal:
        return refusal.reasons
    return ()


def problems(family):
    variants = [{}]
    if family.startswith("matmul"):
        variants = [{"adj_lhs": a, "adj_rhs": b} for a in (False, True) for b in (False, True)]
        variants.append({"activation": "relu"})
    for shape in ((40, 48, 64), (3, 50, 36), (40, 48, 30)):
        for second_type, fields in itertools.product((False, True), variants):
            yield example_problem(family, *shape, second_type=second_type, **fields)


def neighbours(config):
    """The config with one parameter changed, to a value in range or out of it."""
    for name, value in config.parameters().items():
        if isinstance(value, int):
            for other in (False, True) if isinstance(value, bool) else SIZES:
                yield lab.config(config.family, **config.parameters() | {name: other})


def test_the_table_covers_every_family_of_acl():
    assert {name for name, item in families.all_families().items() if item.in_acl} == set(ALLOWED)


@each_family
def test_refusals_follow_acls_rules(family):
    rng = random.Random(family)
    starts = [random_config(rng, family, example_problem(family, 64, 64, 64)) for _ in range(4)]
    configs = dict.fromkeys(item for start in starts for item in neighbours(start))
    for config, problem in itertools.product(configs, problems(family)):
        expected, given = objections(config, problem), reasons(config, problem)
        assert bool(given) == bool(expected), f"{config} for {problem}: {given or expected}"
        for word in expected:
            assert word in " ".join(given), f"{config} for {problem}: {given}"


@each_family
def test_other_types_and_ops_are_refused(family):
    own = example_problem(family, 64, 64, 64)
    other_type = lab.Problem(64, 64, 64, dtype="f32" if own.quantized else "u8", op=own.op)
    other_op = lab.Problem(64, 64, 64, dtype=own.dtype, op="gemm" if own.op != "gemm" else "matmul")
    assert not reasons(family, own)
    assert f"not {other_type.dtype}" in " ".join(reasons(family, other_type))
    assert f"not op={other_op.op}" in " ".join(reasons(family, other_op))


@pytest.mark.parametrize("name", ["tanh", "lrelu", "gelu"])
def test_quantized_matmul_fuses_only_activations_that_clamp(name):
    problem = example_problem("matmul_lowp_native", 8, 8, 8, activation=name)
    assert name in " ".join(reasons("matmul_lowp_native", problem))


@pytest.mark.parametrize("family", [name for name in ALLOWED if "mmul" in name])
def test_mmul_keeps_its_sixteen_lanes_in_one_group(family):
    config = lab.config(family, lws="8x4x1")
    assert "multiple of 16" in " ".join(reasons(config, example_problem(family, 16, 16, 16)))
