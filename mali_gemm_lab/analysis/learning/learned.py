"""A heuristic that was learned from a sweep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mali_gemm_lab.analysis.learning.validation import Validation
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURES
from mali_gemm_lab.heuristics.trees.nodes import Node, Rules, leaves
from mali_gemm_lab.heuristics.trees.whole_configs import config_of

Trees = Mapping[str, Mapping[str, Node]]  # by operator, then type
_DECISIONS = {"gemm": "config", "matmul": "matmul_whole"}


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
