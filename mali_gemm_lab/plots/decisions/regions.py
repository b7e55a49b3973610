"""A heuristic's choices over a grid of problems, grouped into the regions of a map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mali_gemm_lab import heuristics
from mali_gemm_lab.analysis.thresholds import SIZES
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.problem import MAX_DIMENSION, Problem
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.heuristics.acl.targets import gpu_name

AXES = (*SIZES, "activation")
DETAILS = ("family", "blocks", "layout")
EVERY_SIZE_UP_TO = 128
Versus = str | Mapping[str, Any] | None

_STEPS_PER_DOUBLING = 8
# h0 and v0 follow the shape and lws the release, so two maps would differ in them everywhere.
_NOT_LAYOUT = ("h0", "v0", "lws")


class Decider(NamedTuple):
    """Whose choices one map shows: the last three arguments of `decide`."""

    target: str | None
    release: str
    heuristic: Heuristic | None


class Region(NamedTuple):
    """What the choices in one region share. `family` is empty where the rules have no answer."""

    family: str = ""
    blocks: tuple[int, ...] = ()
    layout: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Scale:
    """One axis: every size up to a small `largest`, else round sizes on a logarithmic scale."""

    name: str
    largest: int

    @property
    def logarithmic(self) -> bool:
        return self.name in SIZES and self.largest > EVERY_SIZE_UP_TO

    @cached_property
    def values(self) -> np.ndarray:
        """For `activation`, 0 and 1: the rules ask only whether there is one."""
        if not self.logarithmic:
            return np.arange(1, self.largest + 1) if self.name in SIZES else np.arange(2)
        steps = np.arange(_STEPS_PER_DOUBLING, 2 * _STEPS_PER_DOUBLING, dtype=np.int64)
        sizes = (steps << np.arange(self.largest.bit_length())[:, None]) // _STEPS_PER_DOUBLING
        return np.unique(np.minimum(sizes, self.largest))

    def place(self, value: Any) -> Any:
        return np.log2(value) if self.logarithmic else value

    @cached_property
    def edges(self) -> np.ndarray:
        places = self.place(self.values)
        margin = 0.3 if self.logarithmic else 0.5
        return np.r_[places[0] - margin, (places[1:] + places[:-1]) / 2, places[-1] + margin]

    def cell(self, place: Any) -> Any:
        return np.searchsorted(self.edges[1:-1], place)


class RegionMaps:
    """One map, or two to compare. `codes[decider][y, x]` is a position in `regions`."""

    def __init__(
        self, problem: Problem, deciders: list[Decider], x: str, y: str, detail: str, largest: int
    ) -> None:
        x, y, detail = (str(word).lower() for word in (x, y, detail))
        for what, word, known in (
            ("axis", x, AXES),
            ("axis", y, AXES),
            ("detail", detail, DETAILS),
        ):
            if word not in known:
                raise unknown_name(what, word, known)
        if x == y:
            raise ValueError(f"both axes are {x}: choose two of {', '.join(AXES)}")
        if not isinstance(problem, Problem):
            raise ValueError(f"{problem!r:.80} is not a Problem: use lab.Problem(m, n, k)")
        largest = as_int_between("largest", largest, 2, MAX_DIMENSION)
        self.problem, self.detail = problem, detail
        self.x, self.y = Scale(x, largest), Scale(y, largest)
        self.titles: list[str] = []
        self._labels: list[str] = []  # as the frame has them, with targets as programs name them
        self._choices = [self._ask(decider) for decider in deciders]
        numbers = {Region(): 0}
        self.codes = []
        for configs, index in self._choices:
            own = [numbers.setdefault(_region(c, detail), len(numbers)) for c in configs]
            self.codes.append(np.array([*own, 0])[index])
        self.regions = list(numbers)
        self.differs = self.codes[0] != self.codes[-1]

    def _ask(self, decider: Decider) -> tuple[list[Config], np.ndarray]:
        """The configs chosen, and each cell's position among them, or -1."""
        grid: dict[str, Any] = {self.x.name: self.x.values, self.y.name: self.y.values[:, None]}
        activated = grid.pop("activation", None)
        if activated is None:
            found = heuristics.decide_many(self.problem, *decider, **grid)
            configs, index = list(found.configs), found.index
        else:
            plain, found = (
                heuristics.decide_many(with_activation(self.problem, on), *decider, **grid)
                for on in (False, True)
            )
            configs = [*plain.configs, *found.configs]
            after = np.where(found.index < 0, -1, found.index + len(plain.configs))
            index = np.where(activated, after, plain.index)
        whose = f"{decider.heuristic.name if decider.heuristic else f'ACL {found.release}'} rules"
        self._labels.append(whose + (f" for {found.target}" if found.target else ""))
        self.titles.append(whose + (f" for a {gpu_name(found.target)}" if found.target else ""))
        return configs, index

    def differences(self) -> dict[str, int]:
        """For each of DETAILS, how many cells of two maps differ in that and in nothing coarser."""
        (ours, first), (theirs, second) = self._choices
        pairs, counts = np.unique((first + 1) * (len(theirs) + 1) + second + 1, return_counts=True)
        found = dict.fromkeys(DETAILS, 0)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            i, j = divmod(pair, len(theirs) + 1)
            for detail in DETAILS:
                a = _region(ours[i - 1], detail) if i else Region()
                if a != (_region(theirs[j - 1], detail) if j else Region()):
                    found[detail] += count
                    break
        return found

    def frame(self) -> pd.DataFrame:
        columns = self.problem.columns()
        for scale, grid in zip(
            (self.x, self.y), np.meshgrid(self.x.values, self.y.values), strict=True
        ):
            columns[scale.name] = grid.ravel()
            if scale.name == "activation":
                name = str(with_activation(self.problem, True).activation)
                columns[scale.name] = _spread(["", name], grid)
        for prefix, title, (configs, index) in zip(
            ("", "versus_"), self._labels, self._choices, strict=False
        ):
            columns[f"{prefix}rules"] = title
            columns[f"{prefix}family"] = _spread([*(c.family for c in configs), ""], index)
            columns[f"{prefix}config"] = _spread([*map(str, configs), ""], index)
        if len(self.codes) > 1:
            columns["differs"] = self.differs.ravel()
        # Text as categories: a plain column of it takes longer to make than the whole map.
        same = np.zeros(self.differs.size, int)
        texts = {name: _spread([v], same) for name, v in columns.items() if isinstance(v, str)}
        return pd.DataFrame(columns | texts)


def with_activation(problem: Problem, on: bool) -> Problem:
    activation: Any = (problem.activation or "relu") if on else None
    return replace(problem, activation=activation)


def deciders_of(first: Decider, versus: Versus) -> list[Decider]:
    if versus is None:
        return [first]
    changes = {"target": versus} if isinstance(versus, str) else versus
    if not isinstance(changes, Mapping) or changes.keys() - set(Decider._fields):
        raise ValueError(
            f"versus={versus!r:.80} is not understood: give a target, or a dict with any of "
            "target, release and heuristic, such as {'release': '21.02'}"
        )
    return [first, first._replace(**changes)]


def decision_cells(
    problem: Problem,
    target: str | None,
    x: str = "n",
    y: str = "m",
    *,
    release: str = DEFAULT_RELEASE,
    heuristic: Heuristic | None = None,
    versus: Versus = None,
    detail: str = "blocks",
    largest: int = 4096,
) -> pd.DataFrame:
    """A row for each cell of `decision_map`: its problem, `rules`, `family` and `config`.

    With `versus`, also `versus_rules`, `versus_family`, `versus_config` and `differs`.
    """
    deciders = deciders_of(Decider(target, release, heuristic), versus)
    return RegionMaps(problem, deciders, x, y, detail, largest).frame()


def _region(config: Config, detail: str) -> Region:
    if detail == "family":
        return Region(config.family)
    blocks = tuple(filter(None, (getattr(config, name, None) for name in ("m0", "n0", "k0"))))
    if detail == "blocks":
        return Region(config.family, blocks)
    layout = tuple(item for item in config.parameters().items() if item[0] not in _NOT_LAYOUT)
    return Region(config.family, blocks, layout)


def _spread(texts: list[str], index: np.ndarray) -> pd.Categorical:
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    codes = np.array([numbers[text] for text in texts])[index.ravel()]
    return pd.Categorical.from_codes(codes, pd.Index(list(numbers)))
