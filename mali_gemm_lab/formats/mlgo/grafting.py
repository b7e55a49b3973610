"""Which trees a file needs, each being a heuristic's own with ACL's grafted where it has no say."""

from __future__ import annotations

from collections.abc import Iterator

from mali_gemm_lab.formats.mlgo.pruning import Layer, Tree, stacked
from mali_gemm_lab.formats.mlgo.reader import DTYPES
from mali_gemm_lab.formats.mlgo.translation import (
    Slot,
    builtin_layer,
    learned_layer,
    loaded_layer,
    sparing_mmul,
)
from mali_gemm_lab.heuristics import Heuristic, resolve_target
from mali_gemm_lab.heuristics.acl.builtin_rules import DECISIONS, acl_rules, is_builtin
from mali_gemm_lab.heuristics.acl.targets import architecture
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.trees.nodes import Rules, leaves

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
                slot = Slot(kind, resolve_target(name, release), dtype, release)
                if tree := _tree(heuristic, slot, (name, *names)):
                    file[name, slot] = tree
    return file


def learned_trees(
    heuristic: Heuristic, names: tuple[str, ...], dtype: str
) -> Iterator[tuple[Rules, str]]:
    """The tree of whole configs for `dtype`, if there is one."""
    rules = heuristic.rules.get("gemm_whole") or heuristic.rules.get("config")
    if rules is not None and (tree := _first_tree(rules, names, dtype)):
        yield rules, tree


def _check_source(heuristic: Heuristic, names: tuple[str, ...]) -> None:
    for decision, rules in heuristic.rules.items():
        replaces = any(decision in known for known in DECISIONS.values())
        if replaces and not any(is_builtin(rules, release) for release in DECISIONS):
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
    guarded = slot.kind == kinds.TYPE and slot.has_mmul
    layers = list(_own_layers(heuristic, slot, names))
    if layers and slot.kind not in heuristic.rules:
        answers = {layer.resolve(leaf) for layer in layers for leaf in leaves(layer.root)}
        # With MMUL, the built-in type is reshaped-only-rhs wherever a file may say so.
        if not answers - {None, "reshaped-only-rhs" if guarded else None}:
            return None
    elif not layers and (guarded or slot.decision not in heuristic.rules):
        return None
    # A graft holds for a constant right operand, and would move a changing one off ACL's choice.
    if not (layers and slot.dtype in heuristic.changing_dtypes and slot.reaches_changing):
        layers += _builtin_layers(slot)
    tree = stacked([sparing_mmul(slot, x) for x in layers] if guarded else layers, slot.hand_back)
    return None if tree.nodes[tree.root] == slot.hand_back else tree


def _own_layers(heuristic: Heuristic, slot: Slot, names: tuple[str, ...]) -> Iterator[Layer]:
    if loaded := heuristic.rules.get(slot.kind):
        if tree := _first_tree(loaded, _loaded_name(heuristic, names), slot.dtype):
            yield loaded_layer(slot, loaded, tree)
        return
    signed = ("qasymm8_signed",) if slot.quantized and slot.kind != kinds.TYPE else ()
    for dtype in (slot.dtype, *signed):
        for rules, tree in learned_trees(heuristic, names, dtype):
            yield learned_layer(slot, rules, tree, dtype)


def _loaded_name(heuristic: Heuristic, names: tuple[str, ...]) -> tuple[str, ...]:
    """The first of `names` that a file has trees for: two targets' trees are never mixed."""
    present = {target for rules in heuristic.rules.values() for target, _ in rules.dispatch}
    return tuple(name for name in names if name in present)[:1]


def _builtin_layers(slot: Slot) -> Iterator[Layer]:
    builtin = acl_rules(slot.release)
    if slot.feeds_native and architecture(slot.target, slot.release) == "midgard":
        return  # Midgard's rules never choose this kernel, and its native one reads this tree.
    rules = builtin[slot.decision]
    if tree := rules.tree_for(slot.target, slot.dtype):
        yield builtin_layer(slot, rules, tree)


def _first_tree(rules: Rules, names: tuple[str, ...], dtype: str) -> str | None:
    return next(filter(None, (rules.tree_for(name, dtype) for name in names)), None)
