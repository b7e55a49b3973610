"""Which of ACL's oddities shaped one decision. Each text starts with its title in the manual."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from mali_gemm_lab.heuristics.acl.builtin_rules import is_builtin
from mali_gemm_lab.heuristics.acl.chain import Choice
from mali_gemm_lab.heuristics.acl.image_conditions import packed_row_length
from mali_gemm_lab.heuristics.acl.kernel_types import RESHAPED, RESHAPED_ONLY_RHS, float_native
from mali_gemm_lab.heuristics.acl.releases import CURRENT_RELEASE
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.targets import architecture, model_name
from mali_gemm_lab.heuristics.acl.validation import failures
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer
from mali_gemm_lab.heuristics.trees.inputs import OPERATORS, UINT32_MASK, Formula, Inputs
from mali_gemm_lab.heuristics.trees.nodes import COMPARISONS, leaves

_RELATIVES = {
    "g52lit": "g52",
    "g51big": "g51",
    "g51lit": "g51",
    "g68": "g78",
    "g78ae": "g78",
    "g510": "g710",
    "g310": "g710",
}
_AFTER_24_11 = ("G625", "G725", "G925", "G1")
_LIKELY_MEANT = {4196: 4096, 2548: 2048}


def find_quirks(query: Query, choice: Choice) -> tuple[str, ...]:
    """The quirks behind `choice`, which is for a single shape."""
    builtin = [answer for answer in choice.answers if is_builtin(answer.rules, query.acl.release)]
    found = list(name_quirks(query.target_text or "", query.acl))
    if choice.whole is None:
        matmul = query.problem.op == "matmul"
        found += _of_matmul(query, choice) if matmul else _of_gemm(query, choice, bool(builtin))
        found += (failure.sentence for failure in failures(query, choice))
        if choice.parameters.get("rhs_image"):
            found += _of_image_size(choice.answers[-1], choice.inputs, choice.parameters)
    for answer in builtin:
        found += _of_tests(answer)
    return tuple(dict.fromkeys(found))


def doubts(query: Query) -> Iterator[str]:
    """What could not be confirmed of the rules that answer this query."""
    acl, problem = query.acl, query.problem
    changed = acl.mmul_above_m("f16") or acl.mmul_above_m("f32")
    if (
        acl.traits.unconfirmed_aliases
        and changed
        and problem.op == "gemm"
        and not problem.quantized
    ):
        later = " for f16" * (problem.dtype == "f16")
        yield (
            f"These rules for {acl.target} were read in ACL's source of September 2025, partly in "
            f"drafts, and were never run. They are not confirmed{later} in later releases: check "
            "them on the board with `mali-gemm-lab verify --run`."
        )


def name_quirks(name: str, acl: TargetRelease) -> Iterator[str]:
    """What is odd about the target that ACL gives the GPU of this name."""
    model, target = model_name(name), acl.target
    if model is None or target is None or model.lower() == target:
        return
    generation = architecture(target, acl.release)
    if target != generation:
        yield (
            f"Name matched by substring: ACL {acl.release} takes a Mali-{model} for a "
            f"{target.upper()}, and gives it that {generation.title()} "
            "GPU's rules."
        )
    elif target != "midgard":  # Every Midgard has the same rules, so nothing is lost there.
        yield (
            f"Unknown name: ACL {acl.release} does not know a Mali-{model}, and gives it the "
            f"generic {target.title()} rules."
        )
    if model == "LODX":
        yield (
            "Older driver: Mali-LODX is what the RK3588's older driver calls its Mali-G610. With "
            "a driver that says Mali-G610, ACL uses the rules of the target g610."
        )
    elif model in _AFTER_24_11 and acl.release != CURRENT_RELEASE:
        yield (
            f"Newer GPU: the Mali-{model} is handled differently by current ACL. To see how, use "
            f"the release {CURRENT_RELEASE}."
        )


def _of_gemm(query: Query, choice: Choice, asked_acl: bool) -> Iterator[str]:
    target, inputs, family = query.acl.target, choice.inputs, choice.family
    assert family is not None
    if family is float_native() and query.acl.traits.has_float_native:
        if not inputs["rhs_values_constant"]:
            yield (
                "Forced native: a float right operand whose values are not constant gets the "
                "native kernel before any tree is asked."
            )
        if all(choice.parameters[size] == 1 for size in ("m0", "n0", "k0")):
            yield (
                "Native left at 1 x 1 x 1: the float native path takes its blocks only from an "
                "MLGO file, so without one each work-item computes a single element."
            )
        return
    if not asked_acl:
        return
    if target in _RELATIVES and _trees_differ(query, choice, _RELATIVES[target]):
        yield (
            f"Relatives share no tuning: {target} gets its architecture's defaults, not the "
            f"{_RELATIVES[target].upper()}'s rules."
        )
    float_kernel = "" if query.problem.quantized else family.acl_kernel_type
    if query.acl.traits.has_unused_g52_rules and (target, float_kernel) == ("g52", RESHAPED):
        yield (
            f"G52 rules unused: {query.acl.release} has reshaped rules for the G52, but gives it "
            "the G7x ones."
        )
    if family.uses_mmul:
        yield from _mmul_by_target(query)
    without_mmul = query.acl.architecture == "fifthgen" and not query.acl.mmul_above_m("f32")
    if without_mmul and float_kernel == RESHAPED_ONLY_RHS:
        mmul_shape = inputs["k"] % 4 == 0 and inputs["m"] > 64
        if mmul_shape:
            yield f"No MMUL: a G715 would use MMUL for this shape, but {target} gets G77 rules."
    generic_v1 = choice.parameters.get("kernel") == "gemm_mm_floating_point"
    if generic_v1 and query.acl.architecture == "bifrost":
        yield "Generic v1 kernel: a single row in a single batch does not get the Bifrost kernel."


def _trees_differ(query: Query, choice: Choice, other: str) -> bool:
    """Whether the target `other` has its own tree for a decision that `choice` went through."""
    dtype = query.problem.dtype
    return any(
        answer.rules.tree_for(other, dtype) != answer.rules.tree_for(query.acl.target, dtype)
        for answer in choice.answers
        if is_builtin(answer.rules, query.acl.release)
    )


def _of_matmul(query: Query, choice: Choice) -> Iterator[str]:
    target = query.acl.target
    if choice.family and choice.family.uses_mmul:
        yield from _mmul_by_target(query)
    elif target in ("g715", "g615"):
        yield f"MMUL blocks without MMUL: {target} gets them although this kernel is plain."
    elif target not in ("g710", "g610"):
        yield f"G710 tables: MatMul has none for {target}, which gets those of the G710."


def _mmul_by_target(query: Query) -> Iterator[str]:
    """If the extension is known to be absent, `failures` says so."""
    tested = query.acl.traits.tests_for_mmul and query.problem.dtype == "f32"
    if (
        "mmul" in query.given
        or query.facts.get("mmul") == 0
        or (tested and query.problem.op == "gemm")
    ):
        return
    yield (
        f"MMUL by target: ACL picks it for {query.acl.target} without looking for "
        "cl_arm_matrix_multiply; without it the operator fails validation."
    )


def _of_image_size(answer: Answer, inputs: Inputs, blocks: Mapping[str, Any]) -> Iterator[str]:
    if answer.rules.decision == "matmul_config":
        what, exact = "element count", inputs["n"] * inputs["k"] * inputs["b"]
    else:
        what, exact = "row length", packed_row_length(inputs, blocks)
    if exact > UINT32_MASK:
        yield (
            f"Overflow: the image check sees a {what} of {exact & UINT32_MASK}, not {exact}, "
            "because it wraps at 2^32."
        )


def _of_tests(answer: Answer) -> Iterator[str]:
    inputs, features = answer.inputs, answer.rules.features
    for branch, held in answer.tests:
        value = inputs.compute(branch.feature, features)
        exact = _without_wrapping(features.get(branch.feature, branch.feature), inputs)
        if exact != value:
            yield (
                f"Overflow: {branch.feature} is {value:.10g}, not {exact:.10g}, because its "
                "product wraps at 2^32."
            )
        meant = _LIKELY_MEANT.get(int(branch.threshold))
        if meant and COMPARISONS[branch.op](value, meant) != held:
            yield (
                f"Odd threshold: {branch.feature} is compared with {branch.threshold:g}, which "
                f"looks like a slip for {meant}; that would send this shape the other way."
            )
        if all(leaf.unreachable for leaf in leaves(branch.no if held else branch.yes)):
            yield (
                f"Dead branch: no shape that gets to {branch.feature} {branch.op} "
                f"{branch.threshold:g} can go the other way; the threshold looks fitted to "
                "another formula."
            )


def _without_wrapping(formula: Formula, inputs: Inputs) -> Any:
    if not isinstance(formula, tuple):
        return inputs.compute(formula, {})
    name, left, right = formula
    a, b = _without_wrapping(left, inputs), _without_wrapping(right, inputs)
    return a * b if name == "umul" else OPERATORS[name](a, b)
