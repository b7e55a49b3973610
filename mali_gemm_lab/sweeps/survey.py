"""The points of a sweep on one device: each problem with each config, and with ACL's choice."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.frame import layer_labels
from mali_gemm_lab.analysis.schema import FIXED_COLUMNS, PLANNED_COLUMNS
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.families.support.hashes import outcome_hash
from mali_gemm_lab.families.support.planning import check_fits
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.heuristic import choice_on
from mali_gemm_lab.measuring.memory_needs import require_room_for_job

# This many configs pass through all problems together, so that their builds stay in memory while
# each problem's operands and reference answer serve them all.
CONFIGS_PER_GROUP = 64


class Survey:
    """A list of problems on one device: what its rows have in common."""

    def __init__(
        self,
        problems: Sequence[Problem],
        device: DeviceInfo,
        protocol: TimingProtocol,
        acl: TargetRelease,
    ) -> None:
        self.device, self.protocol, self.acl = device, protocol, acl
        # Equal problems collapse onto the first, which keeps its name.
        self.counts, self._layers = Counter(problems), layer_labels(problems)
        for problem in self.counts:
            check_fits(problem, device)
        self.choices = {problem: choice_on(device, problem, acl) for problem in self.counts}
        # Kept no longer than one sweep, so that the next sees a family that has been changed.
        self._hashes: dict[Point, str] = {}

    def require_memory(self, problems: Iterable[Problem]) -> None:
        """Call this for the problems that will be measured: recalling one takes no memory."""
        for problem in problems:
            require_room_for_job(Job.measuring(problem), self.device, self.device.host_limits)

    def points(self, configs: Sequence[Config]) -> Iterator[Point]:
        """In the order of the frame's rows."""
        asked = set(configs)
        for problem, choice in self.choices.items():
            yield from ((problem, config) for config in configs)
            if choice is not None and choice not in asked:
                yield problem, choice

    def grouped_points(self, configs: Sequence[Config]) -> Iterator[Point]:
        """The same points, in the order in which they are cheapest to measure."""
        for start in range(0, max(len(configs), 1), CONFIGS_PER_GROUP):
            group = configs[start : start + CONFIGS_PER_GROUP]
            for problem, choice in self.choices.items():
                if start == 0 and choice is not None:
                    yield problem, choice
                yield from ((problem, config) for config in group if config != choice)

    def kernel_hash(self, point: Point) -> str:
        if (known := self._hashes.get(point)) is None:
            known = self._hashes[point] = families.kernel_hash(point[1], point[0], self.device)
        return known

    def plan_to_measure(self, point: Point) -> Plan:
        """The point's row gets the hash of this very plan, or of the ConfigRefused raised."""
        problem, config = point
        try:
            plan = families.plan(config, Job.measuring(problem), self.device)
        except ConfigRefused as refusal:
            self._hashes[point] = outcome_hash(config, refusal)
            raise
        self._hashes[point] = outcome_hash(config, plan)
        return plan

    def _labels(self, problem: Problem, config: Config | None) -> dict[str, object]:
        return {
            "device": self.device.name,
            "driver": self.device.driver,
            "protocol": str(self.protocol),
            **problem.columns(),
            **self._layers[problem],
            "config": str(config or ""),
            "target": self.acl.target or "",
            "release": self.acl.release if self.acl.target else "",
            "acl_choice": config is not None and config == self.choices[problem],
        }

    def row(self, point: Point, result: Result) -> dict[str, object]:
        return self._labels(*point) | {"kernel_hash": self.kernel_hash(point)} | result.columns()

    def planned(self, configs: Sequence[Config]) -> pd.DataFrame:
        """The table that tells a picture which points a sweep of these configs will have."""
        points = self.points(configs) if configs else self.choices.items()
        table = pd.DataFrame([self._labels(*point) for point in points])
        return table.astype({name: FIXED_COLUMNS[name].dtype for name in PLANNED_COLUMNS})
