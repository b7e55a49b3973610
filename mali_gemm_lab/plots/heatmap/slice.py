"""One problem's configs on two axes, as plain values.

A view redraws this at every move of a slider, which leaves no time for pandas or matplotlib.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem

Rows = Mapping[str, Mapping[str, Any]]  # by the text of each one's config
Place = tuple[Any, Any]


class Entry(NamedTuple):
    config: Config
    is_choice: bool
    row: Mapping[str, Any] | None  # its result, if it has one
    figures: Mapping[str, Any] | None  # the compiler's, if they are known

    @property
    def time_us(self) -> float:
        return self.row["time_us"] if self.row and self.row["status"] == "ok" else inf


@dataclass(frozen=True)
class Slice:
    problem: Problem
    configs: Iterable[Config]
    choice: Config | None
    x: str
    y: str
    rows: Rows
    figures: Rows = field(default_factory=dict)

    @cached_property
    def cells(self) -> dict[Place, list[Entry]]:
        """In each, ACL's choice comes first and then the fastest."""
        cells = defaultdict(list)
        for config in filter(None, dict.fromkeys([self.choice, *self.configs])):
            values, text = config.parameters() | {"family": config.family}, str(config)
            if self.x in values and self.y in values:
                entry = Entry(
                    config, config == self.choice, self.rows.get(text), self.figures.get(text)
                )
                cells[values[self.x], values[self.y]].append(entry)
        return {
            place: sorted(entries, key=lambda entry: (not entry.is_choice, entry.time_us))
            for place, entries in cells.items()
        }

    def axis(self, number: int) -> list[Any]:
        values = {place[number] for place in self.cells}
        return sorted(values, key=lambda value: (value is not None, value))

    def shown(self, place: Place) -> list[Entry]:
        """ACL's choice if it is in this cell, and the fastest of any others."""
        entries = self.cells.get(place, [])
        return entries[: 1 + any(entry.is_choice for entry in entries)]

    @cached_property
    def on_screen(self) -> list[Entry]:
        return [entry for place in self.cells for entry in self.shown(place)]

    def place_of(self, config: str) -> tuple[dict[str, Any], bool]:
        """The arguments of `entry_at` for a config on the screen. They suit other slices too."""
        for place in self.cells:
            for entry in self.shown(place):
                if str(entry.config) == config:
                    return dict(zip((self.x, self.y), place, strict=True)), entry.is_choice
        return {}, False

    def entry_at(self, values: Mapping[str, Any], is_choice: bool) -> Entry | None:
        """`is_choice` says which half is meant, if the cell has two."""
        entries = (
            self.shown((values[self.x], values[self.y]))
            if {self.x, self.y} <= values.keys()
            else []
        )
        return entries[0 if is_choice else -1] if entries else None

    @cached_property
    def fastest(self) -> Entry | None:
        """None until there are two times to compare."""
        timed = [entry for cell in self.cells.values() for entry in cell if entry.time_us < inf]
        return min(timed, key=lambda entry: entry.time_us) if len(timed) > 1 else None

    def gflops(self, entry: Entry) -> float | None:
        return self.problem.flops / entry.time_us / 1e3 if entry.time_us < inf else None
