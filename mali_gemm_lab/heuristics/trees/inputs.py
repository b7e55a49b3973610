"""The inputs of a decision, for one shape or for many, and the arithmetic on them.

A value is either one number, shared by every point, or a 1-D array with an entry per point. The
evaluator is written once over such values: a single shape is the case where nothing is an array.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

Value: TypeAlias = Any
# An input's name, a constant, or (operator, left, right).
Formula: TypeAlias = "str | int | tuple[str, Formula, Formula]"

UINT32_MASK = 2**32 - 1


def minimum(a: Value, b: Value) -> Value:
    return np.minimum(a, b) if _any_array(a, b) else min(a, b)


def maximum(a: Value, b: Value) -> Value:
    return np.maximum(a, b) if _any_array(a, b) else max(a, b)


def ceil_div(a: Value, b: Value) -> Value:
    return -(-a // b)


def _any_array(a: Value, b: Value) -> bool:
    return isinstance(a, np.ndarray) or isinstance(b, np.ndarray)


# Float results are widened, or NumPy would round a threshold to float32 to compare with them.
OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    "fmul": lambda a, b: np.float64(np.float32(a) * np.float32(b)),
    "fdiv": lambda a, b: np.float64(np.float32(a) / np.float32(b)),
    "umul": lambda a, b: a * b & UINT32_MASK,
    "idiv": operator.floordiv,
    "sub": operator.sub,
    "mod": operator.mod,
    "min": minimum,
}


class Points:
    """Some of the points that a question was asked about. `where` selects them from its arrays."""

    __slots__ = ("_inputs", "_selected", "where")

    def __init__(self, inputs: Mapping[str, Value], where: np.ndarray | None = None) -> None:
        self._inputs = inputs
        self._selected: dict[str, Value] = {}
        self.where = where

    def __getitem__(self, name: str) -> Value:
        try:
            value = self._inputs[name]
        except KeyError:
            raise ValueError(f"this decision depends on {name}: give {name}=...") from None
        if self.where is None or not isinstance(value, np.ndarray):
            return value
        if name not in self._selected:
            self._selected[name] = value[self.where]
        return self._selected[name]

    @property
    def positions(self) -> np.ndarray | slice:
        """An index that puts these points' values back into an array of all the points."""
        return slice(None) if self.where is None else self.where

    def with_inputs(self, **more: int) -> Points:
        return Points({**self._inputs, **more}, self.where)

    def compute(self, formula: Formula, features: Mapping[str, Formula]) -> Value:
        """The value of `formula`, whose names are inputs or keys of `features`."""
        if isinstance(formula, str):
            return (
                self.compute(features[formula], features) if formula in features else self[formula]
            )
        if isinstance(formula, tuple):
            name, left, right = formula
            return OPERATORS[name](self.compute(left, features), self.compute(right, features))
        return formula

    def split(self, key: Value) -> Iterator[tuple[int, Points]]:
        """Group the points by `key`, a truth value or a small integer; no group is empty."""
        if not isinstance(key, np.ndarray):
            yield int(key), self
            return
        for value in range(int(key.min()), int(key.max()) + 1):
            chosen = np.flatnonzero(key == (bool(value) if key.dtype == bool else value))
            if len(chosen) == len(key):
                yield value, self
            elif len(chosen):
                where = chosen if self.where is None else self.where[chosen]
                yield value, Points(self._inputs, where)
