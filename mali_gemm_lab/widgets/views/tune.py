"""The view of notebook 8-tune-my-model: from a model, through a search, to ACL's files."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import ipywidgets
import pandas as pd

from mali_gemm_lab.analysis.frame import joined
from mali_gemm_lab.analysis.gain.gain import Gain, gain_so_far
from mali_gemm_lab.analysis.schema import POINT_COLUMNS
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.core.values import as_float
from mali_gemm_lab.core.wording import counted
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.rivals_view import Show
from mali_gemm_lab.widgets.base.run_bar import SearchProgress
from mali_gemm_lab.widgets.base.sweeping_view import Again
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.source_picker import Source, SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.controls.workload_picker import WorkloadPicker
from mali_gemm_lab.widgets.panes.exports import MLGO, TUNER, Exports
from mali_gemm_lab.widgets.views.model import RECORDING, ModelView

_LONGEST_BUDGET_S = 7 * 24 * 3600
_RK3588_UNITS = 4
_BUDGET = "How long one search may take. Give a real model 600 or more. Run searches on from there."
_UNITS = "The Mali's number of cores (compute units), for the CLTuner file. An RK3588 has 4."


def tune(
    workload: PathLike | Iterable[Problem] = "mobilenet_v2",
    *,
    budget_s: float = 60,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    device: str | None = None,
    store: StoreChoice = None,
) -> View:
    """Tune a model for `budget_s`, and offer the results, ACL's files and a report as downloads.

    A model file's dynamic dimensions are asked for. The other arguments are as in `model`.
    """
    if not 1 <= (budget_s := as_float("budget_s", budget_s)) <= _LONGEST_BUDGET_S:
        raise ValueError(f"budget_s={budget_s:g} is out of range: use 1 to {_LONGEST_BUDGET_S}")
    picker = WorkloadPicker(workload, "Upload a model")
    acl, source = TargetPicker(target, release), SourcePicker(device, store, fallback=RECORDING)
    return TuneView(picker, budget_s, acl, source)


class TuneView(ModelView):
    def __init__(
        self, workload: WorkloadPicker, budget_s: float, acl: TargetPicker, source: SourcePicker
    ) -> None:
        self.budget = ipywidgets.BoundedFloatText(
            budget_s,
            min=1,
            max=_LONGEST_BUDGET_S,
            step=1,
            **layout.labelled("Seconds to search", _BUDGET),
        )
        self.units = ipywidgets.BoundedIntText(
            _RK3588_UNITS, min=1, max=9999, **layout.labelled("GPU cores", _UNITS)
        )
        # What the last search was asked, and its rows, which a store in memory would not keep.
        self._searched: tuple[object, pd.DataFrame] = (None, pd.DataFrame())
        super().__init__(workload, None, acl, source)

    def _lay_out(self) -> None:
        self.download.name = "sweep.csv"
        self.exports = self._downloads = Exports(self.download)
        self.arrange(
            [self.workload, self.acl, self.source, self.budget, self.workload.notes],
            folded={
                "Number type, fast math and GPU cores": [*self.workload.more, self.units],
                **self.settings,
            },
            below=[self.details, self.again, self.worth, self.exports.words],
        )
        self.watch(self.budget, self.units)

    def files(self) -> dict[str, str]:
        """The text of each download that is ready, by its file's name."""
        results = {} if self.frame.empty else {self.download.name: self.csv()}
        return results | {name: self.exports.text(name) for name in self.exports.names()}

    def run(self) -> None:
        """Search for another budget, going on from the store."""
        self._searched = (None, pd.DataFrame())
        super().run()

    def rows_behind_picture(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A search has far more rows than the picture shows."""
        layers = self.gain.table
        columns = [name for name in layers if name.endswith("_config")]
        shown = layers.melt(list(PROBLEM_FIELDS), columns, value_name="config")
        return rows.merge(shown[list(POINT_COLUMNS)].drop_duplicates())

    def fit_controls(self, source: Source | None) -> None:
        self.budget.disabled = isinstance(source, Recording)
        if isinstance(source, DeviceSource) and source.info.is_mali:
            self.units.value = source.info.compute_units

    def update(self, work: Work) -> None:
        self.exports.clear()
        super().update(work)

    def time_rivals(
        self,
        work: Work,
        source: Source,
        problems: Sequence[Problem],
        show: Show,
        also: Iterable[Config] = (),
        remark: str = "",
    ) -> None:
        """On a device, the rivals are whatever a search finds. Then the files are made."""
        if isinstance(source, DeviceSource):
            self._search(work, source, problems, show)
            return
        code: list[str] = []

        def replayed(frame: pd.DataFrame, gained: Gain, lines: list[str]) -> None:
            code[:] = lines
            show(frame, gained, lines)

        super().time_rivals(work, source, problems, replayed)
        self.bar.tell("Making the files…")
        self._export(work, show, code, None)
        self.bar.tell(counted(len(self.frame), "recorded measurement"), 1)

    def _search(
        self, work: Work, source: DeviceSource, problems: Sequence[Problem], show: Show
    ) -> None:
        acl, budget_s = self.acl.value, self.budget.value
        question = Question(problems, [], acl, any_config=True)
        where, planned = calls.device_keywords(source, acl), source.planned(question)
        code = [f"frame = {calls.call('lab.tune', 'problems', budget_s=budget_s, **where)}"]

        def shown(*parts: pd.DataFrame) -> pd.DataFrame:
            frame = joined(parts)
            self.keep_on_screen(source, acl, frame)
            show(frame, gain_so_far(frame, planned=planned), code)
            return frame

        self.bar.tell("Drawing…", 0)
        asked = ([(problem, problem.name) for problem in problems], where, budget_s)
        searched = self._searched[0] == asked  # only the files' settings have changed
        searches = work.measure and not searched and not isinstance(work, Again)
        self._partial = "the search has not ended" * searches
        frame = shown(*[self._searched[1]] * searched, source.known(question).frame)
        if searches:
            self.bar.tell("Opening the device…", 0)
            progress = SearchProgress(self.bar, work, partial(shown, frame))
            with suppress(Stopped):  # the stored rows still give files
                work.settle()
                tuned = source.tune(question, budget_s, progress, work)
                if not work.superseded:
                    self._partial = "the search was stopped" * work.due
                    self._searched, searched = (asked, shown(frame, tuned)), True
                if tuned.empty and not work.due:
                    self.note(
                        "The budget ended before anything was measured: give it more seconds."
                    )
        work.check_current()
        if (self.frame["status"] == "ok").any():
            self.bar.tell("Stopped: making the files…" if work.due else "Making the files…")
            self._export(work, show, code, planned)
        points = counted(len(self.frame), "measurement")
        if work.due or self._stopped:
            self.bar.tell(f"Stopped: {points}")
        elif searched:
            self.bar.tell(f"Done: {points}", 1)
        else:
            self.bar.tell(f"Press Run to tune: {points} so far", 0)

    def _export(
        self, work: Work, show: Show, code: list[str], planned: pd.DataFrame | None
    ) -> None:
        """Make the files, and show what they deliver in place of the best found."""
        frame, acl, units = self.frame, self.acl.value, self.units.value
        heuristic = self.exports.add_mlgo(frame, acl)
        file = self.workload.tuner_file
        with file.reading(self.exports.notes) if file else nullcontext() as base:
            tuner = self.exports.add_tuner(frame, acl, heuristic, units, base)
        self.exports.add_report(frame, Path(self.workload.menu.value).name, heuristic, tuner)
        work.check_current()
        self._files_in_code, lines = [], list(code)
        if heuristic:
            lines += [
                f"lab.formats.write_mlgo(lab.learn(frame), {MLGO!r})",
                f"mlgo = lab.formats.read_mlgo({MLGO!r})",
            ]
            self._files_in_code.append("heuristic=mlgo")
        if tuner:
            arguments = ["frame", repr(TUNER), *self._files_in_code]
            based = {"base": self.workload.menu.value} if base else {}
            lines += [
                calls.call("lab.formats.write_tuner", *arguments, compute_units=units, **based),
                f"tuner = lab.formats.read_tuner({TUNER!r})",
            ]
            self._files_in_code.append("tuner=tuner")
        show(frame, gain_so_far(frame, heuristic=heuristic, tuner=tuner, planned=planned), lines)
        self.exports.show()
