import pytest

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.heuristics import (
    device_facts,
    device_target,
    normalise_release,
    resolve_target,
    targets,
)

G610 = DeviceInfo(
    name="Mali-G610 r0p0",
    extensions=frozenset({"cl_khr_image2d_from_buffer", "cl_arm_integer_dot_product_int8"}),
    pitch_align=32,
    max_image_w=8192,
    max_image_h=4096,
)


@pytest.mark.parametrize(
    ("text", "release", "target"),
    [
        (" G76 ", "24.04", "g76"),
        ("Mali-G610 r0p0", "24.11", "g610"),
        ("mali-g610", "24.04", "g610"),
        ("Mali-G720-Immortalis MC12", "24.04", "g720"),
        ("Mali-LODX r0p0", "24.04", "valhall"),
        ("g610", "21.02", "valhall"),
        ("g715", "21.02", "g71"),
        ("fifthgen", "21.02", "valhall"),
        ("todx", "24.04", "valhall"),
    ],
)
def test_a_target_or_a_device_name_resolves(text, release, target):
    assert resolve_target(text, release) == target


@pytest.mark.parametrize("text", ["", "g99", "Mali-", "NVIDIA H100", "g52_undispatched", 76, None])
def test_other_text_is_an_error_that_lists_the_targets(text):
    with pytest.raises(ValueError, match=r"unknown target.*g76"):
        resolve_target(text)


@pytest.mark.parametrize(
    ("given", "release"), [(21.02, "21.02"), ("v24.04", "24.04"), (24.11, "24.04")]
)
def test_a_release_may_be_spelt_in_several_ways(given, release):
    assert normalise_release(given) == release


def test_each_release_has_its_own_targets():
    assert set(targets("21.02")) - set(targets("24.04")) == {"todx"}


def test_only_a_mali_has_a_target():
    assert device_target(G610, "24.04") == "g610"
    assert device_target(G610, "21.02") == "valhall"
    assert device_target(DeviceInfo(name="pthread-cortex-a76"), "24.04") is None


def test_the_rules_see_a_devices_facts_only_when_it_is_that_mali():
    assert device_facts(G610, "G610") == {
        "dot8": 1,
        "image2d": 1,
        "pitch_align": 32,
        "max_image_w": 8192,
        "max_image_h": 4096,
        "mmul": 0,
    }
    assert device_facts(G610, "g76") == device_facts(G610, None) == {}
    assert device_facts(DeviceInfo(name="pthread"), "midgard") == {}


def test_a_g76_has_dot8_whatever_it_lists():
    assert device_facts(DeviceInfo(name="Mali-G76"), "g76")["dot8"] == 1
    assert device_facts(DeviceInfo(name="Mali-G52"), "g52")["dot8"] == 0
