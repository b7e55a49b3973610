"""The inputs of a decision, for one shape or for many, and the arithmetic on them.

`Numbers` is either one number that all the shapes share, or a 1-D array with an entry per shape.
The evaluator works on both, so a single shape is just the case in which nothing is an array.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

Numbers: TypeAlias = Any
# An input's name, a constant, or (operator, left, right).
Formula: TypeAlias = "str | int | tuple[str, Formula, Formula]"

UINT32_MASK = 2**32 - 1


def minimum(a: Numbers, b: Numbers) -> Numbers:
    return np.minimum(a, b) if _any_array(a, b) else min(a, b)


def maximum(a: Numbers, b: Numbers) -> Numbers:
    return np.maximum(a, b) if _any_array(a, b) else max(a, b)


def _any_array(a: Numbers, b: Numbers) -> bool:
    return isinstance(a, np.ndarray) or isinstance(b, np.ndarray)


# Float results are widened, or NumPy would round a threshold to float32 to compare with them.
OPERATORS: dict[str, Callable[[Numbers, Numbers], Numbers]] = {
    "fmul": lambda a, b: np.float64(np.float32(a) * np.float32(b)),
    "fdiv": lambda a, b: np.float64(np.float32(a) / np.float32(b)),
    "umul": lambda a, b: a * b & UINT32_MASK,
    "idiv": operator.floordiv,
    "sub": operator.sub,
    "mod": operator.mod,
    "min": minimum,
}


class Inputs:
    """What the rules may test, for a group of shapes. `where` selects the group from the arrays."""

    __slots__ = ("_selected", "_values", "where")

    def __init__(self, values: Mapping[str, Numbers], where: np.ndarray | None = None) -> None:
        self._values = values
        self._selected: dict[str, Numbers] = {}
        self.where = where

    def __getitem__(self, name: str) -> Numbers:
        try:
            value = self._values[name]
        except KeyError:
            raise ValueError(f"this decision depends on {name}: give {name}=...") from None
        if self.where is None or not isinstance(value, np.ndarray):
            return value
        if name not in self._selected:
            self._selected[name] = value[self.where]
        return self._selected[name]

    @property
    def positions(self) -> np.ndarray | slice:
        """An index that puts this group's values back into an array for all the shapes."""
        return slice(None) if self.where is None else self.where

    def with_inputs(self, **more: int) -> Inputs:
        return Inputs({**self._values, **more}, self.where)

    def compute(self, formula: Formula, features: Mapping[str, Formula]) -> Numbers:
        """The value of `formula`, whose names are inputs or keys of `features`."""
        if isinstance(formula, str):
            return (
                self.compute(features[formula], features) if formula in features else self[formula]
            )
        if isinstance(formula, tuple):
            name, left, right = formula
            return OPERATORS[name](self.compute(left, features), self.compute(right, features))
        return formula

    def split(self, key: Numbers) -> Iterator[tuple[int, Inputs]]:
        """Group the shapes by `key`, a truth value or a small integer; no group is empty."""
        if not isinstance(key, np.ndarray):
            yield int(key), self
            return
        for value in range(int(key.min()), int(key.max()) + 1):
            chosen = np.flatnonzero(key == (bool(value) if key.dtype == bool else value))
            if len(chosen) == len(key):
                yield value, self
            elif len(chosen):
                where = chosen if self.where is None else self.where[chosen]
                yield value, Inputs(self._values, where)
