"""The answers for an array of shapes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.heuristics.acl.chain import Choice, choose, make_config
from mali_gemm_lab.heuristics.acl.device_facts import flatten
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.inputs import Numbers

_ACL_PARAMETERS = (
    *("m0", "n0", "k0", "v0", "h0", "lhs_interleave", "rhs_interleave"),
    *("lhs_transpose", "rhs_transpose", "rhs_image", "kernel"),
)


class DecisionMap:
    """A heuristic's choices for many shapes, as `decide_many` returns them.

    Every array has the shape of the sizes that were asked about. `configs[index[i]]` is the config
    at `i`, and `leaves[leaf[i]]` says which leaves gave it. Parameters are attributes, as in `.m0`.
    """

    def __init__(self, query: Query, sizes: Mapping[str, Numbers]) -> None:
        flat, shape = flatten(sizes)
        self.shape: tuple[int, ...] = shape
        self.target: str | None = query.acl.target
        self.release: str = query.acl.release
        choices = choose(query, query.inputs(flat)) if math.prod(shape) else ()
        self._choices = [choice for choice in choices if choice.family is not None]

    @property
    def index(self) -> np.ndarray:
        """Each shape's position in `configs`; -1 where there is no answer."""
        return self._numbered[0]

    @cached_property
    def configs(self) -> tuple[Config, ...]:
        """The distinct configs chosen."""
        return tuple(make_config(choice, parameters) for choice, parameters in self._numbered[1])

    @cached_property
    def leaves(self) -> tuple[str, ...]:
        """The distinct routes taken: the leaf of each decision, with its table row or fallback."""
        return tuple(sorted({choice.route for choice in self._choices}))

    @cached_property
    def leaf(self) -> np.ndarray:
        """Each shape's position in `leaves`; -1 where there is no answer."""
        numbers = {route: number for number, route in enumerate(self.leaves)}
        return self._gather([numbers[choice.route] for choice in self._choices], -1)

    @cached_property
    def family(self) -> np.ndarray:
        """Each shape's family; "" where there is no answer."""
        return self._gather(
            [choice.family and choice.family.family for choice in self._choices], ""
        )

    def field(self, name: str) -> np.ndarray:
        """A parameter such as "m0" for each shape; -1 ("" for `kernel`) where it has none."""
        if name == "family":
            return self.family
        if name == "lws":
            raise ValueError("lws is three sizes, not one: read it from the map's configs")
        values = [choice.parameters.get(name) for choice in self._choices]
        if name not in _ACL_PARAMETERS and all(value is None for value in values):
            raise ValueError(f"unknown parameter {name!r}: use one of {', '.join(_ACL_PARAMETERS)}")
        textual = name == "kernel" or any(isinstance(value, str) for value in values)
        return self._gather(values, "" if textual else -1)

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in _ACL_PARAMETERS:
            raise AttributeError(f"a DecisionMap has no attribute {name!r}")
        return self.field(name)

    def __repr__(self) -> str:
        return f"<DecisionMap of shape {self.shape}, target {self.target}, release {self.release}>"

    def _gather(self, values: list[Any], missing: int | str) -> np.ndarray:
        """One array from a value per choice."""
        dtype = object if isinstance(missing, str) else np.int64
        result = np.full(math.prod(self.shape), missing, dtype)
        for choice, value in zip(self._choices, values, strict=True):
            if value is not None:
                result[choice.inputs.positions] = value
        return result.reshape(self.shape)

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, list[tuple[Choice, dict[str, Any]]]]:
        """The index, and what each distinct config is made from."""
        numbers: dict[tuple[Any, ...], int] = {}
        distinct: list[tuple[Choice, dict[str, Any]]] = []
        indices = []
        for choice in self._choices:
            variants, which = _variants(choice.parameters)
            own = []
            for parameters in variants:
                key = (choice.family, *parameters.values())
                if key not in numbers:
                    numbers[key] = len(distinct)
                    distinct.append((choice, parameters))
                own.append(numbers[key])
            indices.append(np.array(own)[which])
        return self._gather(indices, -1), distinct


def _variants(parameters: Mapping[str, Numbers]) -> tuple[Iterator[dict[str, Any]], Numbers]:
    """The distinct sets of parameters, where some follow the shape, and each shape's among them."""
    varying = {name: v for name, v in parameters.items() if isinstance(v, np.ndarray)}
    if not varying:
        return iter([dict(parameters)]), 0
    columns = list(varying.values())
    codes = np.ravel_multi_index(columns, [int(column.max()) + 1 for column in columns])
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    rows = zip(*(column[first].tolist() for column in columns), strict=True)
    return ({**parameters, **dict(zip(varying, row, strict=True))} for row in rows), which
