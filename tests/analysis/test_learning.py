import math

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.analysis.learning import evidence, growing
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.heuristics import decide_many
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURE_NAMES, MLGO_FEATURES
from mali_gemm_lab.heuristics.trees.inputs import Inputs
from mali_gemm_lab.heuristics.trees.nodes import Branch
from tests.analysis.made_up import row

THIN = lab.config("reshaped_only_rhs", m0=1, n0=8, k0=8)
TALL = lab.config("reshaped", m0=8, n0=8, k0=8)
THIRD = lab.config("reshaped_only_rhs", m0=3, n0=3, k0=3)
NATIVE = lab.config("native", m0=4, n0=4, k0=4)
PROBLEMS = [lab.Problem(m, n, 256) for m in (8, 16, 32, 256, 512, 1024) for n in (64, 128)]
ONE = lab.Problem(128, 128, 128)


def rows_of(problem, times, acl=100.0, target="g76", **cells):
    times = {lab.decide(problem, target).config: acl} | times
    return [row(config, time, problem, target=target, **cells) for config, time in times.items()]


def two_regimes(problem):
    return {THIN: 10, TALL: 20, THIRD: 30} if problem.m < 100 else {THIN: 20, TALL: 10, THIRD: 30}


def frame_of(times=two_regimes, problems=PROBLEMS, **keywords):
    return results_frame(r for p in problems for r in rows_of(p, times(p), **keywords))


@pytest.fixture(scope="module")
def learned():
    odd = PROBLEMS[2]
    return lab.learn(frame_of(lambda p: two_regimes(p) | ({THIRD: 9} if p == odd else {})))


def test_mlgo_features_are_float32_with_their_own_r_mnk():
    points = Inputs({"m": 1, "n": 3, "k": 12, "b": 10})
    values = [points.compute(name, MLGO_FEATURES) for name in MLGO_FEATURE_NAMES]
    assert values == [
        1,
        3,
        12,
        10,
        float(np.float32(1 / 3)),
        float(np.float32(1 / 12)),
        0.25,
        4,
        1.5,
    ]


def test_finds_the_rule_and_a_measured_shape_keeps_its_winner(learned):
    assert learned.decide(lab.Problem(24, 96, 300)).config == THIN
    assert learned.decide(lab.Problem(700, 96, 200)).config == TALL
    assert learned.decide(PROBLEMS[2]).config == THIRD
    assert "measured 16x64x256x1" in str(learned.decide(PROBLEMS[2]))
    assert (learned.target, learned.device, learned.driver) == ("g76", "Toy CPU", "1.0")


def test_branches_are_those_of_an_mlgo_file(learned):
    pending = [learned.rules["config"].trees["f32"]]
    for node in pending:
        if isinstance(node, Branch):
            assert node.feature in MLGO_FEATURE_NAMES
            assert 0 < node.threshold == float(np.float32(node.threshold))
            pending += [node.yes, node.no]
    assert len(pending) > 3


def test_reports_held_out_regret_beside_the_baselines(learned):
    scores, odd = learned.validation, (10 / 9) ** (1 / 12)
    assert scores.learned.regret == pytest.approx(odd)
    assert scores.acl.regret == pytest.approx(10 * odd)
    assert scores.single_config.regret >= math.sqrt(2)
    assert all(words in repr(learned) for words in ("0.9%", "ACL's rules", "single best", "Toy"))


def test_validation_cannot_see_the_held_out_shape():
    configs = lab.space("reshaped_only_rhs", m0=[1, 2, 3], n0=2, k0=2)
    own = dict(zip(PROBLEMS[:3], configs, strict=True))
    frame = frame_of(lambda p: dict.fromkeys(configs, 20) | {own[p]: 10}, own)
    assert lab.learn(frame).validation.learned.regret == pytest.approx(2)


def test_minimises_time_and_not_wrong_answers():
    def times(p):
        return {THIN: 30 if p in PROBLEMS[::3] else 9.9, TALL: 10}

    assert lab.learn(frame_of(times)).decide(lab.Problem(90, 90, 256)).config == TALL


@pytest.mark.parametrize(
    "problem",
    [
        lab.Problem(8192, 128, 256),
        lab.Problem(1, 128, 256),
        lab.Problem(64, 128, 8192),
        lab.Problem(64, 128, 256, 32),
        lab.Problem(64, 128, 256, dtype="f16"),
        lab.Problem(64, 128, 256, op="matmul"),
    ],
    ids=str,
)
def test_acl_answers_far_from_the_data(learned, problem):
    assert learned.decide(problem).config == lab.decide(problem, "g76").config


def test_acl_ignores_the_file_for_values_that_change(learned):
    assert learned.decide(PROBLEMS[0], rhs_values_constant=0).config.family == "native"


def test_acls_choice_stays_within_noise():
    heuristic = lab.learn(frame_of(lambda p: {THIN: 99.0}))
    for problem in [*PROBLEMS, lab.Problem(100, 100, 200)]:
        assert heuristic.decide(problem).config == lab.decide(problem, "g76").config


def test_a_target_leaves_out_what_a_file_cannot_name():
    local = lab.config(THIRD, lws=(8, 8, 1))
    frame = frame_of(lambda p: {NATIVE: 2, local: 1, THIN: 10}, PROBLEMS[:2])
    assert lab.learn(frame).decide(PROBLEMS[0]).config == THIN
    assert lab.learn(frame, "").decide(lab.Problem(9999, 1, 7, 50)).config == local
    assert lab.learn(frame.assign(target=""), families="native").decide(ONE).config == NATIVE


def test_strips_are_clamped_only_with_a_target():
    wide = lab.config(THIN, h0=16)
    frame = frame_of(lambda p: {wide: 10, THIRD: 11}, [ONE])
    assert lab.learn(frame).decide(lab.Problem(128, 64, 128)).config == lab.config(THIN, h0=8)
    assert decide_many(ONE, None, heuristic=lab.learn(frame), n=[64, 256]).h0.tolist() == [8, 16]
    assert lab.learn(frame, "").decide(lab.Problem(128, 64, 128)).config == wide
    narrow = lab.Problem(128, 64, 128)
    frame = frame_of(lambda p: {wide: 10, THIRD: 11}, [narrow])
    assert lab.learn(frame).decide(narrow).config == THIRD


def test_a_changing_operand_gets_no_image():
    changing = lab.Problem(128, 128, 128, rhs_constant=False)
    frame = frame_of(lambda p: {lab.config(THIN, rhs_image=True): 5, THIRD: 10}, [changing])
    assert lab.learn(frame).decide(changing).config == THIRD


def test_no_answer_fails_where_acl_uses_mmul():
    frame = frame_of(lambda p: {THIN: 5, TALL: 10}, [ONE], target="g715")
    assert lab.learn(frame).decide(ONE).config == TALL


def test_problems_of_one_shape_are_weighed_by_count():
    biased = lab.Problem(128, 128, 128, bias=True)
    rows = rows_of(ONE, {THIN: 10, TALL: 15}) + rows_of(biased, {THIN: 12, TALL: 10}, count=9)
    assert lab.learn(results_frame(rows)).decide(ONE).config == TALL


def test_a_config_seen_once_does_not_take_over():
    frame = frame_of(lambda p: {THIN: 10, THIRD: 20} | ({TALL: 5} if p == PROBLEMS[0] else {}))
    heuristic = lab.learn(frame)
    assert heuristic.decide(PROBLEMS[0]).config == TALL
    assert heuristic.decide(lab.Problem(400, 100, 256)).config == THIN


@pytest.mark.parametrize(
    "fussy",
    [lab.config(THIN, h0=16, rhs_image=True), lab.config("reshaped_only_rhs_mmul", m0=4, n0=4)],
    ids=str,
)
def test_never_answers_with_a_refused_config(fussy):
    heuristic = lab.learn(frame_of(lambda p: {fussy: 5, THIRD: 10}, PROBLEMS[:3]), "")
    assert heuristic.decide(PROBLEMS[0]).config == fussy
    for n, k in [(64, 255), (64, 257), (128, 10**5), (10**8, 256), (1, 1)]:
        problem = lab.Problem(8, n, k)
        config = heuristic.decide(problem).config
        assert not list(config.refusals(Job(problem), DeviceInfo(name="any")))


def test_matmul_has_its_own_trees_without_a_target():
    matmul, blocks = lab.Problem(128, 128, 128, op="matmul"), lab.config("matmul_native", m0=4)
    heuristic = lab.learn(results_frame([row(blocks, 5, matmul), row(THIN, 5, ONE)]), "")
    assert [heuristic.decide(p).config for p in (matmul, ONE)] == [blocks, THIN]


def test_recorded_shapes_keep_their_winners_in_regret_and_heatmap():
    frame = lab.formats.recorded("exhaustive_gpu_h200")
    frame = frame[frame.groupby(["m", "n", "k"]).ngroup() % 12 == 0].sample(
        frac=0.2, random_state=0
    )
    heuristic = lab.learn(frame, "")
    assert lab.regret(frame, heuristic=heuristic).tie.all()
    one = frame[frame.groupby(["m", "n", "k"]).ngroup() == 0]
    assert lab.plots.heatmap(one, "n0", "m0", heuristic=heuristic).patches


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row(THIN, 1), row(THIN, 1, device="Other")], "one device.*Other"),
        ([row(THIN, 1), row(THIN, 1, driver="2.0")], "one driver"),
        ([row(THIN, status="crashed")], "has a time"),
        ([row(NATIVE, 1)], "MLGO file can name only"),
        ([], "has a time"),
    ],
)
def test_errors_name_the_cause(rows, message):
    with pytest.raises(ValueError, match=message):
        lab.learn(results_frame(rows))


@pytest.mark.parametrize("target", ["", "g610"])
def test_on_noisy_times_the_trees_are_no_worse_than_one_config(target):
    scores = lab.learn(lab.formats.recorded("exhaustive_cpu"), target).validation
    assert scores.learned.regret <= 1.01 * scores.single_config.regret


def test_of_many_shapes_each_keeps_its_winner_while_a_sample_shapes_the_tree(monkeypatch):
    monkeypatch.setattr(evidence, "MOST_SHAPES", 40)
    monkeypatch.setattr(growing, "MOST_REGRESSED", 20)
    problems = [lab.Problem(m, n, 256) for m in range(8, 200, 8) for n in (64, 96, 128)]
    odd = problems[::9]
    trees = lab.learn(
        frame_of(lambda p: two_regimes(p) | ({THIRD: 9} if p in odd else {}), problems)
    )
    assert trees.validation.learned.shapes == 40
    for problem in problems:
        usual = THIN if problem.m < 100 else TALL
        assert trees.decide(problem).config == (THIRD if problem in odd else usual)
    assert trees.decide(lab.Problem(180, 80, 200)).config == TALL
