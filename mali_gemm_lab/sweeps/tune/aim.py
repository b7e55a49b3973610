"""Which files for ACL a search is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families import Family, with_traits


@dataclass(frozen=True)
class Aim:
    mlgo: bool = False
    tuner: bool = False
    files_only: bool = False  # by default, search nothing that the files cannot choose

    def default_families(self, problems: Sequence[Problem]) -> list[Family] | None:
        """None stands for all."""
        if not (self.mlgo and self.files_only):
            return None
        named = [f for f in with_traits(in_mlgo=True) if any(map(f.suits, problems))]
        suffice = all(any(family.suits(problem) for family in named) for problem in problems)
        return named if suffice else None

    @property
    def wants_local_sizes(self) -> bool:
        """An MLGO file cannot name a local size, so by itself it has no use for them."""
        return self.tuner or not self.mlgo
