"""Build a file's trees from a heuristic's own, with ACL's rules wherever those give no answer."""

from __future__ import annotations

from collections.abc import Iterator

from mali_gemm_lab.formats.mlgo.pruning import Overlay, Tree, stacked
from mali_gemm_lab.formats.mlgo.reader import DTYPES
from mali_gemm_lab.formats.mlgo.translation import (
    ONLY_RHS_WORD,
    Slot,
    builtin_overlay,
    learned_overlay,
    loaded_overlay,
    sparing_mmul,
)
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules, is_builtin
from mali_gemm_lab.heuristics.acl.releases import RELEASES
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.trees.nodes import Rules, leaves
from mali_gemm_lab.heuristics.trees.whole_configs import whole_config_rules

File = dict[tuple[str, Slot], Tree]  # by the target's name in the file, and what the tree decides
RK3588_MODELS = {"G610", "LODX"}  # what its two drivers call the one GPU
RK3588 = ("g610", "valhall")
_FLOAT_KINDS = (kinds.TYPE, kinds.ONLY_RHS, kinds.RESHAPED)
_QUANTIZED_KINDS = (kinds.TYPE, kinds.ONLY_RHS, kinds.NATIVE)


def trees_for(heuristic: Heuristic, names: tuple[str, ...], release: str) -> File:
    _check_source(heuristic, names)
    file: File = {}
    for name in names:
        for dtype in DTYPES:
            for kind in _QUANTIZED_KINDS if dtype == "qasymm8" else _FLOAT_KINDS:
                slot = Slot(kind, TargetRelease.named(name, release), dtype)
                if tree := _tree(heuristic, slot, (name, *names)):
                    file[name, slot] = tree
    return file


def learned_trees(
    heuristic: Heuristic, names: tuple[str, ...], dtype: str
) -> Iterator[tuple[Rules, str]]:
    """The tree of whole configs for `dtype`, if there is one."""
    rules = whole_config_rules(heuristic.rules, "gemm")
    if rules is not None and (tree := _first_tree(rules, names, dtype)):
        yield rules, tree


def _check_source(heuristic: Heuristic, names: tuple[str, ...]) -> None:
    for decision, rules in heuristic.rules.items():
        replaces = any(decision in traits.decisions for traits in RELEASES.values())
        if replaces and not any(is_builtin(rules, release) for release in RELEASES):
            raise ValueError(
                f"hand-made {decision} rules cannot be written as MLGO: give whole configs, "
                "as lab.learn does"
            )
    loaded = [heuristic.rules[kind] for kind in kinds.KINDS if kind in heuristic.rules]
    present = sorted({str(target) for rules in loaded for target, _ in rules.dispatch})
    if present and not set(present) & set(names):
        raise ValueError(
            f"{heuristic.name} has no trees for {' or '.join(names)}: "
            f"write it for one of {', '.join(present)}"
        )


def _tree(heuristic: Heuristic, slot: Slot, names: tuple[str, ...]) -> Tree | None:
    guarded = slot.kind == kinds.TYPE and slot.mmul_above_m is not None
    overlays = list(_own_overlays(heuristic, slot, names))
    if overlays and slot.kind not in heuristic.rules:
        answers = {overlay.resolve(leaf) for overlay in overlays for leaf in leaves(overlay.root)}
        # With MMUL, the built-in type is reshaped-only-rhs wherever a file may say so.
        redundant = guarded and slot.dtype not in heuristic.changing_dtypes
        if not answers - {None, ONLY_RHS_WORD if redundant else None}:
            return None
    elif not overlays and (guarded or slot.decision not in heuristic.rules):
        return None
    # ACL's rules are copied for a constant right operand, and are wrong for a changing one.
    if not (overlays and slot.dtype in heuristic.changing_dtypes and slot.reaches_changing):
        overlays += _builtin_overlays(slot)
    tree = stacked(
        [sparing_mmul(slot, x) for x in overlays] if guarded else overlays, slot.hand_back
    )
    return None if tree.nodes[tree.root] == slot.hand_back else tree


def _own_overlays(heuristic: Heuristic, slot: Slot, names: tuple[str, ...]) -> Iterator[Overlay]:
    if loaded := heuristic.rules.get(slot.kind):
        if tree := _first_tree(loaded, _loaded_name(heuristic, names), slot.dtype):
            yield loaded_overlay(slot, loaded, tree)
        return
    signed = ("qasymm8_signed",) if slot.quantized and slot.kind != kinds.TYPE else ()
    for dtype in (slot.dtype, *signed):
        for rules, tree in learned_trees(heuristic, names, dtype):
            yield learned_overlay(slot, rules, tree, dtype)


def _loaded_name(heuristic: Heuristic, names: tuple[str, ...]) -> tuple[str, ...]:
    """The first of `names` that a file has trees for: two targets' trees are never mixed."""
    present = {target for rules in heuristic.rules.values() for target, _ in rules.dispatch}
    return tuple(name for name in names if name in present)[:1]


def _builtin_overlays(slot: Slot) -> Iterator[Overlay]:
    builtin = acl_rules(slot.acl.release)
    if slot.feeds_native and slot.acl.architecture == "midgard":
        return  # Midgard's rules never choose this kernel, and its native one reads this tree.
    rules = builtin[slot.decision]
    if tree := rules.tree_for(slot.acl.target, slot.dtype):
        yield builtin_overlay(slot, rules, tree)


def _first_tree(rules: Rules, names: tuple[str, ...], dtype: str) -> str | None:
    return next(filter(None, (rules.tree_for(name, dtype) for name in names)), None)
