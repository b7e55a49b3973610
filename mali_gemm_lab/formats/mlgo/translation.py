"""Read the lab's trees as layers of an MLGO tree: learned ones, a file's, and ACL's built-in."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.formats.mlgo.pruning import Layer
from mali_gemm_lab.formats.mlgo.reader import ROUNDED_SIZES, TOLERANCE
from mali_gemm_lab.heuristics.acl.device_facts import assumed_facts
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURES, MLGO_SIZES
from mali_gemm_lab.heuristics.mlgo.kinds import LeafValue
from mali_gemm_lab.heuristics.trees.nodes import Branch, Fields, Leaf, Node, Rules, Table, leaves

MMUL_ABOVE_M = 64
_NOT_IN_MLGO = {"mixed_precision", "dot8"}


@dataclass(frozen=True)
class Slot:
    """One tree of a file. `target` is as `release` knows it."""

    kind: str
    target: str
    dtype: str
    release: str

    @property
    def quantized(self) -> bool:
        return self.dtype == "qasymm8"

    @property
    def has_mmul(self) -> bool:
        return not self.quantized and self.target in kinds.mmul_targets(self.release)

    @property
    def feeds_native(self) -> bool:
        """Whether the float native kernel reads this tree too, and fails on what it refuses."""
        return self.kind == kinds.ONLY_RHS and not self.quantized and self.release != "21.02"

    @property
    def reaches_changing(self) -> bool:
        """Whether ACL's own answer here differs for a right operand that is not constant."""
        return self.kind == kinds.TYPE or self.feeds_native

    @property
    def decision(self) -> str:
        """The built-in decision that this tree replaces."""
        return kinds.KERNELS.get(self.kind) or ("gemmlowp" if self.quantized else "kernel_type")

    @property
    def family(self) -> str:
        return "lowp_" * self.quantized + self.decision

    @property
    def hand_back(self) -> LeafValue:
        """A leaf that ACL drops for its built-in choice: no leaf can say "no answer"."""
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
        if kinds.zero_blocks(kept) or kinds.refusals(self.family, kept, self.release):
            return None
        return value


def kernel_of(config: Config, dtype: str, release: str) -> str | None:
    """The kernel type by which a file can make ACL run `config`, its local size aside."""
    quantized = dtype.startswith("qasymm8")
    kernel = config.family.removeprefix("lowp_")
    if kernel not in kinds.WORDS.values() or kernel == kinds.discarded_kernel(quantized):
        return None
    fields = {name: int(getattr(config, name) or 0) for name in config.declared()}
    if dtype not in config.dtypes or config.stated().keys() & _NOT_IN_MLGO:
        return None
    return None if kinds.refusals(config.family, fields, release) else kernel


def learned_layer(slot: Slot, rules: Rules, tree: str, dtype: str) -> Layer:
    """A tree of whole configs, as far as it concerns `slot`."""
    values: dict[Config, LeafValue | None] = {}

    def value(config: Config) -> LeafValue | None:
        kernel = kernel_of(config, dtype, slot.release)
        if slot.kind == kinds.TYPE:
            return slot.value({"kernel_type": kernel})
        return slot.value(config.parameters()) if kernel == slot.decision else None

    def resolve(node: Node) -> Branch | LeafValue | None:
        if isinstance(node, Branch):
            return required_test(node, rules)
        if not isinstance(node.answer, dict):
            return None
        if (config := node.answer["config"]) not in values:
            values[config] = value(config)
        return values[config]

    return Layer(rules.trees[tree], resolve)


def loaded_layer(slot: Slot, rules: Rules, tree: str) -> Layer:
    """A file's tree. A leaf that ACL would not take hands the choice back to it."""

    def resolve(node: Node) -> Branch | LeafValue | None:
        if isinstance(node, Branch):
            return required_test(node, rules)
        if node.answer is None or isinstance(node.answer, Table):
            return slot.hand_back
        if slot.feeds_native and not kinds.refusals("native", node.answer, slot.release):
            return kinds.value_of(slot.kind, node.answer)
        return slot.value(node.answer) or slot.hand_back

    return Layer(rules.trees[tree], resolve)


def builtin_layer(slot: Slot, rules: Rules, tree: str) -> Layer:
    """ACL's rules for a constant right operand. What a file cannot say is handed back to ACL."""
    known = {"rhs_constant": 1}
    if assumed_facts(slot.target, slot.release)["dot8"]:
        known["dot8"] = 1  # on older targets it depends on the driver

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

    return Layer(rules.trees[tree], resolve)


def sparing_mmul(slot: Slot, layer: Layer) -> Layer:
    """`layer`, less the reshaped-only-rhs answers on which ACL fails where it would use MMUL."""
    large, small = Leaf("large", None), Leaf("small", None)

    def resolve(node: Node) -> Branch | LeafValue | None:
        if node is large or node is small:
            return slot.hand_back if node is large else "reshaped-only-rhs"
        found = layer.resolve(node)
        if found == "reshaped-only-rhs":
            return Branch("m", ">", MMUL_ABOVE_M, large, small)
        return found

    return Layer(layer.root, resolve)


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
