"""The two runtimes between them take both sides of every stand-in."""

import pytest

from tests.support.runtimes import required


def test_intel_has_what_a_mali_has(intel):
    assert not intel.fault
    assert intel.info.has_f16
    assert intel.info.has_image_from_buffer
    assert "cl_khr_integer_dot_product" in intel.info.extensions
    assert intel.info.non_uniform_groups


def test_pocl_needs_the_stand_ins(pocl):
    assert not pocl.fault
    assert not pocl.info.has_image_from_buffer
    assert not pocl.info.has_mmul


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_a_missing_tool_fails_in_ci_alone(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises(BaseException, match="abacus") as raised:
        required(None, "abacus")
    assert raised.type is outcome.Exception
