import dataclasses

import numpy as np
import pytest

from mali_gemm_lab import Problem
from mali_gemm_lab.heuristics import decide, decide_many, targets

KINDS = [
    {"dtype": dtype, **kind}
    for dtype in ("f32", "f16", "s8")
    for kind in ({}, {"rhs_constant": False}, {"op": "matmul"}, {"op": "matmul", "adj_rhs": True})
]


def assert_agrees_with_decide(problem, target, release, sizes, **facts):
    many = decide_many(problem, target, release, **sizes, **facts)
    fields = {name: many.field(name) for name in ("family", "m0", "h0", "rhs_image", "kernel")}
    for i in range(len(sizes["m"])):
        shape = {name: int(values[i]) for name, values in sizes.items()}
        one = decide(dataclasses.replace(problem, **shape), target, release, **facts)
        assert many.configs[many.index[i]] == one.config, (problem, shape)
        assert many.leaves[many.leaf[i]] == one.leaf
        for name, values in fields.items():
            assert values[i] == getattr(one.config, name, "" if name == "kernel" else -1)
    assert len(set(many.configs)) == len(many.configs) == len(np.unique(many.index))


@pytest.mark.parametrize(
    ("release", "target"), [(r, t) for r in ("21.02", "24.04") for t in targets(r)]
)
def test_a_map_agrees_with_decide(release, target):
    rng = np.random.default_rng(list(f"{release} {target}".encode()))
    for kind in KINDS:
        if release == "21.02" and "op" in kind:
            continue
        sizes = {name: np.exp2(rng.uniform(0, 14, 24)).astype(int) for name in "mnk"}
        sizes["batch"] = rng.choice([1, 1, 36], 24)
        sizes["m"][:4], sizes["k"][2:6] = 196, 24  # where v1's local size changes
        assert_agrees_with_decide(Problem(1, 1, 1, **kind), target, release, sizes, max_image_w=512)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("target", ["g52", "g76", "g610"])
def test_the_largest_sizes_do_not_overflow_an_array(kind, target):
    rng = np.random.default_rng(0)
    edges = [1, 2**16, 2**25, 2**30 + 4, 2**31 - 4, 2**31 - 1]
    sizes = {name: rng.choice(edges, 40) for name in ("m", "n", "k", "batch")}
    assert_agrees_with_decide(Problem(1, 1, 1, **kind), target, "24.04", sizes)


def test_sizes_broadcast_and_the_problem_supplies_the_rest():
    many = decide_many(Problem(1, 1, 600), "g76", m=[[1], [64]], n=[8, 64, 512])
    assert many.index.shape == many.m0.shape == many.family.shape == many.leaf.shape == (2, 3)
    assert many.configs[many.index[1, 2]] == decide(Problem(64, 512, 600), "g76").config


@pytest.mark.parametrize(("sizes", "shape"), [({}, ()), ({"m": []}, (0,))])
def test_one_shape_or_none_is_still_a_map(sizes, shape):
    many = decide_many(Problem(8, 8, 8), "g76", **sizes)
    assert many.index.shape == shape
    assert len(many.configs) == many.index.size


def test_unsupported_shapes_are_marked():
    many = decide_many(Problem(1, 1, 1, op="matmul"), "g76", "21.02", m=[1, 2])
    assert many.index.tolist() == many.m0.tolist() == many.leaf.tolist() == [-1, -1]
    assert many.configs == ()


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"m": [4, 0]}, "m=0"),
        ({"batch": [1.5]}, "batch=1.5"),
        ({"k": [np.nan]}, "k=nan"),
        ({"m": [1, 2], "n": [1, 2, 3]}, "do not broadcast"),
    ],
)
def test_bad_sizes_are_named(sizes, message):
    with pytest.raises(ValueError, match=message):
        decide_many(Problem(8, 8, 8), "g76", **sizes)


def test_an_unknown_field_is_named():
    with pytest.raises(ValueError, match="unknown parameter 'm1'"):
        decide_many(Problem(8, 8, 8), "g76").field("m1")
