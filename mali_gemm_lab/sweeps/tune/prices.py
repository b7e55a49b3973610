"""What measuring a candidate costs, in seconds, learned as the search goes."""

from collections.abc import Mapping

import numpy as np

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.sweeps.tune.candidate_space import CandidateSpace

_GUESS_WEIGHT = 2


class _Mean:
    def __init__(self, guess: float) -> None:
        self._total, self._count = guess * _GUESS_WEIGHT, _GUESS_WEIGHT

    def add(self, value: float) -> None:
        self._total, self._count = self._total + value, self._count + 1

    @property
    def value(self) -> float:
        return max(self._total / self._count, 1e-4)


class Prices:
    """A point's launches, plus a build if it is the first to need one. Some drivers also compile
    again for each local size."""

    def __init__(
        self,
        space: CandidateSpace,
        point_s: Mapping[Problem, float],
        build_s: float,
        resize_s: float,
    ) -> None:
        self._build_of = space.build_of
        self._built = np.zeros(len(space.builds), dtype=bool)
        self._launched = np.zeros(len(space), dtype=bool)
        self._point = {problem: _Mean(seconds) for problem, seconds in point_s.items()}
        self._build, self._resize = _Mean(build_s), _Mean(resize_s)
        self._extras: dict[tuple[Problem, int], _Mean] = {}
        self.spent = dict.fromkeys(point_s, 0.0)

    def of(self, problem: Problem, numbers: np.ndarray) -> np.ndarray:
        resize_s = np.where(self._launched[numbers], 0, self._resize.value)
        extra_s = np.where(self._built[self._build_of[numbers]], resize_s, self._build.value)
        return self._point[problem].value + extra_s

    def point_s(self, problem: Problem) -> float:
        return self._point[problem].value

    @property
    def resize_s(self) -> float:
        return self._resize.value

    def ready(self, number: int) -> None:
        """This candidate has run before, so its binary is cached."""
        self._built[self._build_of[number]] = self._launched[number] = True

    def order(self, problem: Problem, number: int) -> None:
        """Charge the price now: builds run side by side, so none has a wall time of its own."""
        self.spent[problem] += float(self.of(problem, np.array(number)))
        if not self._launched[number]:
            built = self._built[self._build_of[number]]
            self._extras[problem, number] = self._resize if built else self._build
        self.ready(number)

    def paid(self, problem: Problem, number: int, seconds: float) -> None:
        """The wall time from the previous result to this one."""
        point = self._point[problem]
        if extra := self._extras.pop((problem, number), None):
            extra.add(seconds - point.value)
        else:
            self.spent[problem] += seconds - point.value
            point.add(seconds)
