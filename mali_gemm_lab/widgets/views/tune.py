"""The view that goes from a model, through a search, to the files that ACL loads."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import ipywidgets
import pandas as pd
from matplotlib import rc_context

from mali_gemm_lab import formats
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.core.values import as_float
from mali_gemm_lab.formats.cltuner.reader import is_tuner_file
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.sweeps.local_sizes import joined, local_size_sweeps
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.settings import StoreChoice, SweepSettings
from mali_gemm_lab.sweeps.tune.tune import run_tune
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.countdown import Countdown
from mali_gemm_lab.widgets.base.rivals import Show, every_gain, problems_call
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.source_picker import DeviceSource, Question, Recording, Source
from mali_gemm_lab.widgets.controls.uploads import DimsPicker, missing_dims, on_disk, warnings_into
from mali_gemm_lab.widgets.panes.exports import TUNER, Exports
from mali_gemm_lab.widgets.panes.figure_pane import Paint
from mali_gemm_lab.widgets.views.model import Model

_LONGEST_BUDGET_S = 7 * 24 * 3600
_RK3588_UNITS = 4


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
    return Tune(workload, budget_s, target, release, device, store)


class Tune(Model):
    def __init__(
        self,
        workload: PathLike | Iterable[Problem],
        budget_s: float,
        target: str | None,
        release: str,
        device: str | None,
        store: StoreChoice,
    ) -> None:
        if not 1 <= (budget_s := as_float("budget_s", budget_s)) <= _LONGEST_BUDGET_S:
            raise ValueError(f"budget_s={budget_s:g} is out of range: use 1 to {_LONGEST_BUDGET_S}")
        self.budget = ipywidgets.BoundedFloatText(
            budget_s, min=1, max=_LONGEST_BUDGET_S, step=1, **markup.labelled("Budget (s)")
        )
        self.units = ipywidgets.BoundedIntText(
            _RK3588_UNITS, min=1, max=9999, **markup.labelled("Compute units")
        )
        self.dims, self._read_notes = DimsPicker(), ipywidgets.HTML()
        self._from_tuner_file = False
        self._searched: tuple[object, pd.DataFrame] = (None, pd.DataFrame())
        path = os.fspath(workload) if isinstance(workload, str | os.PathLike) else None
        # The parent would refuse a model whose dimensions this view has yet to ask for.
        self._first = path
        super().__init__(workload if path is None else "mobilenet_v2", None, target, release,
                         device, store)  # fmt: skip

    def arrange(self, controls: Any = (), below: Any = (), measures: bool = True) -> None:
        if self._first is not None:
            self._models[self._first] = self._first
            self.workload.options = list(self._models)
            self.workload.value = self._first
        self.upload.description, self.download.name = "Upload a model", "sweep.csv"
        self.exports = Exports(self.download)
        kinds = "ONNX, TFLite, a CSV of shapes or ACL's tuner file, up to about 10 MB."
        units = "The Mali's compute units go into the CLTuner file. An RK3588 has 4."
        sidebar = [
            "1. Model", self.workload, self.upload, ipywidgets.HTML(markup.paragraph(kinds)),
            self.dims, self.dtype, "2. Device and rules", self.source, self.rules, self.units,
            ipywidgets.HTML(markup.paragraph(units)), "3. Search", self.budget, self.automatic,
        ]  # fmt: skip
        results = [
            self.bar, self._message, self._read_notes, self.pane, self._headline, self.details,
            self.exports, self._python,
        ]  # fmt: skip
        self.children = [markup.beside(sidebar, results)]
        self.workload.observe(self._another_model, "value")
        self.watch(self.dims, self.budget, self.units)

    def files(self) -> dict[str, str]:
        """The text of each download that is ready, by its file's name."""
        results = {} if self.frame.empty else {self.download.name: self.csv()}
        return results | {name: self.exports.text(name) for name in self.exports.names()}

    def run(self) -> None:
        """Search for another budget, going on from the store."""
        self._searched = (None, pd.DataFrame())
        super().run()

    def publish(
        self, frame: pd.DataFrame, code: str, paint: Paint | None = None, headline: str = ""
    ) -> None:
        # Matplotlib forgets parse_math=False on a lone tick, and would read a name as a formula.
        literal = paint and rc_context({"text.parse_math": False})(paint)
        super().publish(frame, code, literal, headline)

    def _another_model(self, _change: object = None) -> None:
        with self.changing():
            self.dims.forget()

    def _uploaded(self, change: Any) -> None:
        with self.changing():
            self.dims.forget()  # a new file may have the old one's name
            super()._uploaded(change)

    def _source_chosen(self, _change: Any = None) -> None:
        source = self.source.value
        with self.changing():
            super()._source_chosen()
            self.budget.disabled = isinstance(source, Recording)
            if isinstance(source, DeviceSource) and source.info.is_mali:
                self.units.value = source.info.compute_units

    @contextmanager
    def _file(self, name: str, notes: list[str]) -> Iterator[PathLike]:
        held = self._models[name]
        if isinstance(held, bytes):
            with on_disk(name, held, notes) as path:
                yield path
        else:
            yield name

    def _problems(self, name: str) -> tuple[list[Problem], str]:
        self.exports.clear()
        self._read_notes.value, self._from_tuner_file = "", False
        if isinstance(held := self._models[name], list):
            return super()._problems(name)
        notes: list[str] = []
        given: dict[str, Any] = {"dims": sizes} if (sizes := self.dims.sizes()) else {}
        if self.dtype.value in NUMPY_TYPES:
            given["dtype"] = self.dtype.value
        try:
            with self._file(name, notes) as path, warnings_into(notes):
                problems = formats.workload(path, **given)
                self._from_tuner_file = is_tuner_file(as_path(path))
        except ValueError as error:
            if not (missing := missing_dims(error)):
                raise
            self.dims.ask(missing)
            raise ValueError(
                f"{name} has dynamic dimensions: under Model, give a size to {', '.join(missing)}"
            ) from None
        self._read_notes.value = "".join(markup.paragraph(note, "note") for note in notes)
        if isinstance(held, bytes):
            return problems, problems_call(problems)
        return problems, f"problems = {calls.call('lab.workload', repr(held), **given)}"

    def contest(
        self,
        work: Work,
        source: Source,
        problems: Sequence[Problem],
        show: Show,
        also: Iterable[Config] = (),
        remark: str = "",
    ) -> pd.DataFrame:
        question = Question(problems, [], *self.rules.value)
        if isinstance(source, Recording):
            frame = super().contest(work, source, problems, show)
            self.bar.tell("Making the files…")
            self._export(work, frame, lambda _: frame)
            self.bar.tell(f"{len(frame):,} recorded points", 1)
            return frame
        where: dict[str, Any] = {"target": question.target, "release": question.release}
        where["device"] = source.name
        where |= {} if source.store is None else {"store": os.fspath(source.store)}
        budget_s = self.budget.value
        code = [f"frame = {calls.call('lab.tune', 'problems', budget_s=budget_s, **where)}"]

        def shown(*parts: pd.DataFrame) -> pd.DataFrame:
            frame = joined(parts) if any(map(len, parts)) else parts[0]
            show(frame, every_gain(source, question, frame), code)
            return frame

        self.bar.tell("Drawing…", 0)
        asked = ([(problem, problem.name) for problem in problems], where, budget_s)
        searched = self._searched[0] == asked  # only the files' settings have changed
        # A store in memory keeps nothing, so the view holds the last search's rows itself.
        frame = shown(*[self._searched[1]] * searched, source.known_of_any_config(question))
        if work.measure and not searched:
            self.bar.tell("Opening the device…", 0)
            progress = Countdown(self.bar, work, partial(shown, frame))
            with suppress(Stopped):  # the stored rows still give files
                work.settle()
                tuned = run_tune(problems, budget_s, None, SweepSettings(**where), progress, work)
                if not work.superseded:
                    frame = shown(frame, tuned)
                    self._searched, searched = (asked, frame), True
                if tuned.empty and not work.due:
                    self.note("The budget ended before anything was measured: raise it.")
        if work.superseded:
            raise Stopped
        if (frame["status"] == "ok").any():
            self.bar.tell("Stopped: making the files…" if work.due else "Making the files…")
            self._export(
                work, frame, lambda file: shown(self._local_sizes(work, source, frame, file))
            )
        points = f"{len(self.frame):,} points"
        if work.due:
            self.bar.tell(f"Stopped: {points}")
        elif searched:
            self.bar.tell(f"Done: {points}", 1)
        else:
            self.bar.tell(f"Press Run to tune: {points} are stored", 0)
        return self.frame

    def _local_sizes(
        self, work: Work, source: DeviceSource, frame: pd.DataFrame, file: Heuristic | None
    ) -> pd.DataFrame:
        runs, parts = local_size_sweeps(frame, file), [frame]
        for done, (listed, sizes) in enumerate(runs):
            question = Question(listed, sizes, *self.rules.value)
            if work.due or not work.measure:
                parts.append(source.known(question))
                continue
            self.bar.tell(f"Timing local sizes: config {done + 1} of {len(runs)}", done / len(runs))
            parts.append(source.measure(question, Progress(), work))
        if work.superseded:
            raise Stopped
        return joined(parts)

    def _export(
        self, work: Work, frame: pd.DataFrame, complete: Callable[[Heuristic | None], pd.DataFrame]
    ) -> None:
        """`complete(file)` gives the frame with the local sizes of what ACL will then run."""
        name, (target, release) = self.workload.value, self.rules.value
        file = self.exports.add_mlgo(frame, target, release)
        frame = complete(file)

        def tuner() -> str:
            with self._file(name, self.exports.notes) as path:
                return formats.tuner_text(
                    frame, target, file, release=release, compute_units=self.units.value,
                    base=path if self._from_tuner_file else None,
                )  # fmt: skip

        self.exports.add(TUNER, tuner)
        self.exports.add_report(frame, as_path(name).name)
        if work.superseded:
            raise Stopped
        self.exports.show()
