"""Which of ACL's oddities shaped one decision. Each text starts with its title in the manual."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from mali_gemm_lab.heuristics.acl.builtin_rules import is_builtin
from mali_gemm_lab.heuristics.acl.chain import Choice
from mali_gemm_lab.heuristics.acl.image_conditions import image_conditions, packed_row_length
from mali_gemm_lab.heuristics.acl.targets import architecture, model_name
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer
from mali_gemm_lab.heuristics.trees.inputs import OPERATORS, UINT32_MASK, Formula, Points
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
_LIKELY_MEANT = {4196: 4096, 2548: 2048}


def find_quirks(query: Query, choice: Choice) -> tuple[str, ...]:
    """The quirks behind `choice`, which is for a single point."""
    builtin = [answer for answer in choice.answers if is_builtin(answer.rules, query.release)]
    found = list(_of_name(query))
    if choice.whole is None:
        matmul = query.problem.op == "matmul"
        found += _of_matmul(query, choice) if matmul else _of_gemm(query, choice, bool(builtin))
        found += _of_image(choice)
    for answer in builtin:
        found += _of_tests(answer)
    return tuple(dict.fromkeys(found))


def _of_name(query: Query) -> Iterator[str]:
    model, target = model_name(query.target_text or ""), query.target
    if model is None or target is None or model.lower() == target:
        return
    if target != architecture(target, query.release):
        yield (
            f"Name matched by substring: ACL {query.release} takes a Mali-{model} for a "
            f"{target.upper()}, and gives it that {architecture(target, query.release).title()} "
            "GPU's rules."
        )
    elif target != "midgard":  # Every Midgard has the same rules, so nothing is lost there.
        yield (
            f"Unknown name: ACL {query.release} does not know a Mali-{model}, and gives it the "
            f"generic {target.title()} rules."
        )


def _of_gemm(query: Query, choice: Choice, asked_acl: bool) -> Iterator[str]:
    target, points, family = query.target, choice.points, choice.family
    if family == "native" and query.release == "24.04":
        if not points["rhs_values_constant"]:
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
    if (query.release, target, family) == ("21.02", "g52", "reshaped"):
        yield "G52 rules unused: 21.02 has reshaped rules for the G52, but gives it the G7x ones."
    if family == "reshaped_only_rhs_mmul":
        yield from _mmul_by_target(query)
    if target in ("fifthgen", "g720", "g620") and family == "reshaped_only_rhs":
        mmul_shape = points["k"] % 4 == 0 and points["m"] > 64
        if mmul_shape:
            yield f"No MMUL: a G715 would use MMUL for this shape, but {target} gets G77 rules."
    generic_v1 = choice.parameters.get("kernel") == "gemm_mm_floating_point"
    if generic_v1 and target and architecture(target, query.release) == "bifrost":
        yield "Generic v1 kernel: a single row in a single batch does not get the Bifrost kernel."


def _trees_differ(query: Query, choice: Choice, other: str) -> bool:
    """Whether the target `other` has its own tree for a decision that `choice` went through."""
    dtype = query.problem.dtype
    return any(
        answer.rules.tree_for(other, dtype) != answer.rules.tree_for(query.target, dtype)
        for answer in choice.answers
        if is_builtin(answer.rules, query.release)
    )


def _of_matmul(query: Query, choice: Choice) -> Iterator[str]:
    if choice.family in ("matmul_mmul", "matmul_lowp_mmul"):
        yield from _mmul_by_target(query)
    elif query.target in ("g715", "g615"):
        yield f"MMUL blocks without MMUL: {query.target} gets them although this kernel is plain."
    elif query.target not in ("g710", "g610"):
        yield f"G710 tables: MatMul has none for {query.target}, which gets those of the G710."


def _mmul_by_target(query: Query) -> Iterator[str]:
    if query.given.get("mmul"):
        return
    outcome = "this device lacks it, so" if "mmul" in query.given else "without it"
    yield (
        f"MMUL by target: ACL picks it for {query.target} without looking for "
        f"cl_arm_matrix_multiply; {outcome} the operator fails validation."
    )


def _of_image(choice: Choice) -> Iterator[str]:
    if not choice.parameters.get("rhs_image"):
        return
    answer, points = choice.answers[-1], choice.points
    decision = answer.rules.decision
    if answer.leaf.fallback is None or answer.rejected is not None:
        conditions = image_conditions(decision, points, choice.parameters)
        if broken := [f"{c.test}, but {c.operands}" for c in conditions if not c.holds]:
            yield (
                f"Image without a check: this leaf asks for an image that cannot be had (it needs "
                f"{'; '.join(broken)}). ACL's operator fails validation; it does not use a buffer."
            )
    yield from _of_image_size(answer, points, choice.parameters)


def _of_image_size(answer: Answer, points: Points, blocks: Mapping[str, Any]) -> Iterator[str]:
    if answer.rules.decision == "matmul_config":
        what, exact = "element count", points["n"] * points["k"] * points["b"]
    else:
        what, exact = "row length", packed_row_length(points, blocks)
    if exact > UINT32_MASK:
        yield (
            f"Overflow: the image check sees a {what} of {exact & UINT32_MASK}, not {exact}, "
            "because it wraps at 2^32."
        )


def _of_tests(answer: Answer) -> Iterator[str]:
    points, features = answer.points, answer.rules.features
    for branch, held in answer.tests:
        value = points.compute(branch.feature, features)
        exact = _without_wrapping(features.get(branch.feature, branch.feature), points)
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


def _without_wrapping(formula: Formula, points: Points) -> Any:
    if not isinstance(formula, tuple):
        return points.compute(formula, {})
    name, left, right = formula
    a, b = _without_wrapping(left, points), _without_wrapping(right, points)
    return a * b if name == "umul" else OPERATORS[name](a, b)
