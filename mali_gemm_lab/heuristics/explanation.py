"""A decision in words."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.heuristics.acl.builtin_rules import is_builtin
from mali_gemm_lab.heuristics.acl.chain import Choice
from mali_gemm_lab.heuristics.acl.image_conditions import image_conditions
from mali_gemm_lab.heuristics.acl.quirks import doubts
from mali_gemm_lab.heuristics.mlgo.kinds import KINDS, TYPE
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer, Pick, finish
from mali_gemm_lab.heuristics.trees.inputs import Formula, Inputs
from mali_gemm_lab.heuristics.trees.nodes import Branch

_WIDTH = 100
_SYMBOLS = {"fmul": "*", "umul": "*", "fdiv": "/", "idiv": "//", "sub": "-", "mod": "%"}
_FLAGS = ("lhs_interleave", "rhs_interleave", "lhs_transpose", "rhs_transpose", "rhs_image")


def explain(query: Query, choice: Choice, config: Config, quirks: Sequence[str]) -> str:
    """The path to `choice`, which is for a single shape."""
    sections = [
        list(_heading(query)),
        *(list(_answer(query, answer)) for answer in choice.answers),
        [*_operator_steps(query, choice), f"Choice:  {config}", *_in_full(config)],
        [_paragraph("Quirk:", quirk) for quirk in quirks],
        [_paragraph("Note:", doubt) for doubt in doubts(query)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _in_full(config: Config) -> Iterator[str]:
    """The text form leaves defaults out, and a reader should not need to know them."""
    stated = config.stated()
    sizes = {n: v for n, v in config.parameters().items() if type(v) is int and n not in stated}
    if sizes:
        yield f"{'':9}with {_pairs(sizes)}"


def _heading(query: Query) -> Iterator[str]:
    problem = query.problem
    words = [problem.dtype, f"batch {problem.batch}"]
    if problem.op == "matmul":
        words += ["MatMul", *(name for name in ("adj_lhs", "adj_rhs") if getattr(problem, name))]
    else:
        words.append(f"{'constant' if problem.rhs_constant else 'changing'} right operand")
    yield f"Problem: {problem.m} x {problem.n} x {problem.k} (m x n x k), {', '.join(words)}"

    whose = f"{query.own_name}, over ACL" if query.own_rules else "ACL"
    target = f", target {query.acl.target}" if query.acl.target else ""
    named = (query.target_text or "").strip()
    origin = f" (from {named!r})" if named and named.lower() != query.acl.target else ""
    yield f"Rules:   {whose} {query.acl.release}{target}{origin}"

    if query.given:
        yield _paragraph("Given:", _pairs(query.given))
    if assumed := {name: value for name, value in query.facts.items() if name not in query.given}:
        yield _paragraph("Assumed:", _pairs(assumed))


def _answer(query: Query, answer: Answer) -> Iterator[str]:
    own = "" if is_builtin(answer.rules, query.acl.release) else f" of {query.own_name}"
    yield f"{answer.rules.decision}, tree {answer.tree}{own}"
    for branch, held in answer.tests:
        yield _test(branch, held, answer)
    if answer.pick is None:
        yield f"  leaf {answer.leaf.name}: no answer"
        return
    yield from _pick(f"leaf {answer.leaf.name}", answer.rejected or answer.pick, answer)
    yield from _image_check(answer)
    if answer.rejected is not None:
        yield from _pick("fallback", answer.pick, answer)
    if answer.note:
        yield textwrap.fill(answer.note, _WIDTH, initial_indent="  ", subsequent_indent="    ")


def _test(branch: Branch, held: bool, answer: Answer) -> str:
    features = answer.rules.features
    value = answer.inputs.compute(branch.feature, features)
    formula = f"{_formula(features[branch.feature])} = " if branch.feature in features else ""
    # Seven digits hide float32's noise, unless they would also hide which side the value is on.
    digits = 7 if f"{value:.7g}" != f"{branch.threshold:.7g}" or value == branch.threshold else 17
    test = f"{branch.feature} {branch.op} {_number(branch.threshold, digits)}"
    return _row(test, held, f"{branch.feature} = {formula}{_number(value, digits)}")


def _row(test: str, held: bool, values: str) -> str:
    return f"  {test:<26} {'yes' if held else 'no':<4} {values}"


def _pick(title: str, pick: Pick, answer: Answer) -> Iterator[str]:
    inputs, stored = answer.inputs, pick.stored
    fields = finish(answer.rules, stored, inputs)
    # v0 and h0 are shown as stored, since their clamping has its own line.
    unclamped = fields | {name: stored[name] for name in ("v0", "h0") if name in stored}
    shown = {n: v for n, v in unclamped.items() if v is not None and (v or n not in _FLAGS)}
    yield f"  {title}: {_pairs(shown)}"
    if pick.table is not None:
        at = pick.table.shapes[pick.row]
        distance = math.isqrt(sum((inputs[n] - v) ** 2 for n, v in zip("mnkb", at, strict=True)))
        reference = _pairs(dict(zip("mnkb", at, strict=True)))
        yield f"    nearest row of {pick.table.name}: {reference}, distance {distance}"
    yield from _clamping(inputs, stored, fields)


def _clamping(
    inputs: Inputs, stored: Mapping[str, Any], fields: Mapping[str, Any]
) -> Iterator[str]:
    for name, size, block in (("v0", "m", "m0"), ("h0", "n", "n0")):
        if name in stored and fields[name] != stored[name]:
            limit = stored[name] or "0 (no limit)"
            blocks = f"{size} // {block} = {inputs[size]} // {fields[block]}"
            count = inputs[size] // fields[block]
            yield f"    clamp {name}: {limit} -> {fields[name]}, since {blocks} = {count}"


def _image_check(answer: Answer) -> Iterator[str]:
    preferred = answer.rejected or answer.pick
    if preferred is None or not preferred.stored.get("rhs_image"):
        return
    from_file = answer.rules.decision in KINDS
    if answer.leaf.fallback is None and not from_file:
        yield "  image: asked for with no check and no fallback"
        return
    blocks = finish(answer.rules, preferred.stored, answer.inputs)
    if not blocks["k0"]:
        return  # a file's leaf may hold any numbers
    conditions = image_conditions(answer.rules.decision, answer.inputs, blocks)
    yield f"  image: {'usable' if all(c.holds for c in conditions) else 'not usable'}"
    for condition in conditions:
        yield _row(f"  {condition.test}", condition.holds, condition.operands)


def _operator_steps(query: Query, choice: Choice) -> Iterator[str]:
    """What the operator does beyond the trees."""
    if choice.whole is not None or choice.family is None:
        return
    if query.problem.dtype == "qasymm8_signed" and query.problem.op != "matmul":
        yield "Signed 8-bit products take their blocks from the qasymm8 trees."
    if TYPE in query.own_rules:
        yield from _file_not_asked(query, choice)
    last = choice.answers[-1].fields if choice.answers else None
    if idle := [n for n in _FLAGS if last and last.get(n) and n not in choice.parameters]:
        yield f"This kernel ignores {' and '.join(idle)}."
    if choice.family.uses_mmul and (h0 := choice.parameters.get("h0")):
        yield f"The operator sets h0 to {h0} for the MMUL kernel, whatever the clamp gave."
    if lws := choice.parameters["lws"]:
        size = "x".join(map(str, lws)) if any(lws) else "left to the driver"
        yield f"In ACL {query.acl.release} the local size here is {size}."


def _file_not_asked(query: Query, choice: Choice) -> Iterator[str]:
    """Why an MLGO file did not choose the kernel, or did not choose its blocks."""
    problem, asked = query.problem, {answer.rules.decision for answer in choice.answers}
    if problem.op == "matmul":
        yield "MatMul does not consult an MLGO file."
        return
    if not query.acl.in_mlgo:
        yield query.acl.why_not_in_mlgo
        return
    if problem.dtype == "qasymm8_signed":
        yield "An MLGO file is not asked for the kernel of a signed 8-bit product."
    elif query.own_rules[TYPE].tree_for(query.acl.target, problem.dtype) is None:
        yield f"{query.own_name} has no gemm-type tree for {query.acl.target} and {problem.dtype}."
    if choice.family and choice.family.uses_mmul:
        yield "The MMUL kernel ignores an MLGO file's config trees."
    elif not asked.intersection(KINDS) - {TYPE}:
        yield f"{query.own_name} has no tree for this kernel's blocks on {query.acl.target}."


def _formula(formula: Formula, nested: bool = False) -> str:
    if not isinstance(formula, tuple):
        return str(formula)
    name, left, right = formula
    if name not in _SYMBOLS:
        return f"{name}({_formula(left)}, {_formula(right)})"
    # Operators group from the left, so a product there needs no brackets.
    bare_left = isinstance(left, tuple) and _SYMBOLS.get(left[0]) == "*"
    text = f"{_formula(left, not bare_left)} {_SYMBOLS[name]} {_formula(right, True)}"
    return f"({text})" if nested else text


def _number(value: float, digits: int) -> str:
    return str(int(value)) if value == int(value) else f"{value:.{digits}g}"


def _pairs(values: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def _paragraph(label: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"{label:<9}", subsequent_indent=" " * 9)
