"""The files for ACL as downloads, with their warnings and how to hand them over."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets
import pandas as pd

from mali_gemm_lab import formats
from mali_gemm_lab.analysis import learn
from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.formats.cltuner.tuner_file import TunerFile
from mali_gemm_lab.formats.handing_over import mlgo_steps, tuner_steps
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.report import report_html
from mali_gemm_lab.widgets.controls.caught_warnings import warnings_into
from mali_gemm_lab.widgets.controls.chosen_file import ChosenFile
from mali_gemm_lab.widgets.panes.download_button import DownloadButton
from mali_gemm_lab.widgets.panes.figure_pane import DRAWING_LOCK

# Not acl_tuner.csv: only a file that ACL saved can prove that an MLGO file took effect.
MLGO, TUNER, REPORT = "heuristics.mlgo", "local_sizes.csv", "report.html"
_LABELS = {MLGO: "MLGO file", TUNER: "CLTuner file", REPORT: "Report"}
_TOOLTIPS = {
    MLGO: "The file that makes ACL take other kernels and block sizes.",
    TUNER: "The file that gives ACL the measured sizes of its work-groups.",
    REPORT: "A web page with the gain and a heatmap of the slowest layers. It takes some seconds.",
}


class Exports(ipywidgets.VBox):
    """A button for each file. One that cannot be made is disabled, and `words` says why."""

    def __init__(self, results: DownloadButton) -> None:
        self.buttons = {
            name: DownloadButton(label, _TOOLTIPS[name], name, partial(self.text, name))
            for name, label in _LABELS.items()
        }
        self.words = ipywidgets.HTML().add_class("mgl-handover")
        row = ipywidgets.HBox([results, *self.buttons.values()], layout={"flex_flow": "row wrap"})
        heading = ipywidgets.HTML(html.paragraph("Downloads", "heading"))
        super().__init__([heading, row])
        self.clear()

    def clear(self) -> None:
        self._makers: dict[str, Callable[[], str]] = {}
        self.notes: list[str] = []
        self.learned = ""
        self.show()

    def names(self) -> list[str]:
        return list(self._makers)

    def text(self, name: str) -> str:
        if name not in self._makers:
            raise ValueError(f"there is no {name}: wait for the tuning to end, or see the notes")
        return self._makers[name]()

    def add_mlgo(self, frame: pd.DataFrame, acl: TargetRelease) -> Heuristic | None:
        """Returns the file as ACL will read it, which decides the configs that it runs."""

        def make() -> str:
            learned = learn(frame, acl.target, release=acl.release)
            self.learned = str(learned)
            return formats.mlgo_text(learned, acl.target)

        if not self.add(MLGO, make):
            return None
        with ChosenFile.holding(MLGO, self.text(MLGO)).reading([]) as path:
            return formats.read_mlgo(path)

    def add_tuner(
        self,
        frame: pd.DataFrame,
        acl: TargetRelease,
        heuristic: Heuristic | None,
        units: int,
        base: PathLike | None,
    ) -> TunerFile | None:
        keywords: dict[str, Any] = {"release": acl.release, "compute_units": units, "base": base}
        if not self.add(
            TUNER, partial(formats.tuner_text, frame, acl.target, heuristic, **keywords)
        ):
            return None
        with ChosenFile.holding(TUNER, self.text(TUNER)).reading([]) as path:
            return formats.read_tuner(path)

    def add_report(
        self, frame: pd.DataFrame, name: str, heuristic: Heuristic | None, tuner: TunerFile | None
    ) -> None:
        def make() -> str:  # only when asked for: drawing takes seconds
            with DRAWING_LOCK:
                return report_html(frame, name=name, heuristic=heuristic, tuner=tuner)

        self._makers[REPORT] = make

    def add(self, name: str, make: Callable[[], str]) -> bool:
        warnings: list[str] = []
        try:
            with warnings_into(warnings):
                text = make()
        except ValueError as error:
            self.notes.append(f"No {_LABELS[name]}: {error}")
            return False
        self.notes += [f"{_LABELS[name]}: {warning}" for warning in warnings]
        self._makers[name] = lambda: text
        return True

    def show(self) -> None:
        for name, button in self.buttons.items():
            button.disabled = name not in self._makers
        page = "".join(html.paragraph(note, "note") for note in dict.fromkeys(self.notes))
        steps = {
            MLGO: mlgo_steps(MLGO),
            TUNER: tuner_steps(TUNER, MLGO if MLGO in self._makers else None),
        }
        leads = {MLGO: "", TUNER: ", together with this MLGO file"}
        for name in filter(self._makers.__contains__, steps):
            lead = f"Hand over {name}{leads[name] * (MLGO in self._makers)}"
            page += html.paragraph(lead, "heading") + html.preformatted(steps[name])
        if self.learned:
            page += html.folded(
                "How well the MLGO file predicts other shapes", html.preformatted(self.learned)
            )
        self.words.value = page
