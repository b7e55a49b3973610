"""ACL's decisions one at a time, without the chaining of its operators."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules
from mali_gemm_lab.heuristics.acl.device_facts import RANGES, assumed_facts, whole_number
from mali_gemm_lab.heuristics.acl.lowering.question import ask_lowering
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASES, normalise_release
from mali_gemm_lab.heuristics.acl.targets import architecture, parse_device_name, resolve_target
from mali_gemm_lab.heuristics.trees.evaluator import evaluate
from mali_gemm_lab.heuristics.trees.inputs import Inputs, Numbers, minimum

# A group of shapes and their answer, which is None where ACL has none.
Group = tuple[Inputs, dict[str, Any] | None]

_OFFERED = {
    release: ("targets", *traits.decisions, *(["mmul_window"] if traits.mmul_above_m else []))
    for release, traits in RELEASES.items()
}
_DTYPES = ("f32", "f16", "qasymm8", "qasymm8_signed", "qsymm8", "qsymm8_per_channel")
_DTYPE_ALIASES = {"u8": "qasymm8", "s8": "qasymm8_signed"}
_NUMBERS = frozenset(RANGES) - {"batch", "rhs_values_constant"}
# The defaults of a Problem, and the size of ACL's MMUL tile.
_DEFAULTS = {
    **{"b": 1, "rhs_constant": 1, "adj_lhs": 0, "adj_rhs": 0, "activation": 0},
    **{"mixed_precision": 0, "mmul_m0": 4, "mmul_n0": 4},
}
# 21.02 holds `reshaped` trees for the G52 that no real target reaches.
_UNDISPATCHED = "g52_undispatched"


def ask(
    decision: str,
    *,
    release: str | float | None = None,
    target: str | None = None,
    dtype: str | None = None,
    device_name: str | None = None,
    **inputs: Any,
) -> dict[str, Any]:
    """Ask for one of ACL's decisions alone, without the steps that its operators add.

    Args:
        decision: Its name, such as "kernel_type". The manual lists each one's inputs and outputs.
        release: The release of ACL. Left out, it is the default one if that has the decision.
        target: A target or a Mali's device name.
        dtype: The element type.
        device_name: The input of the decision "targets", which reads it letter for letter.
        **inputs: The sizes `m`, `n`, `k` and `b`, flags, and facts about the device. Any that the
            rules do not consult may be left out.

    Returns:
        The answer's fields, each an integer, a string or None.

    Raises:
        Unsupported: ACL has no answer.
    """
    if decision == "lowering":
        return ask_lowering(DEFAULT_RELEASE if release is None else release, target, dtype, inputs)
    release = _release_with(decision, release)
    if unknown := inputs.keys() - _NUMBERS:
        known = ", ".join(("release", "target", "dtype", "device_name", *sorted(_NUMBERS)))
        raise ValueError(f"unknown input {', '.join(sorted(unknown))}: ask takes {known}")
    if decision == "targets":
        if not isinstance(device_name, str):
            raise ValueError("the decision 'targets' needs text, as in device_name='Mali-G76'")
        found = parse_device_name(device_name, release)
        return {"target": found, "architecture": architecture(found, release)}
    numbers = {name: whole_number(name, value) for name, value in inputs.items()}
    [(_, fields)] = answer_groups(decision, release, target, dtype, numbers)
    if fields is None:
        mixed = " with mixed precision" if numbers.get("mixed_precision") else ""
        raise Unsupported(f"ACL {release} has no {decision} rule for {dtype}{mixed} on {target}")
    return fields


def answer_groups(
    decision: str, release: str, target: str | None, dtype: str | None, given: Mapping[str, Numbers]
) -> Iterator[Group]:
    """`ask` for checked inputs, any of which may be a 1-D array."""
    if decision == "mmul_window":
        return _mmul_window(Inputs({**_DEFAULTS, **given}))
    if target is None or dtype is None:
        raise ValueError(f"the decision {decision!r} needs both, as in target='g76', dtype='f32'")
    undispatched = target == _UNDISPATCHED
    target = _UNDISPATCHED if undispatched else resolve_target(target, release)
    facts = assumed_facts("g52" if undispatched else target, release)
    inputs = Inputs({**_DEFAULTS, **facts, **given})
    groups = _from_trees(decision, release, target, _dtype(dtype), inputs)
    if decision == "gemmlowp":
        return _with_lowp_blocks(groups, release, target)
    if decision == "v1_kernel":
        return ((part, fields and fields | _v1_launch(part, fields)) for part, fields in groups)
    return groups


def _release_with(decision: str, release: str | float | None) -> str:
    having = [name for name, decisions in _OFFERED.items() if decision in decisions]
    if not having:
        known = ", ".join(
            dict.fromkeys(chain(_OFFERED[DEFAULT_RELEASE], *_OFFERED.values(), ["lowering"]))
        )
        raise ValueError(f"unknown decision {decision!r}: use one of {known}")
    usual = DEFAULT_RELEASE if DEFAULT_RELEASE in having else having[-1]
    chosen = usual if release is None else normalise_release(release)
    if chosen not in having:
        raise Unsupported(f"ACL {chosen} has no decision {decision!r}: use release='{usual}'")
    return chosen


def _dtype(text: str) -> str:
    name = str(text).strip().lower()
    name = _DTYPE_ALIASES.get(name, name)
    if name not in _DTYPES:
        raise ValueError(f"unknown dtype {text!r}: use one of {', '.join(_DTYPES)}")
    return name


def _from_trees(
    decision: str, release: str, target: str, dtype: str, inputs: Inputs
) -> Iterator[Group]:
    rules = acl_rules(release)[decision]
    tree = rules.tree_for(target, dtype)
    if tree is None:
        yield inputs, None
    else:
        yield from ((answer.inputs, answer.fields) for answer in evaluate(rules, tree, inputs))


def _with_lowp_blocks(groups: Iterator[Group], release: str, target: str) -> Iterator[Group]:
    for inputs, kind in groups:
        if kind is None:
            yield inputs, None
            continue
        for part, blocks in _from_trees(kind["kernel_type"], release, target, "qasymm8", inputs):
            yield part, blocks and kind | blocks


def _v1_launch(inputs: Inputs, blocks: Mapping[str, Numbers]) -> dict[str, Numbers]:
    m, n, m0, n0 = inputs["m"], inputs["n"], blocks["m0"], blocks["n0"]
    return {
        "partial_m0": m % m0,
        "partial_n0": n % n0,
        "gws_x": ceil_div(n, n0),
        "gws_y": ceil_div(m, m0),
        "gws_z": inputs["b"],
    }


def _mmul_window(inputs: Inputs) -> Iterator[Group]:
    m, n, n0 = inputs["m"], inputs["n"], inputs["n0"]
    tile_m, tile_n = inputs["mmul_m0"], inputs["mmul_n0"]
    # Three columns are one vector; otherwise the block is halved until it fits.
    n0 = n0 + (3 - n0) * ((n == 3) & (n0 >= 3))
    while np.any(too_wide := n0 > n):
        n0 = n0 // (1 + too_wide)
    window = {
        "n0_used": n0,
        "gws_x": ceil_div(ceil_div(n, n0), tile_n) * tile_n * tile_m,
        "gws_y": ceil_div(ceil_div(m, minimum(inputs["m0"], m)), tile_m),
        "gws_z": inputs["b"],
    }
    yield inputs, window
