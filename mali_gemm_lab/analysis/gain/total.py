"""The sums of one type's layers."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mali_gemm_lab.analysis.contest import NOT_MEASURED
from mali_gemm_lab.analysis.totals import whole_model
from mali_gemm_lab.core.problem import MacShare

_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Total:
    """`table` has the rows of `Gain.table` for one type."""

    table: pd.DataFrame

    @property
    def dtype(self) -> str:
        return self.table["dtype"].iloc[0]

    @cached_property
    def counted(self) -> pd.DataFrame:
        return self.table[self.table["outcome"] != NOT_MEASURED]

    @property
    def layers(self) -> int:
        return whole_model(self.table)

    @property
    def counted_layers(self) -> int:
        return int(self.counted["count"].sum())

    @property
    def best_found(self) -> tuple[int, float]:
        """How many layers have any time, and their best total, with or without ACL's choice."""
        timed = self.table.dropna(subset="best_us")
        return int(timed["count"].sum()), float((timed["best_us"] * timed["count"]).sum())

    def us(self, contender: str) -> float:
        """With the configs of `heuristic` (ACL's choice), `after`, `best_acl` or `best`."""
        return self._sum(self.counted[f"{contender}_us"])

    def speedup(self, contender: str = "after") -> float:
        return self.us("heuristic") / self.us(contender)

    @property
    def interval(self) -> tuple[float, float]:
        """With every layer at the low end of its own bounds, and then at the high end."""
        before_us = self.counted["heuristic_us"]
        low, high = (
            self.us("heuristic") / self._sum(before_us / self.counted[end])
            for end in ("low", "high")
        )
        return min(low, self.speedup()), max(high, self.speedup())

    def share_of_time(self, rows: pd.Series) -> float:
        """Of the time with ACL's choices, the part in the `counted` rows that are marked."""
        return self._sum(self.counted["heuristic_us"] * rows) / self.us("heuristic")

    @property
    def mac_share(self) -> MacShare | None:
        """The part of the model's multiply-adds that is counted, if the rows record it."""
        models = self.table["mac_share_of"].unique()
        if len(models) != 1 or not models[0] or self.table["mac_share"].sum() > 1 + _ROUNDING:
            return None  # plain shapes, or several models in one frame
        return MacShare(self.counted["mac_share"].sum(), models[0])

    def _sum(self, per_call_us: pd.Series) -> float:
        return float((per_call_us * self.counted["count"]).sum()) if len(per_call_us) else math.nan
