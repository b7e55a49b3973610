"""Where ACL's rules make a choice that its own validation then refuses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mali_gemm_lab.heuristics.acl.chain import Choice
from mali_gemm_lab.heuristics.acl.image_conditions import image_conditions
from mali_gemm_lab.heuristics.acl.kernel_types import RESHAPED_ONLY_RHS
from mali_gemm_lab.heuristics.query import Query

_LANES_ACROSS = 4


class Failure(NamedTuple):
    sentence: str  # it starts with the quirk's title in the manual
    seen: bool  # False if it was only read in ACL's source, and may since have been repaired


def failures(query: Query, choice: Choice) -> Iterator[Failure]:
    """Why the operator fails validation with `choice`, which is for a single shape."""
    family, blocks, acl = choice.family, choice.parameters, query.acl
    if family is None or choice.whole is not None:
        return
    if family.uses_mmul and query.facts.get("mmul") == 0:
        yield Failure(
            f"MMUL by target: ACL picks it for {acl.target} without looking for "
            "cl_arm_matrix_multiply; this device lacks it, so the operator fails validation.",
            seen=not acl.traits.tests_for_mmul,
        )
    if family.acl_kernel_type == RESHAPED_ONLY_RHS and blocks["k0"] == 1:
        yield Failure(
            f"MMUL blocks in the plain kernel: ACL {acl.release} gives {acl.target} k0=1 for this "
            "shape, which that kernel refuses, so the operator fails validation. An MLGO file "
            "that chooses the reshaped kernel avoids this.",
            seen=False,
        )
    if family.sums_in_f16 and choice.inputs["n"] > (limit := _LANES_ACROSS * blocks["n0"]):
        yield Failure(
            f"Reversed size limit: this kernel's validation refuses any n above {limit}, where it "
            "seems to mean below, so the operator fails validation. A program that never asks "
            "for validation, in a build without assertions, runs it.",
            seen=False,
        )
    if blocks.get("rhs_image"):
        answer = choice.answers[-1]
        conditions = image_conditions(answer.rules.decision, choice.inputs, blocks)
        if broken := [f"{c.test}, but {c.operands}" for c in conditions if not c.holds]:
            yield Failure(
                "Image without a check: this leaf asks for an image that cannot be had (it needs "
                f"{'; '.join(broken)}). ACL's operator fails validation; it does not use a buffer.",
                seen=True,
            )
