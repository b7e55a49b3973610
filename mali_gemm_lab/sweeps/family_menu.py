"""The values that a view offers for each parameter of a family."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.core.config import LOCAL_SIZES, Config
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.families.support.descriptions import BLOCK_SIZES

Values = dict[str, list[Any]]

_OWN_BLOCKS = [1, 2, 4, 8, 16]


class FamilyMenu:
    """They come from the `recorded` rows, or else from the `given` configs or the search space."""

    def __init__(self, family: str, given: Sequence[Config], recorded: pd.DataFrame | None) -> None:
        given = [config for config in given if config.family == family]
        self._configs = given or _search_space(families.family_named(family))
        self._is_recorded = recorded is not None
        if recorded is not None:
            rows = recorded[recorded["family"] == family]
            swept = rows[~rows["acl_choice"]]
            given, self._configs = (
                [],
                families.as_configs((swept if len(swept) else rows)["config"].unique()),
            )
        self.given, self.offered = _values_among(given), _values_among(self._configs)
        if recorded is None:
            self.offered["lws"] = list(dict.fromkeys([*LOCAL_SIZES, *self.offered["lws"]]))
        self._nearest: dict[Config | None, Config] = {}

    def best_axes(self) -> list[str]:
        """The parameters as axes, best first: N0 and M0, sizes with many values, `lws` last."""

        def rank(name: str) -> tuple[bool, bool, bool, bool, int]:
            values = self.offered[name]
            return len(values) < 2, name == "lws", name != "n0", name != "m0", -len(values)

        return sorted(self.offered, key=rank)

    def nearest(self, choice: Config | None) -> Config:
        """`choice` itself if it can be had, and otherwise the config that shares most with it."""
        if choice and choice.family == self._configs[0].family and not self._is_recorded:
            return choice
        if choice not in self._nearest:
            wanted = choice.parameters().items() if choice else set()
            items = {config: config.parameters().items() for config in self._configs}
            # A family's defaults need not make a config that runs, and its commonest values do.
            counts = Counter(item for own in items.values() for item in own)
            self._nearest[choice] = max(
                items, key=lambda c: (len(items[c] & wanted), sum(counts[i] for i in items[c]))
            )
        return self._nearest[choice]


def _values_among(configs: Sequence[Config]) -> Values:
    rows = [config.parameters() for config in configs]
    return {
        name: sorted({row.get(name) for row in rows}, key=lambda value: (value is not None, value))
        for name in dict.fromkeys(name for row in rows for name in row)
    }


@cache
def _search_space(family: type[Config]) -> list[Config]:
    """A user's kernel declares none, so it gets the block sizes that its source names."""
    if issubclass(family, CustomConfig):
        named = [name for name in BLOCK_SIZES if re.search(rf"\b{name.upper()}\b", family.source)]
        return families.space(family, **dict.fromkeys(named, _OWN_BLOCKS))
    return families.space(family)
