"""How ACL's operators chain their decisions into a kernel and its blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.plan import Sizes
from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules
from mali_gemm_lab.heuristics.acl.image_conditions import packed_rows
from mali_gemm_lab.heuristics.acl.targets import architecture
from mali_gemm_lab.heuristics.mlgo.verdict import KIND_FOR_DECISION, judge
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer, evaluate
from mali_gemm_lab.heuristics.trees.inputs import Points, Value
from mali_gemm_lab.heuristics.trees.nodes import Rules
from mali_gemm_lab.heuristics.trees.whole_configs import clamped_strips, takes_kind

MMUL_H0 = 4
DRIVER_LWS = (0, 0, 0)
_MATMUL_FAMILIES = {
    "native_fp": "matmul_native",
    "native_mmul_fp": "matmul_mmul",
    "native_quantized": "matmul_lowp_native",
    "native_mmul_quantized": "matmul_lowp_mmul",
}


class Choice(NamedTuple):
    """What the chain chose for some points. `family` is None, with a `reason`, for no answer."""

    points: Points
    answers: tuple[Answer, ...]
    family: str | None = None
    parameters: Mapping[str, Value] = {}
    whole: Config | None = None  # from a leaf that holds a config
    reason: str = ""

    @property
    def route(self) -> str:
        """The leaves that answered, in the order of the chain."""
        return " > ".join(answer.label for answer in self.answers) or "forced native"


# A choice in the making, and the fields of the last answer, if there was one.
Step = tuple[Choice, dict[str, Any] | None]


def choose(query: Query, points: Points) -> Iterator[Choice]:
    """Yield choices whose points partition `points`."""
    start, problem = Choice(points, ()), query.problem
    rules = query.own_rules.get(f"{problem.op}_whole") or query.own_rules.get("config")
    if rules is not None and rules.through_mlgo:
        ignored = not problem.quantized and not points["rhs_values_constant"]
        rules = None if problem.op == "matmul" or (ignored and query.release != "21.02") else rules
    for choice, leaf in _ask_rules(rules, query, problem.dtype, start):
        if leaf is None:
            yield from _operator(query, choice)
        elif not takes_kind(config := leaf["config"], problem):
            yield from _operator(query, choice._replace(answers=()))
        elif rules is not None and rules.through_mlgo:
            strips = clamped_strips(config, choice.points["m"], choice.points["n"])
            yield choice._replace(family=config.family, parameters=config.parameters() | strips)
        else:
            yield choice._replace(
                family=config.family, parameters=config.parameters(), whole=config
            )


def make_config(choice: Choice, parameters: Mapping[str, Any]) -> Config:
    """The config of `choice` at a point where its parameters have these values."""
    if choice.whole is not None:
        return choice.whole
    assert choice.family is not None
    return _config(choice.family, **parameters)


# A map has thousands of configs, and most recur as a slider moves.
_config = lru_cache(maxsize=2**14)(families.config)


def _operator(query: Query, start: Choice) -> Iterator[Choice]:
    problem = query.problem
    if problem.op == "matmul":
        return _matmul(query, start)
    if problem.quantized:
        return _lowp_gemm(query, start)
    return _float_gemm(query, start)


def _float_gemm(query: Query, start: Choice) -> Iterator[Choice]:
    dtype = query.problem.dtype
    if query.release == "24.04" and not start.points["rhs_values_constant"]:
        yield from _float_native(query, start)
        return
    for typed, kind in _ask(query, "kernel_type", dtype, start):
        if kind is None:
            yield typed
        elif (family := kind["kernel_type"]) == "native" and query.release == "24.04":
            yield from _float_native(query, typed)
        elif family.endswith("_v1"):
            points = typed.points.with_inputs(reshaped=int(family == "reshaped_v1"))
            yield from _blocks(query, "v1_kernel", dtype, typed._replace(points=points), family)
        elif family == "reshaped_only_rhs_mmul":
            yield from _blocks(query, "reshaped_only_rhs", dtype, typed, family, h0=MMUL_H0)
        else:
            yield from _blocks(query, family, dtype, typed, family)


def _float_native(query: Query, typed: Choice) -> Iterator[Choice]:
    """Its blocks come from an MLGO file's reshaped-only-rhs tree, never from a `native` tree."""
    dtype = query.problem.dtype
    for choice, blocks in _ask_file(query, "reshaped_only_rhs", dtype, typed, "native"):
        if choice.reason:
            yield choice
        else:
            yield _settle(choice, "native", blocks or {"m0": 1, "n0": 1, "k0": 1})


def _lowp_gemm(query: Query, start: Choice) -> Iterator[Choice]:
    for typed, kind in _ask(query, "gemmlowp", query.problem.dtype, start):
        if kind is None:
            yield typed
        else:
            name = kind["kernel_type"]
            yield from _blocks(query, name, "qasymm8", typed, f"lowp_{name}")


def _matmul(query: Query, start: Choice) -> Iterator[Choice]:
    dtype = query.problem.dtype
    if query.release == "21.02":
        yield start._replace(reason="ACL 21.02 has no MatMul operator: use release='24.04'")
        return
    for typed, kind in _ask(query, "matmul_variant", dtype, start):
        if kind is None:
            yield typed
        else:
            family = _MATMUL_FAMILIES[kind["kernel_type"]]
            yield from _blocks(query, "matmul_config", dtype, typed, family)


def _blocks(
    query: Query, decision: str, dtype: str, typed: Choice, family: str, **forced: int
) -> Iterator[Choice]:
    for choice, blocks in _ask(query, decision, dtype, typed, family):
        if blocks is None:
            yield choice
        elif query.release != "21.02":
            yield _settle(choice, family, blocks | forced)
        else:
            answer = choice.answers[-1]
            for points, lws in _lws_in_21_02(query, family, choice.points, blocks):
                narrowed = (answer.fields_at(points) or {}) | {"lws": lws}
                yield _settle(choice._replace(points=points), family, narrowed | forced)


def _settle(choice: Choice, family: str, blocks: Mapping[str, Value]) -> Choice:
    """Finish a choice, dropping the fields for which its family has no parameter."""
    parameters = {name: blocks.get(name, default) for name, default in _defaults(family).items()}
    return choice._replace(family=family, parameters=parameters)


@cache
def _defaults(family: str) -> Mapping[str, Any]:
    return families.config(family).parameters()


def _lws_in_21_02(
    query: Query, family: str, points: Points, blocks: Mapping[str, Value]
) -> Iterator[tuple[Points, Sizes | None]]:
    """The local size of 21.02, or None where that is the family's default."""
    generation = query.target and architecture(query.target, query.release)
    named_bifrost = generation == "bifrost" and query.target != "bifrost"
    if not family.endswith("_v1"):
        yield points, (128, 1, 1) if generation == "midgard" else DRIVER_LWS
    elif generation == "midgard" or named_bifrost:
        rhs_rows = packed_rows(points, blocks) if family == "reshaped_v1" else points["k"]
        for small, part in points.split(named_bifrost and rhs_rows == 24):
            if small:
                yield part, (2, 2, 1)
                continue
            for is_14_by_14, rest in part.split(part["m"] == 196):
                yield rest, (1, 7, 1) if is_14_by_14 else (8, 8, 1)
    else:
        yield points, None


def _ask(
    query: Query, decision: str, dtype: str, so_far: Choice, family: str | None = None
) -> Iterator[Step]:
    """Ask an MLGO file first. `family` is the kernel that wants blocks, if those are asked for."""
    for asked, fields in _ask_file(query, decision, dtype, so_far, family):
        if fields is not None or asked.reason:
            yield asked, fields
        else:
            yield from _ask_trees(query, decision, dtype, asked)


def _ask_file(
    query: Query, decision: str, dtype: str, so_far: Choice, family: str | None
) -> Iterator[Step]:
    rules = query.own_rules.get(KIND_FOR_DECISION.get(decision, ""))
    tree = None if rules is None else rules.tree_for(query.target, dtype)
    if rules is None or tree is None or family == "reshaped_only_rhs_mmul":
        yield so_far, None
        return
    for found in evaluate(rules, tree, so_far.points):
        for answer, taken, error in judge(query, found, family):
            choice = Choice(answer.points, (*so_far.answers, answer), reason=error)
            yield choice, answer.fields if taken else None


def _ask_trees(query: Query, decision: str, dtype: str, so_far: Choice) -> Iterator[Step]:
    """Ask the heuristic's own trees, and ACL's where those have no answer."""
    for asked, own in _ask_rules(query.own_rules.get(decision), query, dtype, so_far):
        if own is not None:
            yield asked, own
            continue
        if query.target is None:
            raise ValueError("ACL's rules must answer this problem: give a target, such as 'g76'")
        for choice, fields in _ask_rules(acl_rules(query.release)[decision], query, dtype, asked):
            if fields is None:
                gap = f"ACL {query.release} has no {decision} rule for {dtype} on {query.target}"
                choice = choice._replace(reason=gap)
            yield choice, fields


def _ask_rules(rules: Rules | None, query: Query, dtype: str, so_far: Choice) -> Iterator[Step]:
    tree = None if rules is None else rules.tree_for(query.target, dtype)
    if rules is None or tree is None:
        yield so_far, None
        return
    for answer in evaluate(rules, tree, so_far.points):
        yield Choice(answer.points, (*so_far.answers, answer)), answer.fields
