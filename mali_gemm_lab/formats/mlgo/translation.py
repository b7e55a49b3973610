"""Translate learned trees, a file's trees and ACL's rules into what an MLGO tree can hold."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.families import acl_family
from mali_gemm_lab.formats.mlgo.pruning import Overlay
from mali_gemm_lab.formats.mlgo.reader import ROUNDED_SIZES, TOLERANCE
from mali_gemm_lab.heuristics.acl import kernel_types
from mali_gemm_lab.heuristics.acl.device_facts import assumed_facts
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURES, MLGO_SIZES
from mali_gemm_lab.heuristics.mlgo.kinds import LeafValue
from mali_gemm_lab.heuristics.trees.nodes import Branch, Fields, Leaf, Node, Rules, Table, leaves
from mali_gemm_lab.heuristics.trees.whole_configs import config_of

ONLY_RHS_WORD = "reshaped-only-rhs"


@dataclass(frozen=True)
class Slot:
    """The place of one tree in a file: what it decides, for which GPU and which type."""

    kind: str
    acl: TargetRelease
    dtype: str

    @property
    def quantized(self) -> bool:
        return self.dtype == "qasymm8"

    @property
    def mmul_above_m(self) -> int | None:
        return self.acl.mmul_above_m(self.dtype)

    @property
    def feeds_native(self) -> bool:
        """Whether the float native kernel reads this tree too, and fails on what it refuses."""
        return (
            self.kind == kinds.ONLY_RHS and not self.quantized and self.acl.traits.has_float_native
        )

    @property
    def reaches_changing(self) -> bool:
        """Whether ACL's own answer here differs for a right operand that is not constant."""
        return self.kind == kinds.TYPE or self.feeds_native

    @property
    def decision(self) -> str:
        """The built-in decision that this tree replaces."""
        return kinds.KERNELS.get(self.kind) or ("gemmlowp" if self.quantized else "kernel_type")

    @property
    def hand_back(self) -> LeafValue:
        """A leaf that ACL drops in favour of its own choice. No leaf can say "no answer"."""
        if self.kind == kinds.TYPE:
            return kinds.discarded_kernel(self.quantized)
        # The native kernel takes 1 x 1 x 1, as it does with no file. No kernel takes k0=5.
        k0 = 1 if self.kind == kinds.ONLY_RHS and not self.quantized else 5
        return kinds.value_of(self.kind, {"m0": 1, "n0": 1, "k0": k0, "v0": 1, "h0": 1})

    def value(self, fields: Fields) -> LeafValue | None:
        """The leaf that gives `fields`, if ACL would take it."""
        if self.kind == kinds.TYPE:
            kernel = fields["kernel_type"]
            usable = kernel in kinds.WORDS.values() and kernel != self.hand_back
            return kinds.value_of(self.kind, fields) if usable else None
        names = kinds.SIZES[self.kind] + kinds.FLAGS[self.kind]
        if any(isinstance(fields.get(name), str) for name in names):
            return None  # a size that follows the shape
        value = kinds.value_of(self.kind, fields)
        kept = kinds.fields_of(self.kind, value)
        family = acl_family(self.decision, self.dtype)
        if kinds.zero_blocks(kept) or kinds.refusals(family, kept, self.acl.release):
            return None
        return value


def kernel_of(config: Config, dtype: str, release: str) -> str | None:
    """The kernel type by which a file can make ACL run `config`, its local size aside."""
    if not kinds.can_name(config) or dtype not in config.dtypes:
        return None
    fields = {name: int(getattr(config, name) or 0) for name in config.declared()}
    return None if kinds.refusals(type(config), fields, release) else config.acl_kernel_type


def learned_overlay(slot: Slot, rules: Rules, tree: str, dtype: str) -> Overlay:
    """A tree of whole configs, as far as it concerns `slot`."""
    values: dict[Config, LeafValue | None] = {}

    def value(config: Config) -> LeafValue | None:
        kernel = kernel_of(config, dtype, slot.acl.release)
        if slot.kind == kinds.TYPE:
            return slot.value({"kernel_type": kernel})
        return slot.value(config.parameters()) if kernel == slot.decision else None

    def resolve(node: Node) -> Branch | LeafValue | None:
        if isinstance(node, Branch):
            return required_test(node, rules)
        if (config := config_of(node)) is None:
            return None
        if config not in values:
            values[config] = value(config)
        return values[config]

    return Overlay(rules.trees[tree], resolve)


def loaded_overlay(slot: Slot, rules: Rules, tree: str) -> Overlay:
    """A file's tree. A leaf that ACL would not take hands the choice back to it."""

    def resolve(node: Node) -> Branch | LeafValue | None:
        if isinstance(node, Branch):
            return required_test(node, rules)
        if node.answer is None or isinstance(node.answer, Table):
            return slot.hand_back
        if slot.feeds_native and not kinds.refusals(
            kernel_types.float_native(), node.answer, slot.acl.release
        ):
            return kinds.value_of(slot.kind, node.answer)
        return slot.value(node.answer) or slot.hand_back

    return Overlay(rules.trees[tree], resolve)


def builtin_overlay(slot: Slot, rules: Rules, tree: str) -> Overlay:
    """ACL's rules for a constant right operand. ACL keeps what a file cannot express."""
    known = {"rhs_constant": 1}
    facts = assumed_facts(slot.acl.target, slot.acl.release)
    if facts["dot8"]:
        known["dot8"] = 1  # on older targets it depends on the driver
    if facts.get("mmul") == 0:
        known["mmul"] = 0

    def resolve(node: Node) -> Branch | LeafValue | None:
        while isinstance(node, Branch):
            if node.feature in known:
                node = node.yes if node.holds(known[node.feature]) else node.no
            elif _dead(node.yes) or _dead(node.no):
                node = node.no if _dead(node.yes) else node.yes
            else:
                return file_test(node, rules)
        fields = node.answer
        if fields is None or isinstance(fields, Table):
            return None
        if slot.feeds_native and fields["rhs_image"]:
            return None
        if fields.get("h0") == 0:
            fields = {**fields, "h0": kinds.LARGEST_INT}  # 21.02 reads a file's 0 as 1
        return slot.value(fields)

    return Overlay(rules.trees[tree], resolve)


def sparing_mmul(slot: Slot, overlay: Overlay) -> Overlay:
    """`overlay`, less the reshaped-only-rhs answers on which ACL fails where it would use MMUL."""
    large, small = Leaf("large", None), Leaf("small", None)

    def resolve(node: Node) -> Branch | LeafValue | None:
        if node is large or node is small:
            return slot.hand_back if node is large else ONLY_RHS_WORD
        found = overlay.resolve(node)
        if found == ONLY_RHS_WORD:
            return Branch("m", ">", slot.mmul_above_m or 0, large, small)
        return found

    return Overlay(overlay.root, resolve)


def _dead(node: Node) -> bool:
    return all(leaf.unreachable for leaf in leaves(node))


def required_test(node: Branch, rules: Rules) -> Branch:
    test = file_test(node, rules)
    if test is None:
        raise ValueError(
            f"an MLGO file cannot test {node.feature} {node.op} {node.threshold:g}: "
            "write trees from lab.learn or read_mlgo"
        )
    return test


def file_test(node: Branch, rules: Rules) -> Branch | None:
    """The same test with a float32 threshold, or None if a file cannot make it."""
    feature = ROUNDED_SIZES.get(node.feature, node.feature)
    if feature not in MLGO_SIZES and rules.features.get(feature) != MLGO_FEATURES.get(feature, ()):
        return None
    if node.op in ("==", "!="):
        yes, no = (node.yes, node.no) if node.op == "==" else (node.no, node.yes)
        same = node.tolerance == TOLERANCE or (feature in MLGO_SIZES and node.threshold % 1 == 0)
        return Branch(feature, "==", node.threshold, yes, no, TOLERANCE) if same else None
    # Features are float32, so rounding the threshold the right way changes no outcome.
    largest = float(np.finfo(np.float32).max)
    exact = max(-largest, min(node.threshold, largest))
    single = np.float32(exact)
    if node.op in ("<=", ">") and float(single) > exact:
        single = np.nextafter(single, np.float32(-np.inf))
    elif node.op in ("<", ">=") and float(single) < exact:
        single = np.nextafter(single, np.float32(np.inf))
    return replace(node, feature=feature, threshold=float(single))
