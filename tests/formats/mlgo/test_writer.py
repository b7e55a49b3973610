import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import mali_gemm_lab as lab
from mali_gemm_lab.formats.mlgo.reader import parse_mlgo
from mali_gemm_lab.heuristics import Heuristic, decide_many, targets
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURE_NAMES, MLGO_FEATURES
from mali_gemm_lab.heuristics.trees.nodes import Branch, Leaf, Rules, leaves

GOLDEN = Path(__file__).parents[2] / "golden" / "mlgo"
ONLY_RHS = "reshaped_only_rhs(m0=3,n0=8,k0=2,h0=4,rhs_interleave=1)"
IMAGE = "reshaped_only_rhs(m0=5,n0=4,k0=8,h0=64,rhs_transpose=1,rhs_image=1)"
RESHAPED = "reshaped(m0=8,n0=4,k0=4,v0=4,h0=2,lhs_interleave=1,lhs_transpose=1,rhs_image=1)"
LOWP = ["lowp_native(m0=2,n0=8,k0=4)", "lowp_reshaped_only_rhs(m0=3,n0=4,k0=8,h0=8)"]
CONFIGS = {"f32": [ONLY_RHS, IMAGE, RESHAPED], "f16": [ONLY_RHS, RESHAPED], "qasymm8": LOWP}
NONE = Leaf("far", None)
NEAR_K = 4096
RNG = np.random.default_rng(0)
SHAPES = {name: np.exp2(RNG.uniform(-2, 15, 150)).astype(int).clip(1) for name in "mnk"}
SHAPES["batch"] = RNG.choice([1, 1, 1, 2, 24], 150)
FAR = SHAPES | {"k": SHAPES["k"] + NEAR_K}


def leaf(config):
    return Leaf("measured", {"config": lab.config(config)})


def learned(device=None, **trees):
    dispatch = {(None, dtype): dtype for dtype in trees}
    rules = Rules("config", trees, dispatch, MLGO_FEATURES, through_mlgo=True)
    return Heuristic("learned", {"config": rules}, device=device)


def random_tree(rng, configs, depth):
    if depth == 0:
        return NONE if rng.random() < 0.25 else leaf(rng.choice(configs))
    yes, no = (random_tree(rng, configs, depth - 1) for _ in "yn")
    feature, op = rng.choice(MLGO_FEATURE_NAMES), rng.choice(["<", "<=", ">", ">="])
    return Branch(str(feature), str(op), float(np.exp2(rng.uniform(-1, 9))), yes, no)


def export(heuristic, target, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        text = lab.formats.mlgo_text(heuristic, target, **keywords)
    return parse_mlgo(text), "\n".join(str(warning.message) for warning in caught)


def choices(heuristic, target, dtype, shapes=SHAPES, constant=True, **keywords):
    problem = lab.Problem(1, 1, 1, dtype=dtype, rhs_constant=constant)
    found = decide_many(problem, target, heuristic=heuristic, **shapes, **keywords)
    return [found.configs[i] if i >= 0 else None for i in found.index]


@pytest.mark.parametrize(
    ("seed", "target", "release"),
    [(i, *pair) for i, pair in enumerate((t, r) for r in ("24.04", "21.02") for t in targets(r))],
)
def test_a_file_reads_back_the_same_and_far_shapes_get_acls_choice(seed, target, release):
    rng = np.random.default_rng(seed)
    trees = {d: Branch("k", "<=", NEAR_K, random_tree(rng, c, 3), NONE) for d, c in CONFIGS.items()}
    heuristic = learned(**trees)
    file, warned = export(heuristic, target, release=release)
    for dtype in (*CONFIGS, "qasymm8_signed"):
        own = choices(None, target, dtype, FAR, release=release)
        assert choices(file, target, dtype, FAR, release=release) == own
        assert choices(file, target, dtype, FAR, release=release, image2d=0) == choices(
            None, target, dtype, FAR, release=release, image2d=0
        )
        assert None not in choices(file, target, dtype, FAR, constant=False, release=release)
    assert "changing right operand" in warned
    for dtype in CONFIGS:
        wanted, got = (choices(h, target, dtype, release=release) for h in (heuristic, file))
        for i, (want, have) in enumerate(zip(wanted, got, strict=True)):
            if replace(want, lws=None) == replace(have, lws=None):
                continue
            _, n, k, batch = (int(sizes[i]) for sizes in SHAPES.values())
            if have.family == "reshaped_only_rhs_mmul":
                assert "keeps its own MMUL" in warned
            else:
                width = want.n0 * want.k0 * want.h0 * -(-k // want.k0) / 4
                assert want.rhs_image
                assert max(width, -(-n // (want.n0 * want.h0)) * batch) > 65536


@pytest.mark.parametrize("target", ["midgard", "g31", "g52", "g71", "g76", "g78", "g610", "g715"])
def test_acls_own_rules_survive_a_file_and_a_rewrite(target):
    file, _ = export(Heuristic.acl(), target)
    again, _ = export(file, target)
    for dtype in CONFIGS:
        own = choices(None, target, dtype)
        assert choices(file, target, dtype) == own == choices(again, target, dtype)


def test_acls_rules_are_grafted_where_a_file_can_say_them():
    file, _ = export(learned(f16=Branch("k", "<=", 8, leaf(ONLY_RHS), NONE)), "g76")
    far = {"target": "g76", "dtype": "f16", "m": 400, "n": 64, "k": 2000, "b": 1}
    assert file.ask("gemm-type", **far) == lab.heuristics.ask("kernel_type", **far)["kernel_type"]
    blocks = file.ask("gemm-config-reshaped-only-rhs", **far)
    own = lab.heuristics.ask("reshaped_only_rhs", **far)
    assert blocks[:3] == (own["m0"], own["n0"], own["k0"])
    assert file.ask("gemm-config-reshaped", **far) is None
    assert file.ask("gemm-type", **far | {"dtype": "f32"}) is None


@pytest.mark.parametrize("target", ["midgard", "g52", "g76", "g610", "g715"])
def test_types_measured_with_a_changing_operand_keep_acls_choice_for_it(target):
    trees = {d: Branch("k", "<=", NEAR_K, leaf(c[0]), NONE) for d, c in CONFIGS.items()}
    file, warned = export(replace(learned(**trees), changing_dtypes=tuple(CONFIGS)), target)
    assert "changing right operand" not in warned
    for dtype in (*CONFIGS, "qasymm8_signed"):
        for constant in (True, False):
            own = choices(None, target, dtype, FAR, constant)
            assert choices(file, target, dtype, FAR, constant) == own


def test_tests_that_cannot_matter_are_pruned():
    inner = Branch("m", "<=", 100, leaf(ONLY_RHS), leaf(IMAGE))
    file, _ = export(learned(f32=Branch("m", "<=", 50, inner, leaf(ONLY_RHS))), "g57")
    roots = [root for rules in file.rules.values() for root in rules.trees.values()]
    assert [len(list(leaves(root))) for root in roots] == [1, 1]


@pytest.mark.parametrize(
    ("target", "device", "release"),
    [
        ("g610", "Mali-LODX r0p0", None),
        ("Mali-LODX r0p0", None, None),
        ("valhall", "Mali-LODX r0p0", None),
        ("valhall", "Mali-G610 r0p0", None),
        ("g610", "Mali-G610 r0p0", "21.02"),
    ],
)
def test_an_rk3588_gets_both_of_its_names(target, device, release):
    file, warned = export(learned(device, f32=leaf(ONLY_RHS)), target, release=release)
    for name in ("g610", "valhall"):
        assert file.decide(lab.Problem(64, 64, 64), name).config == lab.config(ONLY_RHS)
    assert "TIMES OF" not in warned


@pytest.mark.parametrize(
    ("heuristic", "target", "message"),
    [
        (learned("cpu", f32=leaf(ONLY_RHS)), "g610", "TIMES OF cpu, NOT OF A MALI-G610"),
        (learned("Mali-G52", f32=leaf(ONLY_RHS)), "g76", "TIMES OF Mali-G52"),
        (learned("Mali-G610", f32=leaf(ONLY_RHS)), "g76", "TIMES OF Mali-G610"),
        (learned(f32=leaf(RESHAPED)), "g715", "switches MMUL off"),
        (learned(f32=leaf(IMAGE)), "g610", "use an image"),
        (learned(f32=leaf("reshaped(lws=8x1x1)")), "g610", "no local sizes"),
        (learned(qasymm8_signed=leaf(LOWP[1])), "g610", "signed 8-bit"),
    ],
)
def test_warnings(heuristic, target, message):
    assert message in export(heuristic, target)[1]


def test_mmul_is_left_alone_by_trees_for_small_m():
    tree = Branch("m", "<=", 64, Branch("n", "<=", 9, leaf(RESHAPED), leaf(ONLY_RHS)), NONE)
    file, warned = export(learned(f32=tree), "g715")
    assert "MMUL" not in warned
    assert file.decide(lab.Problem(65, 64, 64), "g715").config.family == "reshaped_only_rhs_mmul"


@pytest.mark.parametrize(
    ("dtype", "config"),
    [
        ("f32", "native(m0=4,n0=4,k0=4)"),
        ("f32", "reshaped_only_rhs(n0=5)"),
        ("f16", "reshaped(mixed_precision=1)"),
        ("qasymm8", "lowp_reshaped()"),
    ],
)
def test_what_acl_would_not_run_is_left_out(dtype, config):
    file, warned = export(learned(**{dtype: leaf(config)}), "g76")
    assert not any(rules.trees for rules in file.rules.values())
    assert "cannot make ACL run" in warned


def test_signed_blocks_go_into_the_qasymm8_trees():
    file, _ = export(learned(qasymm8_signed=leaf(LOWP[1])), "g610")
    assert file.decide(lab.Problem(64, 64, 64, dtype="s8"), "g610").config == lab.config(LOWP[1])


@pytest.mark.parametrize(
    ("name", "target", "dtype"),
    [
        ("all_kinds", "g610", "f32"),
        ("all_kinds", "g52", "qasymm8"),
        ("features", "valhall", "f16"),
        ("float32_edges", "g57", "f16"),
    ],
)
def test_a_loaded_file_is_written_with_the_same_decisions(name, target, dtype):
    file = lab.formats.read_mlgo(GOLDEN / f"valid_{name}.mlgo")
    again, _ = export(file, target)
    for shapes in (SHAPES, SHAPES | {"n": SHAPES["m"]}):
        for constant in (True, False):
            assert choices(again, target, dtype, shapes, constant) == choices(
                file, target, dtype, shapes, constant
            )


def test_bad_requests_leave_the_old_file(tmp_path):
    path = tmp_path / "old.mlgo"
    path.write_text("old")
    other = lab.formats.read_mlgo(GOLDEN / "valid_features.mlgo")
    odd = learned(f32=Branch("k_mod_4", "==", 0, leaf(ONLY_RHS), NONE))
    for heuristic, target, message in [
        (other, "g76", "no trees for g76"),
        (other, None, "give a target"),
        (odd, "g76", "cannot test k_mod_4"),
        ("sweep.csv", "g76", "not a heuristic"),
    ]:
        with pytest.raises(ValueError, match=message):
            lab.formats.write_mlgo(heuristic, path, target)
    assert path.read_text() == "old"


def test_from_a_recorded_sweep_to_regret_and_a_heatmap(tmp_path, capsys):
    frame = lab.formats.recorded("exhaustive_gpu")
    frame = frame[frame.name.isin(frame.name.unique()[:6])]
    trees = lab.learn(frame, "g610")
    with pytest.warns(UserWarning, match="TIMES OF NVIDIA|changing right operand|use an image"):
        lab.formats.write_mlgo(trees, tmp_path / "h.mlgo", "g610")
    printed = capsys.readouterr().out
    assert all(x in printed for x in ("reload_from_file", "MLGOTuningFilePath", "gpu-mlgo-tuning"))
    file = lab.formats.read_mlgo(tmp_path / "h.mlgo")
    wanted, got, own = (lab.regret(frame, "g610", h).heuristic_config for h in (trees, file, None))
    assert got.tolist() == wanted.tolist() != own.tolist()
    ax = Figure().subplots()
    lab.plots.heatmap(frame, "n0", "m0", target="g610", heuristic=file, ax=ax)
    assert any("h.mlgo" in text.get_text() for text in ax.figure.findobj(type(ax.title)))
