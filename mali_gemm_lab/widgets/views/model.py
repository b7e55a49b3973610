"""The view of notebook 4-a-whole-model: time by layer, the total gain, and what to tune."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes

from mali_gemm_lab import formats
from mali_gemm_lab.analysis import layer_gains, model_totals
from mali_gemm_lab.analysis.gain.gain import Gain
from mali_gemm_lab.core.errors import MissingDimensions
from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.wording import duration, factor
from mali_gemm_lab.families.support.descriptions import in_words
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.layer_times import draw_layer_times, height_in, layer_label, with_own_bars
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.rivals_view import Configs, RivalsView
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.caught_warnings import warnings_into
from mali_gemm_lab.widgets.controls.source_picker import SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.controls.workload_picker import WorkloadPicker

MOST_SHAPES = 1000
_WIDTH_IN = 8.0
_MOST_LISTED = 25
RECORDING = "exhaustive_gpu"


def model(
    workload: PathLike | Iterable[Problem] = "mobilenet_v2",
    *,
    configs: Configs = None,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    device: str | None = None,
    store: StoreChoice = None,
) -> View:
    """A model's time by layer with ACL's choices and with the best, and what tuning would gain.

    `workload` is what `lab.workload` takes, or problems. `configs` race ACL's choice in place of
    the built-in rivals. The other arguments are as in `explore`.
    """
    if isinstance(workload, str | os.PathLike):
        # A mistake is raised in the cell that made it. The view shows the rest.
        with warnings_into([]), suppress(MissingDimensions):
            formats.workload(workload)
    picker = WorkloadPicker(workload, "Upload a file")
    acl, source = TargetPicker(target, release), SourcePicker(device, store, fallback=RECORDING)
    return ModelView(picker, configs, acl, source)


class ModelView(RivalsView):
    def __init__(
        self, workload: WorkloadPicker, configs: Configs, acl: TargetPicker, source: SourcePicker
    ) -> None:
        super().__init__("model", configs, acl, source)
        self.workload = workload
        self.worth = ipywidgets.HTML().add_class("mgl-worth")
        self._bars = pd.DataFrame()
        self._gain: Gain | None = None
        self._files_in_code: list[str] = []
        self._lay_out()
        self.pane.on_click(self._clicked)
        self.watch(workload)
        self.follow_source()

    def _lay_out(self) -> None:
        self.arrange(
            [self.workload, self.acl, self.source, self.rivals, self.workload.notes],
            folded={"Number type and fast math": self.workload.more, **self.settings},
            below=[self.details, self.again, self.worth],
        )

    @property
    def layers(self) -> pd.DataFrame:
        """`layer_gains` of the frame."""
        if self.frame.empty:
            raise ValueError("nothing is measured yet: press Run")
        return layer_gains(self.frame)

    @property
    def gain(self) -> Gain:
        """The `lab.gain` that is on the screen."""
        if self.frame.empty or self._gain is None:
            raise ValueError("nothing is measured yet: press Run")
        return self._gain

    @property
    def totals(self) -> pd.DataFrame:
        """`model_totals` of the frame."""
        return model_totals(self.layers)

    def update(self, work: Work) -> None:
        name = self.workload.menu.value
        source = self.chosen_source(work)
        problems, listing = self.workload.read(
            None if isinstance(source, Recording) else self.acl.value
        )
        if (distinct := len(set(problems))) > MOST_SHAPES:
            raise ValueError(
                f"{name} has {distinct:,} different shapes, and this view's limit is "
                f"{MOST_SHAPES:,}: split the file"
            )
        title = Path(name).name

        def show(frame: pd.DataFrame, gained: Gain, lines: list[str]) -> None:
            files = self._files_in_code if gained.files else []
            plot = calls.call("lab.plots.layer_times", "frame", *files, name=title)
            self.pane.size = (_WIDTH_IN, height_in(len(gained.table)))
            self.publish(
                frame,
                calls.script(listing, *lines, plot),
                lambda figure: draw_layer_times(gained, figure.subplots(), title),
                str(gained) if len(frame) else "",
            )
            self.details.value = self.details.value or html.paragraph(
                "Click a layer for its configs."
            )
            self._gain, self._bars = gained, with_own_bars(gained.table)
            self.worth.value = "".join(
                html.paragraph(line, "text") for line in gained.details
            ) + _worth_table(gained.table)

        self.time_rivals(work, source, problems, show)

    def clear(self) -> None:
        super().clear()
        self._bars, self.worth.value = pd.DataFrame(), ""

    def _clicked(self, ax: Axes, _x: float, y: float) -> None:
        if 0 <= (place := round(y)) < len(shown := self._bars):
            self.pane.outline(ax, 0, place - 0.5, ax.get_xlim()[1], place + 0.5)
            self.describe(shown.iloc[place])


def _worth_table(layers: pd.DataFrame) -> str:
    worth = layers[layers["worth"]].nlargest(_MOST_LISTED, "saved_us")
    if worth.empty:
        return ""
    bests = [one for one in gain_series.series(worth) if one.name.startswith("best")]
    rows = [
        [
            layer_label(row),
            duration(row.saved_us).replace(" ", "\xa0"),
            factor(row.heuristic_us / row.best_us),
        ]
        + [in_words(getattr(row, f"{one.name}_config")) for one in bests]
        for row in worth.itertuples()
    ]
    header = ["Layer", "The best saves", "Its gain", *(one.heading for one in bests)]
    return html.paragraph("Layers worth tuning", "heading") + html.table(rows, header)
