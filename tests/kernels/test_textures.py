"""The right operand as an image: its pitch and its size limits."""

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.plan import Image
from tests.support.acl_limits import example_problem
from tests.support.malis import MMUL, mali, plan_for
from tests.support.products import check_product

# For each family: a config, and the shape [Z, R, W] of what it reads for N=40, K=28, batch 2.
TEXTURES = {
    "reshaped(n0=4,k0=8,h0=3,rhs_image=1)": (2, 4, 384),
    "reshaped_only_rhs(n0=8,k0=3,h0=2,rhs_image=1)": (2, 3, 480),
    "reshaped_only_rhs_mmul(n0=4,rhs_image=1)": (2, 3, 448),
    "matmul_native(n0=4,rhs_image=1)": (2, 28, 40),
}
each_texture = pytest.mark.parametrize(("config", "shape"), TEXTURES.items(), ids=list(TEXTURES))


def planned(config, **facts):
    problem = example_problem(lab.config(config).family, 9, 40, 28, 2)
    return plan_for(config, problem, mali(MMUL, **facts))


@each_texture
@pytest.mark.parametrize("align", [1, 16, 64])
def test_rows_are_padded_to_the_pitch_alignment(config, shape, align):
    plan = planned(config, pitch_align=align)
    [image] = [arg for arg in plan.launches[-1].args if isinstance(arg, Image)]
    buffer = plan.buffer(image.buffer)
    assert buffer.shape == shape
    assert buffer.padded_shape[-1] == -(-shape[-1] // (4 * align)) * 4 * align
    assert plan.emulated == ()


@each_texture
def test_an_image_may_reach_each_limit_but_not_pass_it(config, shape):
    width, height = shape[2] // 4, shape[0] * shape[1]
    planned(config, max_image_w=width, max_image_h=height)
    with pytest.raises(lab.ConfigRefused, match=f"(?s){width} pixels wide.*{height} pixels tall"):
        planned(config, max_image_w=width - 1, max_image_h=height - 1)


@pytest.mark.parametrize("config", TEXTURES)
@pytest.mark.parametrize("facts", [{"pitch_align": 0}, {"extensions": frozenset({MMUL})}])
def test_the_stand_in_is_declared(config, facts):
    plan = planned(config, **facts)
    assert plan.emulated == ("image",)
    assert not any(isinstance(arg, Image) for arg in plan.launches[-1].args)


def test_a_real_image_runs_at_the_devices_limits(intel):
    config = "reshaped_only_rhs(n0=4,k0=4,rhs_image=1)"
    width, height = intel.info.max_image_w, intel.info.max_image_h
    for n, k in ((4, width), (4 * height, 4)):
        check_product(config, lab.Problem(1, n, k), intel)
    for n, k in ((4, width + 1), (4 * height + 1, 4)):
        with pytest.raises(lab.ConfigRefused, match="over the limit"):
            check_product(config, lab.Problem(1, n, k), intel)
