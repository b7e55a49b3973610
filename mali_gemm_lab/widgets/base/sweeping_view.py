"""The base of the views that show stored results, and measure those that are missing."""

from collections.abc import Callable

import pandas as pd

from mali_gemm_lab.analysis.frame import joined
from mali_gemm_lab.core.wording import counted
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import layout
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.run_bar import SweepProgress
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.source_picker import Source

Shown = dict[tuple[DeviceSource, TargetRelease], pd.DataFrame]
Selection = Callable[[pd.DataFrame], pd.DataFrame]


class Again(Work):
    """An update that first measures some rows afresh."""

    def __init__(self, rows: Shown, go_on: bool) -> None:
        super().__init__(go_on)
        self.rows = rows


class SweepingView(View):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.again = layout.button("Measure this again", "Replace its times with new ones.")
        layout.show(self.again, False)
        self._on_screen: Shown = {}
        self._selection: Selection | None = None
        self._unfinished = ""  # what this update's sweeps have left to do
        self.bar.again.on_click(lambda _: self._measure_again(self.rows_behind_picture))
        self.again.on_click(lambda _: self._measure_again(self._selection))

    def sweep(
        self,
        work: Work,
        source: Source,
        question: Question,
        show: Callable[[pd.DataFrame], object],
        remark: str = "",
    ) -> pd.DataFrame:
        """Give `show` the known rows at once, perhaps none, then ever more as they are measured.

        For a recording, `remark` is noted together with what the recording lacks.
        """
        self.bar.tell("Drawing…")  # the last sweep's "Done" must not stand over this picture
        known = source.known(question)
        frame = known.frame
        if isinstance(source, Recording):
            show(frame)
            self.note(f"{remark} {source.lacks(question, known)}".strip())
            self.bar.tell(counted(len(frame), "recorded measurement"), 1)
            return frame

        def show_so_far(rows: pd.DataFrame, settled: bool = False) -> None:
            self._partial = "" if settled else "the leaders are not confirmed"
            if len(rows) < known.total:
                self._partial = f"{len(rows):,} of {known.total:,} are measured"
            self.keep_on_screen(source, question.acl, rows)
            show(rows)

        show_so_far(frame, not known.unfinished)
        if known.unfinished and work.may_measure:
            self.bar.tell("Opening the device…", len(frame) / known.total)
            work.settle()
            measured = source.measure(question, SweepProgress(self.bar, work, show_so_far), work)
            work.check_current()
            self.bar.tell("Stopped" if work.due else "Drawing…")
            # A sweep that is stopped before it has the device returns no rows at all.
            if len(measured) >= len(frame):
                show_so_far(frame := measured, not work.due)
        if not work.may_measure:
            self._unfinished = self._unfinished or known.unfinished
        self.tell_outcome(work, len(frame), known.total)
        return frame

    def tell_outcome(self, work: Work, done: int, total: int, unfinished: str = "") -> None:
        """The last status of an update. `unfinished` names any other work that is left."""
        if work.superseded:
            return
        outcome = "Done"
        if left := "the rest" if done < total else self._unfinished or unfinished:
            outcome = "Stopped" if work.due or self._stopped else f"Press Run for {left}"
        self.bar.tell(f"{outcome}: {done:,} of {total:,} measured", done / total)

    def keep_on_screen(self, source: DeviceSource, acl: TargetRelease, rows: pd.DataFrame) -> None:
        """These are what Measure again replaces."""
        earlier = self._on_screen.get((source, acl), rows.iloc[:0])
        self._on_screen[source, acl] = joined([earlier, rows]) if len(earlier) else rows
        self.bar.again.disabled = not any(map(len, self._on_screen.values()))

    def rows_behind_picture(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows

    def select(self, selection: Selection | None) -> None:
        """Offer to measure again those of the rows that `selection` returns."""
        self._selection = selection
        layout.show(self.again, selection is not None and not self.bar.again.disabled)

    def _measure_again(self, selection: Selection | None) -> None:
        if selection is not None:
            rows = {where: selection(shown) for where, shown in list(self._on_screen.items())}
            self._background.start(Again(rows, self._measures_by_itself))

    def _work(self, work: Work) -> None:
        for (source, acl), rows in work.rows.items() if isinstance(work, Again) else ():
            if len(rows):
                self.bar.tell("Opening the device…", 0)
                source.measure_again(rows, acl, SweepProgress(self.bar, work, len), work)
        work.check_current()
        self._on_screen, self._unfinished, self.bar.again.disabled = {}, "", True
        self.select(None)
        self.update(work)
