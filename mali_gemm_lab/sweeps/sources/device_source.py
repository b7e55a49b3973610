"""A device as a source: what the store has of it, and measuring the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.doctor import peaks
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.heuristic import choice_on
from mali_gemm_lab.ops import accuracy
from mali_gemm_lab.ops.defaults import untuned_config
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.store import Store
from mali_gemm_lab.store.store import peek
from mali_gemm_lab.sweeps.grid_sweep import run_again, run_sweep
from mali_gemm_lab.sweeps.local.reservation import reserved_runner
from mali_gemm_lab.sweeps.local.worker import Worker
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.recall import Known, StoredResults, recall
from mali_gemm_lab.sweeps.settings import StoreChoice, SweepSettings
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.stored_failures import BUILD_LIMIT_S
from mali_gemm_lab.sweeps.survey import Survey
from mali_gemm_lab.sweeps.tune.aim import Aim
from mali_gemm_lab.sweeps.tune.tune import run_tune

Tell = Callable[..., object]  # takes a message and, optionally, the fraction that is done
_PEAKS_LIMIT_S = 120.0


class DeviceSource:
    """`name` is what `device=` takes. The store keeps times; peaks and errors are kept here."""

    def __init__(self, name: str, info: DeviceInfo, store: StoreChoice = None) -> None:
        self.name, self.info, self.store = name, info, store
        self.label = f"{info.name} ({info.remote.address if info.remote else info.platform})"
        self.peaks: peaks.Peaks | None = None
        self._errors: dict[str, dict[Point, accuracy.Errors]] = defaultdict(dict)

    def known(self, question: Question) -> Known:
        with Store(self.store) as store:
            configs = None if question.any_config else question.configs
            return recall(StoredResults(self._survey(question), store), configs)

    def glance(self, question: Question) -> dict[str, dict[str, Any]]:
        """The cells of one problem's stored results, by config. It takes a few milliseconds."""
        survey, rows = self._survey(question), {}
        stored = peek(self.store, self.info.name, self.info.driver, survey.protocol, *survey.counts)
        texts = {text for _, text in stored}
        for point in survey.points(question.configs):
            text = str(point[1])
            if text in texts and (result := stored.get((survey.kernel_hash(point), text))):
                rows[text] = result.columns()
        return rows

    def choice(self, problem: Problem, acl: TargetRelease) -> Config | None:
        return choice_on(self.info, problem, acl)

    def untuned(self, problem: Problem) -> Config | None:
        return untuned_config(Job.measuring(problem), self.info)

    def planned(self, question: Question) -> pd.DataFrame:
        return self._survey(question).planned(question.configs)

    def measure(self, question: Question, progress: Progress, stop: Stop) -> pd.DataFrame:
        settings = self._settings(question.acl)
        return run_sweep(question.problems, question.configs, settings, progress, stop)

    def measure_again(
        self, rows: pd.DataFrame, acl: TargetRelease, progress: Progress, stop: Stop
    ) -> None:
        """Replace the stored results of these rows."""
        points = [(problem_of(row), families.config(row.config)) for row in rows.itertuples()]
        run_again(points, self._settings(acl), progress, stop)

    def tune(
        self, question: Question, budget_s: float, progress: Progress, stop: Stop
    ) -> pd.DataFrame:
        """Search for both of ACL's files."""
        settings, aim = self._settings(question.acl), Aim(mlgo=True, tuner=True)
        return run_tune(question.problems, budget_s, None, settings, progress, stop, aim)

    def measure_peaks(self, stop: Stop, tell: Tell) -> None:
        try:
            with self._worker(stop, tell) as worker:
                self.peaks = worker.call(_PEAKS_LIMIT_S, stop, peaks.measure, self.name)
        except Failed as error:
            cause = str(error) or f"no answer in {_PEAKS_LIMIT_S:g} s"
            raise ValueError(
                f"the peaks could not be measured ({cause}): `mali-gemm-lab doctor` tells more"
            ) from None

    def with_errors(self, frame: pd.DataFrame, data: str) -> pd.DataFrame:
        """As `lab.ops.with_errors`, with only those errors that have been measured so far."""
        return accuracy.attach_errors(frame, self._errors[data], data)

    def missing_errors(self, frame: pd.DataFrame, data: str) -> list[Point]:
        return [p for p in accuracy.chosen_points(frame).values() if p not in self._errors[data]]

    def measure_errors(self, frame: pd.DataFrame, data: str, stop: Stop, tell: Tell) -> str:
        """Measure the `missing_errors`. Returns why some are still missing, or nothing."""
        missing = self.missing_errors(frame, data)
        try:
            with self._worker(stop, tell) as worker:
                for done, point in enumerate(missing):
                    tell(f"Measuring errors: {done} of {len(missing)}", done / len(missing))
                    stop.check()
                    self._errors[data][point] = worker.call(
                        BUILD_LIMIT_S, stop, accuracy.product_errors, *point, data, self.name
                    )
        except Failed as failure:
            return str(failure) or "the driver hung"
        return ""

    def _survey(self, question: Question) -> Survey:
        acl = question.acl.or_that_of(self.info)
        return Survey(question.problems, self.info, TimingProtocol(None, False), acl)

    def _settings(self, acl: TargetRelease) -> SweepSettings:
        return SweepSettings(
            target=acl.target, release=acl.release, device=self.name, store=self.store
        )

    @contextmanager
    def _worker(self, stop: Stop, tell: Tell) -> Iterator[Worker]:
        """It takes its turn on the device as a sweep does, so that it spoils no sweep's times."""
        with reserved_runner(self.name, stop, tell):
            worker = Worker(self.name)
            try:
                yield worker
            finally:
                worker.child.close()
