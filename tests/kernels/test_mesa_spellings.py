"""What kernels/mesa.h spells differently computes the same. Oclgrind's tests check alignment."""

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.compiler.targets import mock_device
from tests.support.malis import NEWEST, plan_for, with_mesas_spellings
from tests.support.own_configs import AWKWARD_PROBLEMS, OWN_CONFIGS
from tests.support.products import check_product


@pytest.mark.parametrize("shape", [(8, 24, 32), (7, 13, 19)], ids=["whole", "ragged"])
@pytest.mark.parametrize(
    "config",
    [
        "reshaped_only_rhs(m0=4,n0=8,k0=8,h0=2,rhs_interleave=1,rhs_transpose=1)",
        "reshaped_only_rhs(m0=2,n0=3,k0=4,rhs_transpose=1)",
        "reshaped_only_rhs(m0=5,n0=2,k0=8,rhs_transpose=1,rhs_image=1)",
        "reshaped(m0=4,n0=4,k0=4,v0=2)",
        "matmul_native(m0=4,n0=4,k0=4)",
    ],
)
def test_halves_multiplied_in_pairs_match_numpy(intel, config, shape):
    matmul = {"op": "matmul", "adj_rhs": True} if "matmul" in config else {}
    problem = lab.Problem(*shape, dtype="f16", bias=True, **matmul)
    check_product(lab.config(config), problem, with_mesas_spellings(intel))


def test_a_mesa_with_no_half_uses_the_stand_in(pocl):
    config = lab.config("reshaped_only_rhs(m0=2,n0=4,k0=4,rhs_transpose=1)")
    check_product(config, lab.Problem(8, 16, 16, dtype="f16"), with_mesas_spellings(pocl))


@pytest.mark.parametrize("family", ["lab_tiled", "lab_direct"])
def test_the_labs_own_gpu_families_match_numpy(quick_device, family):
    check_product(OWN_CONFIGS[family][0], AWKWARD_PROBLEMS[0], with_mesas_spellings(quick_device))


def test_builds_for_whole_blocks_are_made_only_where_they_pay(pocl):
    def programs(device):
        shapes = [(64, 64, 64), (64, 64, 63), (64, 63, 64), (63, 128, 32)]
        plans = [plan_for("native(m0=4,n0=4,k0=4)", lab.Problem(*s), device) for s in shapes]
        return len({plan.programs for plan in plans})

    assert [programs(info) for info in (pocl.info, NEWEST, mock_device("g610"))] == [1, 2, 3]
