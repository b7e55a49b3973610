"""A learned heuristic, and the small JSON file that holds one."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mali_gemm_lab import families
from mali_gemm_lab.analysis.learning.regions import leaf_of
from mali_gemm_lab.analysis.learning.validation import Score, Validation
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURE_NAMES, MLGO_FEATURES
from mali_gemm_lab.heuristics.trees.nodes import Branch, Leaf, Node, Rules, leaves
from mali_gemm_lab.heuristics.trees.whole_configs import config_of

Trees = Mapping[str, Mapping[str, Node]]  # by operator, then type
_DECISIONS = {"gemm": "config", "matmul": "matmul_whole"}
_FORMAT = 1
_FACTS = ("target", "release", "device", "driver")


@dataclass(frozen=True, eq=False, repr=False)
class Learned(Heuristic):
    """Trees learned from a sweep. Printing them shows `validation`."""

    validation: Validation = field(default_factory=Validation)
    general: Trees = field(default_factory=dict)  # without the regions around measured shapes

    @classmethod
    def of(cls, trees: Trees, general: Trees, validation: Validation, **facts: Any) -> Learned:
        by_operator: Trees = {"gemm": {}, **trees}
        rules = {
            _DECISIONS[op]: Rules(
                _DECISIONS[op],
                by_type,
                {(None, dtype): dtype for dtype in by_type},
                MLGO_FEATURES,
                "learned",
                through_mlgo=facts["target"] is not None,
            )
            for op, by_type in by_operator.items()
        }
        name = f"trees learned on {facts['device']}"
        return cls(name, rules, **facts, validation=validation, general=general)

    def __repr__(self) -> str:
        use = f"for an MLGO file for {self.target}" if self.target else "for the lab's own use"
        driver = f" ({self.driver})" if self.driver else ""
        lines = [f"Trees learned on {self.device}{driver}, {use}"]
        for op, by_type in self.general.items():
            for dtype, tree in by_type.items():
                whole = self.rules[_DECISIONS[op]].trees[dtype]
                usual, every = (
                    len({config_of(leaf) for leaf in leaves(root)} - {None})
                    for root in (tree, whole)
                )
                chosen = (
                    f"configs in the tree: {every}, of which {usual} also serve unmeasured shapes"
                )
                lines.append(f"  {dtype} {op}: " + (chosen if every else "ACL's choices are kept"))
        return "\n".join([*lines, str(self.validation)])


def save(heuristic: Learned, path: str | Path, *, regions: bool = True) -> None:
    """Without `regions`, measured shapes are answered like any others."""

    def encoded(trees: Trees) -> dict[str, Any]:
        return {op: {dtype: _encode(t) for dtype, t in own.items()} for op, own in trees.items()}

    document = {"format": _FORMAT, **{name: getattr(heuristic, name) for name in _FACTS}}
    document |= {"validation": asdict(heuristic.validation), "general": encoded(heuristic.general)}
    if regions:
        whole = {op: heuristic.rules[_DECISIONS[op]].trees for op in heuristic.general}
        document["trees"] = encoded(whole)
    Path(path).write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="utf-8")


def load(path: str | Path) -> Learned:
    def decoded(trees: dict[str, Any]) -> Trees:
        return {op: {dtype: _decode(t) for dtype, t in own.items()} for op, own in trees.items()}

    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] != _FORMAT:
            raise ValueError(f"its format is {document['format']!r}, not {_FORMAT}")
        general = decoded(document["general"])
        trees = decoded(document["trees"]) if "trees" in document else general
        scores = {name: s and Score(**s) for name, s in document["validation"].items()}
        facts = {name: document[name] for name in _FACTS}
        return Learned.of(trees, general, Validation(**scores), **facts)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"cannot load trees from {path}: {error}; learn them again") from None


def _encode(node: Node) -> list[Any]:
    if isinstance(node, Leaf):
        config = config_of(node)
        return [node.name, None if config is None else str(config)]
    return [node.feature, node.threshold, _encode(node.yes), _encode(node.no)]


def _decode(cells: list[Any]) -> Node:
    if len(cells) == 2:
        return leaf_of(None if cells[1] is None else families.config(cells[1]), cells[0])
    feature, threshold, yes, no = cells
    if feature not in MLGO_FEATURE_NAMES:
        raise ValueError(f"{feature!r} is not a feature")
    return Branch(feature, "<=", float(threshold), _decode(yes), _decode(no))
