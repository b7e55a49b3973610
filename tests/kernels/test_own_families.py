"""The lab's own families give NumPy's answer on any shape, and the same bits every time."""

import random

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from tests.support import oracle
from tests.support.malis import mali, plan_for
from tests.support.operands import assert_same, operands
from tests.support.own_configs import AWKWARD_PROBLEMS, OWN_CONFIGS, check_in_place
from tests.support.products import check_product

FIRST_OF_EACH = [configs[0] for configs in OWN_CONFIGS.values()]


@pytest.mark.parametrize("config", [c for configs in OWN_CONFIGS.values() for c in configs])
@pytest.mark.slow
def test_odd_and_aligned_shapes(config, device):
    rng = random.Random(config)
    # These share the builds of the awkward problems.
    odd = [
        (rng.randrange(8, 300), rng.randrange(1, 300, 2), rng.randrange(1, 600, 2))
        for _ in range(4)
    ]
    aligned = [(300, 8, 8), (8, 264, 1024)]
    for problem in AWKWARD_PROBLEMS:
        check_product(config, problem, device)
    for shape in [*odd, (8, 1, 1)]:
        check_product(config, lab.Problem(*shape, bias=True), device)
    for shape in aligned:
        check_product(config, lab.Problem(*shape, 3), device)
    check_in_place(config, device)


def test_a_group_that_copies_for_more_rows_than_its_tile_has(pocl):
    check_product("lab_pipelined(m0=9,slices=16,transpose=1)", lab.Problem(48, 32, 256), pocl)


@pytest.mark.parametrize(("down", "across"), [(8, 8), (19, 3), (3, 19), (9, 17), (17, 1)])
def test_bands_of_tiles_cover_the_result(down, across, quick_device):
    problem = lab.Problem(8 * down - 1, 32 * across - 4, 8)
    check_product("lab_tiled(m0=2)", problem, quick_device)


@pytest.mark.parametrize(
    ("n", "constant", "phases"),
    [(64, True, ["prepare", "run"]), (64, False, ["run"]), (65, False, ["run", "run"])],
)
def test_a_changing_operand_is_packed_only_to_align_it(n, constant, phases):
    plan = plan_for("lab_pipelined()", lab.Problem(64, n, 64, rhs_constant=constant))
    assert [launch.phase for launch in plan.launches] == phases


@pytest.mark.parametrize("config", FIRST_OF_EACH)
@pytest.mark.slow
def test_one_row_of_halves_with_an_activation(config, device):
    check_product(config, lab.Problem(1, 70, 52, dtype="f16", activation="relu"), device)


@pytest.mark.parametrize("config", FIRST_OF_EACH)
def test_planes_a_shared_rhs_and_the_whole_epilogue(config, quick_device):
    planes, (a, b) = (3, 3, 2), operands(9, 37, 200, batch=3, rhs_batch=2)
    stored = oracle.in_planes(a, planes, np.nan)
    dst = lab.ops.gemm(stored, b, config, in3d=planes, out3d=planes, device=quick_device)
    assert_same(dst, oracle.in_planes(oracle.gemm(a, b), planes, 0))
    epilogue = {"alpha": -1.5, "beta": 0.5, "bias": oracle.gemm(a, b)}
    dst = lab.ops.gemm(a, b, config, device=quick_device, **epilogue)
    assert_same(dst, oracle.gemm(a, b, **epilogue))


@pytest.mark.parametrize("config", FIRST_OF_EACH[:4])
def test_split_k_gives_the_same_bits_every_time(config, device):
    launches = plan_for(config, lab.Problem(9, 40, 4096), device.info).launches
    assert launches[-1].name == "lab_reduce"
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((9, 4096), np.float32), rng.standard_normal((4096, 40), np.float32)
    first, *others = (lab.ops.gemm(a, b, config, device=device) for _ in range(5))
    np.testing.assert_allclose(first, a.astype(float) @ b, atol=2e-3)
    assert all(np.array_equal(first, other) for other in others)


def test_a_mali_can_split_k_without_local_memory():
    board = mali(local_memory_bytes=0, compute_units=4)
    plan = plan_for("lab_direct(m0=4,n0=4,k0=4,wn=16,fill=16)", lab.Problem(8, 64, 4096), board)
    assert [launch.global_size[1] > 1 for launch in plan.launches] == [True, False]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("lab_tiled(m0=16,n0=16,k0=32,wm=16,wn=16)", "bytes of local memory"),
        ("lab_pipelined(m0=16,n0=16,wm=32,wn=32,slices=4)", "1,048,576 sums"),
        ("lab_direct(wn=256,slices=8)", "2048 work-items"),
        ("lab_direct(lws=4x4x1)", "leave lws out"),
        ("lab_panels()", "on a GPU use"),
    ],
)
def test_refusals_give_the_remedy(config, words):
    with pytest.raises(lab.ConfigRefused, match=words):
        plan_for(config, lab.Problem(64, 64, 64))


def test_scalar_stores_need_local_memory_too():
    config, board = (
        "lab_pipelined(m0=4,n0=16,k0=8,wm=32,wn=32,transpose=1)",
        DeviceInfo(
            name="GPU",
            local_memory_bytes=49152,
            max_work_group_size=1024,
            max_work_item_sizes=(1024,),
        ),
    )
    assert plan_for(config, lab.Problem(64, 64, 64), board)
    with pytest.raises(lab.ConfigRefused, match="65,536 bytes of local memory"):
        plan_for(config, lab.Problem(64, 65, 64), board)


def test_tune_finds_the_best_within_acl_and_overall():
    configs = ["native(m0=4,n0=4,k0=4,lws=2x2x1)", "lab_panels(m0=6,n0=32,kc=48)"]
    frame = lab.tune(lab.Problem(96, 96, 96), families=configs, budget_s=300, store=":memory:")
    assert sorted(frame.config) == sorted(configs)
    assert list(frame.stopped_by) == ["final", "final"]
    assert lab.regret(frame).best_acl_config[0] == configs[0]
