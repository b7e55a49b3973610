"""What ACL's operators do with an MLGO file's answer: take it, drop it, or fail on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules
from mali_gemm_lab.heuristics.acl.image_conditions import image_conditions
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer, Pick, evaluate
from mali_gemm_lab.heuristics.trees.inputs import Points, Value

KIND_FOR_DECISION = {"kernel_type": kinds.TYPE, "gemmlowp": kinds.TYPE} | {
    kernel: kind for kind, kernel in kinds.KERNELS.items()
}


class Verdict(NamedTuple):
    """An answer, whose `note` says what became of it. With an `error`, the operator fails."""

    answer: Answer
    taken: bool = False
    error: str = ""


def judge(query: Query, answer: Answer, family: str | None) -> Iterator[Verdict]:
    """Verdicts that partition the answer's points. `family` is the kernel that wants blocks."""
    if answer.pick is None:
        yield Verdict(answer)
    elif family is None:
        yield from _kernel_type(query, answer, answer.pick.stored["kernel_type"])
    else:
        yield from _blocks(query, answer, answer.pick, family)


def _kernel_type(query: Query, answer: Answer, kernel: str) -> Iterator[Verdict]:
    problem = query.problem
    if kernel == kinds.discarded_kernel(problem.quantized):
        note = (
            f"discarded: ACL takes no {kernel} answer for {problem.dtype}, and asks its own rules"
        )
        yield Verdict(answer._replace(note=note))
        return
    for mmul, points in _wants_mmul(query, answer.points):
        part = answer._replace(points=points)
        if not mmul:
            yield Verdict(part, taken=True)
        elif kernel == "reshaped":
            yield Verdict(part._replace(note="this answer switches MMUL off"), taken=True)
        else:
            why = f"where {query.target} would use MMUL, ACL checks MMUL's k0=1 against that kernel"
            yield _failure(query, part, f"answers reshaped-only-rhs, but {why}")


def _wants_mmul(query: Query, points: Points) -> Iterator[tuple[bool, Points]]:
    rules = acl_rules(query.release)["kernel_type"]
    tree = rules.tree_for(query.target, query.problem.dtype)
    if tree is None or query.target not in kinds.mmul_targets(query.release):
        yield False, points
        return
    # MMUL's blocks are preferred by shape alone, whether or not the right operand is constant.
    for own in evaluate(rules, tree, points.with_inputs(rhs_constant=1)):
        mmul = (own.fields or {}).get("kernel_type") == "reshaped_only_rhs_mmul"
        yield mmul, own.points.with_inputs(rhs_constant=points["rhs_constant"])


def _blocks(query: Query, answer: Answer, pick: Pick, family: str) -> Iterator[Verdict]:
    stored = pick.stored
    if zeros := kinds.zero_blocks(stored):
        yield _failure(query, answer, f"has {zeros[0]}=0, which trips an assertion")
        return
    if reasons := "; ".join(kinds.refusals(family, stored, query.release)):
        if family == "native":
            what = f"goes to the native kernel, which has no fall-back and refuses it ({reasons})"
            yield _failure(query, answer, what)
        else:
            yield _dropped(answer, reasons)
        return
    if query.release == "21.02" and stored.get("h0") == 0:
        answer = answer._replace(pick=Pick({**stored, "h0": 1}), note="21.02 reads h0=0 as 1")
    if family == "native":
        answer = answer._replace(note="the float native kernel takes m0, n0 and k0 from this tree")
    usable: Value = True
    if stored.get("rhs_image"):
        for condition in image_conditions(family, answer.points, answer.fields or {}):
            usable = usable & condition.holds
    for fits, points in answer.points.split(usable):
        part = answer._replace(points=points)
        yield Verdict(part, taken=True) if fits else _dropped(part, "its image cannot be had")


def _dropped(answer: Answer, reasons: str) -> Verdict:
    return Verdict(answer._replace(note=f"fails validation, so ACL asks its own rules: {reasons}"))


def _failure(query: Query, answer: Answer, what: str) -> Verdict:
    where = f"{answer.rules.decision} tree {answer.tree}, leaf {answer.leaf.name}"
    return Verdict(answer, error=f"ACL fails with {query.own_name}: {where} {what}; change it")
