"""What ACL's operators do with an MLGO file's answer: take it, drop it, or fail on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mali_gemm_lab.families import Family
from mali_gemm_lab.heuristics.acl import kernel_types
from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules
from mali_gemm_lab.heuristics.acl.image_conditions import image_is_usable
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer, Pick, evaluate
from mali_gemm_lab.heuristics.trees.inputs import Inputs, Numbers

KIND_FOR_DECISION = {"kernel_type": kinds.TYPE, "gemmlowp": kinds.TYPE} | {
    kernel: kind for kind, kernel in kinds.KERNELS.items()
}


class Verdict(NamedTuple):
    """An answer, whose `note` says what became of it. With an `error`, the operator fails."""

    answer: Answer
    taken: bool = False
    error: str = ""


def judge(query: Query, answer: Answer, family: Family | None) -> Iterator[Verdict]:
    """Yield a verdict for each group of shapes. `family` is the kernel that wants blocks."""
    if answer.pick is None:
        yield Verdict(answer)
    elif family is None:
        yield from _kernel_type(query, answer, answer.pick.stored["kernel_type"])
    else:
        yield from _blocks(query, answer, answer.pick, family)


def _kernel_type(query: Query, answer: Answer, kernel: str) -> Iterator[Verdict]:
    problem, target = query.problem, query.acl.target
    if kernel == kinds.discarded_kernel(problem.quantized):
        note = (
            f"discarded: ACL takes no {kernel} answer for {problem.dtype}, and asks its own rules"
        )
        yield Verdict(answer._replace(note=note))
        return
    for mmul, inputs in _wants_mmul(query, answer.inputs):
        part = answer._replace(inputs=inputs)
        if not mmul:
            yield Verdict(part, taken=True)
        elif kernel == kernel_types.RESHAPED:
            yield Verdict(part._replace(note="this answer switches MMUL off"), taken=True)
        else:
            why = "would use MMUL, ACL checks MMUL's k0=1 against that kernel"
            yield _failure(query, part, f"answers reshaped-only-rhs, but where {target} {why}")


def _wants_mmul(query: Query, inputs: Inputs) -> Iterator[tuple[bool, Inputs]]:
    """MMUL's blocks are preferred by shape alone, whether or not the right operand is constant."""
    if query.acl.mmul_above_m(query.problem.dtype) is None:
        yield False, inputs
        return
    rules = acl_rules(query.acl.release)["mmul_preferred"]
    for own in evaluate(rules, str(rules.tree_for(query.acl.target, query.problem.dtype)), inputs):
        yield bool(own.fields and own.fields["preferred"]), own.inputs


def _blocks(query: Query, answer: Answer, pick: Pick, family: Family) -> Iterator[Verdict]:
    stored = pick.stored
    if zeros := kinds.zero_blocks(stored):
        yield _failure(query, answer, f"has {zeros[0]}=0, which trips an assertion")
        return
    if reasons := "; ".join(kinds.refusals(family, stored, query.acl.release)):
        if family is kernel_types.float_native():
            what = f"goes to the native kernel, which has no fall-back and refuses it ({reasons})"
            yield _failure(query, answer, what)
        else:
            yield _dropped(answer, reasons)
        return
    if query.acl.traits.reads_h0_zero_as_one and stored.get("h0") == 0:
        note = f"{query.acl.release} reads h0=0 as 1"
        answer = answer._replace(pick=Pick({**stored, "h0": 1}), note=note)
    if family is kernel_types.float_native():
        answer = answer._replace(note="the float native kernel takes m0, n0 and k0 from this tree")
    usable: Numbers = True
    if stored.get("rhs_image"):
        usable = image_is_usable(answer.rules.decision, answer.inputs, answer.fields or {})
    for fits, inputs in answer.inputs.split(usable):
        part = answer._replace(inputs=inputs)
        yield Verdict(part, taken=True) if fits else _dropped(part, "its image cannot be had")


def _dropped(answer: Answer, reasons: str) -> Verdict:
    return Verdict(answer._replace(note=f"fails validation, so ACL asks its own rules: {reasons}"))


def _failure(query: Query, answer: Answer, what: str) -> Verdict:
    where = f"{answer.rules.decision} tree {answer.tree}, leaf {answer.leaf.name}"
    return Verdict(answer, error=f"ACL fails with {query.own_name}: {where} {what}; change it")
