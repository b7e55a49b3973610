import pickle

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import Problem
from mali_gemm_lab.heuristics import Heuristic, decide, decide_many
from mali_gemm_lab.heuristics.trees.nodes import Branch, Leaf, Rules

SMALL = lab.config("native", m0=2, n0=4, k0=4)


def heuristic_of(decision, root, features=None, target=None):
    rules = Rules(decision, {"tree": root}, {(target, "f32"): "tree"}, features or {})
    return Heuristic("mine", {decision: rules}, target=target)


def small_below_100():
    root = Branch("m", "<", 100, Leaf("small", {"config": SMALL}), Leaf("far", None))
    return heuristic_of("config", root)


def test_acls_rules_are_a_heuristic_of_their_release():
    old = pickle.loads(pickle.dumps(Heuristic.acl("21.02")))
    problem = Problem(64, 64, 64, rhs_constant=False)
    assert str(old.decide(problem, "g76")) == str(decide(problem, "g76", "21.02"))
    assert old.decide(problem, "g76").config.family == "native_v1"


def test_a_leaf_may_hold_a_whole_config_and_needs_no_target():
    decision = small_below_100().decide(Problem(8, 8, 8))
    assert (decision.config, decision.target, decision.quirks) == (SMALL, None, ())
    assert "config, tree tree of mine" in str(decision)


@pytest.mark.parametrize("problem", [Problem(500, 8, 8), Problem(8, 8, 8, dtype="f16")])
def test_acl_answers_where_a_heuristic_does_not(problem):
    mine = small_below_100()
    assert mine.decide(problem, "g76").config == decide(problem, "g76").config
    with pytest.raises(ValueError, match="give a target"):
        mine.decide(problem)


def test_a_map_mixes_a_heuristics_answers_with_acls():
    many = decide_many(Problem(1, 8, 8), "g76", heuristic=small_below_100(), m=[8, 500])
    assert [many.configs[i] for i in many.index] == [
        SMALL,
        decide(Problem(500, 8, 8), "g76").config,
    ]


def test_trees_bring_their_own_features_and_replace_one_link_of_the_chain():
    def leaf(m0):
        return Leaf(f"m0={m0}", {"m0": m0, "n0": 4, "k0": 4, "v0": 1, "h0": 0})

    root = Branch("r_mnk", "==", 3.3333, leaf(7), leaf(3), tolerance=1e-4)
    features = {"r_mnk": ("fdiv", "m", ("fdiv", "n", "k"))}
    mine = heuristic_of("reshaped_only_rhs", root, features, target="g610")

    decision = mine.decide(Problem(10, 24, 8))
    assert decision.config == lab.config("reshaped_only_rhs", m0=7, n0=4, k0=4, h0=6)
    assert "r_mnk = m / (n / k) = 3.333333" in str(decision)
    assert mine.decide(Problem(11, 24, 8)).config.m0 == 3
    assert mine.decide(Problem(10, 24, 8), "g76").config == decide(decision.problem, "g76").config
