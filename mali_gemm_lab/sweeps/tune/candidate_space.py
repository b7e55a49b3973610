"""Candidates, numbered and placed so that like ones are near each other."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Sizes

# A parameter with more values than this shares steps, which bounds the number of features.
_MOST_STEPS = 16


def with_local_size(config: Config, lws: Sizes | None) -> Config:
    values: dict[str, Any] = config.parameters() | {"lws": lws}
    return config if config.lws == lws else type(config)(**values)


class CandidateSpace:
    """A candidate is a build, which is a config with no local size, and a local size.

    Features are laid out so that the squared distance of two candidates is a sum over their
    parameters, whatever those are: a family needs no code here.
    """

    def __init__(self, candidates: Iterable[tuple[Config, Iterable[Sizes | None]]]) -> None:
        self._build_numbers: dict[Config, int] = {}
        self._numbers: dict[tuple[int, Sizes | None], int] = {}
        for config, local_sizes in candidates:
            build = with_local_size(config, None)
            number = self._build_numbers.setdefault(build, len(self._build_numbers))
            for lws in local_sizes:
                self._numbers.setdefault((number, lws), len(self._numbers))
        self.builds, self._pairs = list(self._build_numbers), list(self._numbers)
        self.build_of = np.array([build for build, _ in self._pairs], dtype=int)
        self.families = list(dict.fromkeys(type(build) for build in self.builds))
        family_of_build = [self.families.index(type(build)) for build in self.builds]
        self.family_of = np.array(family_of_build, dtype=int)[self.build_of]

        sizes = {lws: n for n, lws in enumerate(dict.fromkeys(lws for _, lws in self._pairs))}
        values = [{"family": build.family, **build.parameters()} for build in self.builds]
        of_builds = _features(values)
        of_sizes = _features([_local_size_values(lws) for lws in sizes]) * np.float32(0.75)
        size_of = np.array([sizes[lws] for _, lws in self._pairs], dtype=int)
        self.features = np.hstack([of_builds[self.build_of], of_sizes[size_of]])
        self._norms = np.square(self.features).sum(axis=1)
        self._codes = np.vstack([_codes(values)[:, self.build_of], size_of])

    @classmethod
    def of(cls, configs: Iterable[Config]) -> "CandidateSpace":
        return cls((config, [config.lws]) for config in configs)

    def __len__(self) -> int:
        return len(self._pairs)

    def config(self, number: int) -> Config:
        build, lws = self._pairs[number]
        return with_local_size(self.builds[build], lws)

    def has(self, config: Config) -> bool:
        return (self._build_numbers.get(with_local_size(config, None)), config.lws) in self._numbers

    def number(self, config: Config) -> int:
        return self._numbers[self._build_numbers[with_local_size(config, None)], config.lws]

    def resized(self) -> np.ndarray:
        """Whether each candidate has another local size than the first that its build was given."""
        marks = np.ones(len(self), dtype=bool)
        marks[np.unique(self.build_of, return_index=True)[1]] = False
        return marks

    def distances(self, rows: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        products = self.features[rows] @ self.features[columns].T
        return self._norms[rows, None] + self._norms[columns] - 2 * products

    def one_change_from(self, number: int) -> np.ndarray:
        """Whether each candidate differs from this one in a single parameter."""
        return (self._codes != self._codes[:, [number]]).sum(axis=0) == 1

    def central_first(self, family: int) -> np.ndarray:
        """A family's candidates, the most typical first."""
        members = np.flatnonzero(self.family_of == family)
        offsets = self.features[members] - self.features[members].mean(axis=0)
        return members[np.argsort(np.square(offsets).sum(axis=1).round(4), kind="stable")]


def _local_size_values(lws: Sizes | None) -> dict[str, object]:
    if lws is None or lws == DRIVERS_CHOICE:
        return {"rule": str(lws)}
    return {"rule": "stated", "x": lws[0], "y": lws[1], "z": lws[2]}


def _codes(rows: Sequence[Mapping[str, object]]) -> np.ndarray:
    names = dict.fromkeys(name for row in rows for name in row)
    words = ([str(row.get(name)) for row in rows] for name in names)
    return np.array([np.unique(column, return_inverse=True)[1] for column in words])


def _features(rows: Sequence[Mapping[str, object]]) -> np.ndarray:
    columns: list[np.ndarray] = []
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        numeric = all(isinstance(value, int | None) for value in values)
        columns += _steps(values) if numeric else _words(values)
    return np.array(columns, dtype=np.float32).reshape(len(columns), len(rows)).T


def _steps(values: Sequence[Any]) -> list[np.ndarray]:
    """A column for each step up from the smallest value, which an absent parameter takes."""
    levels = sorted({value for value in values if value is not None})
    numbers = np.array(
        [levels[0] if value is None else value for value in values] if levels else []
    )
    steps = levels[1 :: 1 + len(levels) // _MOST_STEPS]
    # From end to end, a flag spans 1 and a parameter of five values 2.
    return [(numbers >= step) / len(steps) ** 0.25 for step in steps]


def _words(values: Sequence[object]) -> list[np.ndarray]:
    words = np.array([str(value) for value in values])
    return [(words == word) * 0.5**0.5 for word in np.unique(words)]
