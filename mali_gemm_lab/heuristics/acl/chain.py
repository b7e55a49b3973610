"""How ACL's operators chain their decisions into a kernel and its blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.plan import Sizes
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, Q4
from mali_gemm_lab.families import Family
from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules
from mali_gemm_lab.heuristics.acl.image_conditions import packed_rows
from mali_gemm_lab.heuristics.acl.kernel_types import RESHAPED_ONLY_RHS, float_native
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.heuristics.mlgo.verdict import KIND_FOR_DECISION, judge
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer, evaluate
from mali_gemm_lab.heuristics.trees.inputs import Inputs, Numbers
from mali_gemm_lab.heuristics.trees.nodes import Rules
from mali_gemm_lab.heuristics.trees.whole_configs import (
    clamped_strips,
    takes_kind,
    whole_config_rules,
)


class Choice(NamedTuple):
    """The choice for a group of shapes. Without one, `family` is None and `reason` says why."""

    inputs: Inputs
    answers: tuple[Answer, ...]
    family: Family | None = None
    parameters: Mapping[str, Numbers] = {}
    whole: Config | None = None  # from a leaf that holds a config
    reason: str = ""

    @property
    def route(self) -> str:
        """The leaves that answered, in the order of the chain."""
        return " > ".join(answer.label for answer in self.answers) or "forced native"


_F16_MMUL = ("mmul", "mmul_f16")

# A choice in the making, and the fields of the last answer, if there was one.
Step = tuple[Choice, dict[str, Any] | None]


def choose(query: Query, inputs: Inputs) -> Iterator[Choice]:
    """Yield a choice for each group of shapes. Every shape is in exactly one group."""
    start, problem = Choice(inputs, ()), query.problem
    rules = whole_config_rules(query.own_rules, problem.op)
    if rules is not None and rules.through_mlgo:
        unasked = problem.op == "matmul" or _forces_native(query, inputs) or not query.acl.in_mlgo
        rules = None if unasked else rules
    for choice, leaf in _ask_rules(rules, query, problem.dtype, start):
        if leaf is None:
            yield from _operator(query, choice)
        elif not takes_kind(config := leaf["config"], problem):
            yield from _operator(query, choice._replace(answers=()))
        elif rules is not None and rules.through_mlgo:
            strips = clamped_strips(config, choice.inputs["m"], choice.inputs["n"])
            launched = config.parameters() | strips | {"lws": query.acl.operators_local_size}
            yield choice._replace(family=type(config), parameters=launched)
        else:
            yield choice._replace(family=type(config), parameters=config.parameters(), whole=config)


def make_config(choice: Choice, parameters: Mapping[str, Any]) -> Config:
    """The config of `choice` at a point where its parameters have these values."""
    if choice.whole is not None:
        return choice.whole
    assert choice.family is not None
    return _config(choice.family, **parameters)


# A map has thousands of configs, and most recur as a slider moves.
_config = lru_cache(maxsize=2**14)(families.config)


def _forces_native(query: Query, inputs: Inputs) -> bool:
    """Whether ACL runs its float native kernel without asking which kernel to run."""
    float_gemm = query.problem.op == "gemm" and not query.problem.quantized
    return float_gemm and query.acl.traits.has_float_native and not inputs["rhs_values_constant"]


def _sums_in_f16(query: Query) -> bool:
    """The device alone decides between the two MMUL kernels for an f16 GEMM."""
    f16_gemm = (query.problem.op, query.problem.dtype) == ("gemm", "f16")
    return f16_gemm and query.acl.traits.tests_for_mmul and all(map(query.facts.get, _F16_MMUL))


def _operator(query: Query, start: Choice) -> Iterator[Choice]:
    """Choose the kernel, and then its blocks."""
    problem = query.problem
    decision = "gemmlowp" if problem.quantized else "kernel_type"
    if problem.op == "matmul":
        decision = "matmul_variant"
    if problem.dtype == Q4:
        yield start._replace(reason=ACL_LACKS_Q4)
    elif decision not in query.acl.traits.decisions:
        lack = (
            f"ACL {query.acl.release} has no MatMul operator: choose the release {DEFAULT_RELEASE}"
        )
        yield start._replace(reason=lack)
    elif _forces_native(query, start.inputs):
        yield from _float_native(query, start)
    else:
        for typed, kind in _ask(query, decision, problem.dtype, start):
            if kind is None:
                yield typed
                continue
            family = families.acl_family(kind["kernel_type"], problem.dtype)
            if family.uses_mmul and _sums_in_f16(query):
                [family] = families.with_traits(sums_in_f16=True)
            if family is float_native() and query.acl.traits.has_float_native:
                yield from _float_native(query, typed)
            else:
                yield from _blocks(query, typed, family)


def _float_native(query: Query, typed: Choice) -> Iterator[Choice]:
    """Its blocks come from an MLGO file's reshaped-only-rhs tree, never from a `native` tree."""
    decision, family = RESHAPED_ONLY_RHS, float_native()
    for choice, blocks in _ask_file(query, decision, query.problem.dtype, typed, family):
        yield choice if choice.reason else _settle(choice, family, blocks or {})


def _blocks(query: Query, typed: Choice, family: Family) -> Iterator[Choice]:
    problem, decision = query.problem, family.blocks_decision or family.acl_kernel_type
    dtype = "qasymm8" if problem.quantized and problem.op == "gemm" else problem.dtype
    if family.is_v1:
        packs = int(bool(family.packed_operands))
        typed = typed._replace(inputs=typed.inputs.with_inputs(reshaped=packs))
    for choice, blocks in _ask(query, decision, dtype, typed, family):
        if blocks is None:
            yield choice
        elif not query.acl.traits.sets_local_size:
            yield _settle(choice, family, blocks)
        else:
            answer = choice.answers[-1]
            for inputs, lws in _local_sizes(query, family, choice.inputs, blocks):
                narrowed = (answer.fields_at(inputs) or {}) | {"lws": lws}
                yield _settle(choice._replace(inputs=inputs), family, narrowed)


def _settle(choice: Choice, family: Family, blocks: dict[str, Numbers]) -> Choice:
    """Finish a choice, dropping the fields for which its family has no parameter."""
    if family.uses_mmul:
        blocks.pop("h0", None)  # the operator resets it to the one value that the kernel takes
    parameters = {name: blocks.get(name, default) for name, default in _defaults(family).items()}
    return choice._replace(family=family, parameters=parameters)


@cache
def _defaults(family: Family) -> Mapping[str, Any]:
    return family().parameters()


def _local_sizes(
    query: Query, family: Family, inputs: Inputs, blocks: Mapping[str, Numbers]
) -> Iterator[tuple[Inputs, Sizes | None]]:
    """The local size that the operator sets, or None where it leaves the family's default."""
    midgard = query.acl.architecture == "midgard"
    named_bifrost = query.acl.architecture == "bifrost" and query.acl.target != "bifrost"
    if not family.is_v1:
        yield inputs, query.acl.operators_local_size
    elif midgard or named_bifrost:
        rhs_rows = packed_rows(inputs, blocks) if family.packed_operands else inputs["k"]
        for small, part in inputs.split(named_bifrost and rhs_rows == 24):
            if small:
                yield part, (2, 2, 1)
                continue
            for is_14_by_14, rest in part.split(part["m"] == 196):
                yield rest, (1, 7, 1) if is_14_by_14 else (8, 8, 1)
    else:
        yield inputs, None


def _ask(
    query: Query, decision: str, dtype: str, so_far: Choice, family: Family | None = None
) -> Iterator[Step]:
    """Ask an MLGO file first. `family` is the kernel that wants blocks, if those are asked for."""
    for asked, fields in _ask_file(query, decision, dtype, so_far, family):
        if fields is not None or asked.reason:
            yield asked, fields
        else:
            yield from _ask_trees(query, decision, dtype, asked)


def _ask_file(
    query: Query, decision: str, dtype: str, so_far: Choice, family: Family | None
) -> Iterator[Step]:
    rules = query.own_rules.get(KIND_FOR_DECISION.get(decision, ""))
    tree = None if rules is None else rules.tree_for(query.acl.target, dtype)
    if rules is None or tree is None or not query.acl.in_mlgo or (family and family.uses_mmul):
        yield so_far, None
        return
    for found in evaluate(rules, tree, so_far.inputs):
        for answer, taken, error in judge(query, found, family):
            choice = Choice(answer.inputs, (*so_far.answers, answer), reason=error)
            yield choice, answer.fields if taken else None


def _ask_trees(query: Query, decision: str, dtype: str, so_far: Choice) -> Iterator[Step]:
    """Ask the heuristic's own trees, and ACL's where those have no answer."""
    target, release = query.acl.target, query.acl.release
    for asked, own in _ask_rules(query.own_rules.get(decision), query, dtype, so_far):
        if own is not None:
            yield asked, own
            continue
        if target is None:
            raise ValueError("ACL's rules must answer this problem: give a target, such as 'g76'")
        for choice, fields in _ask_rules(acl_rules(release)[decision], query, dtype, asked):
            if fields is None:
                gap = f"ACL {release} has no {decision} rule for {dtype} on {target}"
                choice = choice._replace(reason=gap)
            yield choice, fields


def _ask_rules(rules: Rules | None, query: Query, dtype: str, so_far: Choice) -> Iterator[Step]:
    tree = None if rules is None else rules.tree_for(query.acl.target, dtype)
    if rules is None or tree is None:
        yield so_far, None
        return
    for answer in evaluate(rules, tree, so_far.inputs):
        yield Choice(answer.inputs, (*so_far.answers, answer)), answer.fields
