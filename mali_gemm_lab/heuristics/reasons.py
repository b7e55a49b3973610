"""Why the rules made a choice, in a few sentences. `explanation` has every step."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.wording import listed, number
from mali_gemm_lab.families.support.descriptions import in_words
from mali_gemm_lab.heuristics.acl.builtin_rules import is_builtin
from mali_gemm_lab.heuristics.acl.chain import Choice
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.evaluator import Answer
from mali_gemm_lab.heuristics.trees.inputs import Formula

_PACKING = ("reads A and B as they are", "packs B first", "packs both A and B first")
_SIZES = {"m": "M", "n": "N", "k": "K", "b": "the batch"}
_SYMBOLS = {"fmul": "×", "umul": "×", "fdiv": "÷", "idiv": "÷", "sub": "−"}
# What a fact says when it is 0, and when it is 1.
_FACTS = {
    "rhs_constant": ("B changes between calls", "B is constant"),
    "dot8": ("the GPU has no dot product for bytes", "the GPU has a dot product for bytes"),
    "mmul": ("the GPU has no matrix-multiply unit", "the GPU has a matrix-multiply unit"),
    "adj_lhs": ("A is not transposed", "A is transposed"),
    "adj_rhs": ("B is not transposed", "B is transposed"),
    "mixed_precision": ("the sums have the operands' type", "the sums are in f32"),
    "reshaped": ("the operands are not packed", "the operands are packed"),
    "activation": ("there is no activation", "there is an activation"),
}
_HOLDS = {
    "<": "under", "<=": "at most", ">": "over", ">=": "at least", "==": "exactly", "!=": "not",
}  # fmt: skip
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def reasons(query: Query, choice: Choice, config: Config, quirks: Sequence[str]) -> str:
    """`choice` is for a single shape."""
    where = f" on a {gpu_name(query.acl.target)}" if query.acl.target else ""
    sentences = [
        f"ACL {query.acl.release} runs this{where} as {in_words(config)}.",
        f"That kernel {_PACKING[len(config.packed_operands)]}." * config.in_acl,
    ]
    # A later answer to the same question means that ACL has discarded the earlier one.
    answers = {_subject(answer): answer for answer in choice.answers if answer.pick}
    for subject, answer in answers.items():
        whose = "Its rules" if is_builtin(answer.rules, query.acl.release) else "Your trees"
        tests = list(_conditions(answer))
        why = f"because {listed(tests)}" if tests else "for every shape of this type"
        if answer.pick and (table := answer.pick.table):
            nearest = "×".join(map(str, table.shapes[answer.pick.row][:3]))
            sentences.append(f"{whose} look {subject} up in a table of tuned shapes {why}.")
            sentences.append(f"The nearest shape there is {nearest}.")
        else:
            sentences.append(f"{whose} pick {subject} {why}.")
        if answer.rejected:
            sentences.append("They would prefer to read B as an image, which is not possible here.")
    return " ".join(filter(None, [*sentences, *quirks]))


def _subject(answer: Answer) -> str:
    stored = answer.pick.stored if answer.pick else {}
    if "config" in stored:
        return "this config"
    return "the kernel" if "kernel_type" in stored else "the blocks"


def _conditions(answer: Answer) -> Iterator[str]:
    """A phrase for each feature that was tested, with only its tightest bounds."""
    features, bounds = answer.rules.features, defaultdict(dict)  # type: ignore[var-annotated]
    for branch, held in answer.tests:
        op = branch.op if held else _OPPOSITES[branch.op]
        value = answer.inputs.compute(branch.feature, features)
        kept = bounds[branch.feature].get(op[0])
        if kept is None or abs(branch.threshold - value) <= abs(kept[1] - value):
            bounds[branch.feature][op[0]] = op, branch.threshold
    for feature, ends in bounds.items():
        value, formula = answer.inputs.compute(feature, features), features.get(feature, feature)
        if feature in _FACTS:
            yield _FACTS[feature][bool(value)]
        elif isinstance(formula, tuple) and formula[0] == "mod":
            yield f"{_named(formula[1])} is {'not ' * bool(value)}a multiple of {formula[2]}"
        else:
            shown = f"{value:,.0f}" if value == int(value) else number(value)
            yield f"{_named(formula)} is {_limits(ends)}" + f" (it is {shown})" * ("=" not in ends)


def _limits(ends: Mapping[str, tuple[str, float]]) -> str:
    """`ends` has a test by its first sign. A value that the bounds rule out is not named too."""
    words = {side: f"{_HOLDS[op]} {threshold:,.6g}" for side, (op, threshold) in ends.items()}
    if "=" in ends:
        return words["="]
    bounds = " but ".join(words[side] for side in "><" if side in ends)
    if "!" not in ends:
        return bounds
    within = all(
        _TESTS[ends[side][0]](ends["!"][1], ends[side][1]) for side in "><" if side in ends
    )
    return " and ".join(filter(None, [bounds, words["!"] * within]))


def _named(formula: Formula, nested: bool = False) -> str:
    if not isinstance(formula, tuple):
        return _SIZES.get(str(formula), str(formula))
    name, left, right = formula
    if name not in _SYMBOLS:
        return f"{name}({_named(left)}, {_named(right)})"
    text = f"{_named(left)} {_SYMBOLS[name]} {_named(right, nested=True)}"
    return f"({text})" if nested else text
