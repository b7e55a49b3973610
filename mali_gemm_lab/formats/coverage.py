"""Which of a model's layers give a product, and what share of its multiply-adds those do."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from mali_gemm_lab.core.layers import Layer, OtherLayer, plain_product
from mali_gemm_lab.core.problem import MacShare, Problem
from mali_gemm_lab.core.wording import percent
from mali_gemm_lab.heuristics.acl.lowering.lower import Lowered

_GROUPS_NAMED, _LAYERS_NAMED, _NAME_LENGTH, _REASON_LENGTH = 4, 2, 32, 160


class Outcome(NamedTuple):
    layer: Layer
    problem: Problem | None
    why_not: str

    @classmethod
    def plain(cls, layer: Layer) -> "Outcome":
        why_not = layer.reason if isinstance(layer, OtherLayer) else "depthwise convolution"
        return cls(layer, plain_product(layer), why_not)

    @classmethod
    def of(cls, lowered: Lowered) -> "Outcome":
        reasons = {"other": lowered.reason, "refused": f"ACL refuses it, as {lowered.reason}"}
        why_not = reasons.get(lowered.method, f"{lowered.method} convolution")
        return cls(lowered.layer, lowered.problem, why_not)


@dataclass(frozen=True)
class Coverage:
    """Multiply-adds are those of the plain algorithm, whichever method runs a layer."""

    model: str
    outcomes: Sequence[Outcome]

    @cached_property
    def _total(self) -> int:
        return max(sum(outcome.layer.multiply_adds or 0 for outcome in self.outcomes), 1)

    @property
    def _unknown(self) -> int:
        return sum(outcome.layer.multiply_adds is None for outcome in self.outcomes)

    @property
    def complete(self) -> bool:
        return all(outcome.problem for outcome in self.outcomes)

    @property
    def _whole(self) -> str:
        return f"the layers of {self.model} with known sizes" if self._unknown else self.model

    def share_in(self, layers: Container[Layer]) -> str:
        """In words, the share that these layers do, with their repeats."""
        work = sum(one.multiply_adds or 0 for one, *_ in self.outcomes if one in layers)
        return f"{percent(work / self._total)} of the multiply-adds of {self._whole}"

    def problems(self) -> list[Problem]:
        """The products, each with its layer's share."""
        whole, total = self._whole, self._total
        return [
            replace(problem, mac_share=MacShare((layer.multiply_adds or 0) / total, whole))
            for layer, problem, _ in self.outcomes
            if problem
        ]

    def share_of(self, layer: Layer, count: int) -> str:
        """In words, the work of `count` such layers."""
        layers = f"{count:,} such layers do" if count > 1 else "This layer does"
        if layer.multiply_adds is None:
            return f"{layers} an unknown share of the multiply-adds."
        return (
            f"{layers} {percent(count * layer.multiply_adds / self._total)} of the multiply-adds."
        )

    def __str__(self) -> str:
        """One line, however many layers are left out."""
        covered = sum(layer.multiply_adds or 0 for layer, problem, _ in self.outcomes if problem)
        share = percent(covered / self._total)
        if unknown := self._unknown:
            share = (
                f"an unknown share of its multiply-adds, as the sizes of {unknown:,} of its "
                f"{len(self.outcomes):,} layers are unknown. Of the others, they cover {share}"
            )
        else:
            share += " of its multiply-adds"
        left_out = "" if self.complete else f" Left out: {self.left_out()}."
        return f"the products cover {share}.{left_out}"

    def left_out(self) -> str:
        groups = defaultdict(list)
        first: dict[str, str] = {}
        for layer, problem, why_not in self.outcomes:
            if problem is None:
                # Sizes are lost "after" many nodes, and the first of those stands for all.
                groups[first.setdefault(why_not.partition(" after ")[0], why_not)].append(layer)
        ranked = sorted(groups.items(), key=lambda item: -self._weight(item[1]))
        parts = [self._group(*item) for item in ranked[:_GROUPS_NAMED]]
        if rest := sum(len(layers) for _, layers in ranked[_GROUPS_NAMED:]):
            parts.append(f"and {rest:,} more, which `mali-gemm-lab explain` lists")
        return "; ".join(parts)

    def _weight(self, layers: Sequence[Layer]) -> float:
        """A layer of unknown size counts as an average one."""
        usual = self._total / len(self.outcomes)
        return sum(usual if one.multiply_adds is None else one.multiply_adds for one in layers)

    def _group(self, why_not: str, layers: Sequence[Layer]) -> str:
        names = [_cut(layer.name or str(layer), _NAME_LENGTH) for layer in layers[:_LAYERS_NAMED]]
        if more := len(layers) - len(names):
            names[-1] += f" and {more:,} more"
        sizes = [layer.multiply_adds for layer in layers]
        share = "" if None in sizes else f"{percent(sum(filter(None, sizes)) / self._total)}, "
        return f"{_cut(why_not, _REASON_LENGTH)} ({share}{', '.join(names)})"


def _cut(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length // 2]}...{text[-length // 2 :]}"
