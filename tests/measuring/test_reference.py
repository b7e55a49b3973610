"""The lab's reference answers and the tests' oracle are both held to the outputs of ACL itself."""

from dataclasses import replace

import numpy as np
import pytest

from mali_gemm_lab.core.activation import ACTIVATIONS
from mali_gemm_lab.measuring.checking import reference
from tests.support import oracle
from tests.support.golden import activation_of, load, requant_of

ACTIVATED = [case for case in load("gemm_f32") if case.get("act")]
REQUANTISED = [case for case in load("output_stage") if "multiplier" in case]
either = pytest.mark.parametrize("answers", [reference, oracle], ids=["reference", "oracle"])


def test_acl_gave_an_output_for_every_activation():
    assert {case["act"] for case in ACTIVATED} == set(ACTIVATIONS) == set(oracle.ACTIVATIONS)


@either
@pytest.mark.parametrize("case", ACTIVATED, ids=lambda case: case["act"])
def test_activations_give_what_acl_gave(answers, case):
    sums = case["alpha"] * (case["a"].astype(float) @ case["b"].astype(float))
    sums += case["beta"] * case.get("bias", 0)
    activated = answers.activate(sums, activation_of(case))
    np.testing.assert_allclose(activated, case["dst"], rtol=1e-5, atol=1e-6)


@either
@pytest.mark.parametrize("case", REQUANTISED, ids=lambda case: f"{case['id']} {case['note']}")
def test_requantising_gives_what_acl_gave(answers, case):
    sums = case["mm"] + case.get("bias", 0) + case["k"] * case["a_offset"] * case["b_offset"]
    if "sum_col" in case:
        sums += case["a_offset"] * case["sum_col"][:, None, :]
    if "sum_row" in case:
        sums += case["b_offset"] * case["sum_row"][:, :, None]
    requant = requant_of(case)
    if case["stage"] == "requant" and requant.min == requant.max:
        requant = replace(requant, min=None, max=None)  # this stage takes equal bounds for none
    results = answers.requantise(sums, requant, np.dtype(case["dtype"]))
    np.testing.assert_array_equal(results, case["dst"], strict=True)
