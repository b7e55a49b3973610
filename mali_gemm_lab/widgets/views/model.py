"""The view of a whole model: time by layer, the total gain, and the layers worth the effort."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes

from mali_gemm_lab import formats
from mali_gemm_lab.analysis import layer_gains, model_totals
from mali_gemm_lab.analysis.totals import LEAST_OF_THE_TIME
from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem, as_problems
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.layer_times import draw as draw_layer_times
from mali_gemm_lab.plots.layer_times import duration, height_in, with_own_bars
from mali_gemm_lab.plots.layer_times import label as layer_label
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.rivals import Configs, Contest, problems_call, stand_ins
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.pickers import dropdown, set_options
from mali_gemm_lab.widgets.controls.source_picker import SourcePicker
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

MOST_SHAPES = 1000
_WIDTH_IN = 8.0
_MOST_LISTED = 25
_AS_LISTED = "as listed"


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
    return Model(workload, configs, target, release, device, store)


class Model(Contest):
    def __init__(
        self,
        workload: PathLike | Iterable[Problem],
        configs: Configs,
        target: str | None,
        release: str,
        device: str | None,
        store: StoreChoice,
    ) -> None:
        source = SourcePicker(device, store, fallback="exhaustive_gpu")
        super().__init__("model", FigurePane(), source, configs, target, release)
        # By name in the menu: what `lab.workload` takes, an upload's bytes, or problems.
        self._models: dict[str, str | bytes | list[Problem]] = {
            name: name for name in formats.workload_names()
        }
        if isinstance(workload, str | os.PathLike):
            formats.workload(workload)  # a mistake is raised in the cell that made it
            name = os.fspath(workload)
            self._models[name] = name
        else:
            self._models[name := "my model"] = as_problems(workload)
        self.workload = dropdown("Workload", list(self._models), name)
        self.upload = ipywidgets.FileUpload(
            description="Upload a shape file",
            layout={"width": "auto", "margin": "2px 2px 2px 114px"},
        )
        self.dtype = dropdown("Type", [_AS_LISTED, *NUMPY_TYPES])
        self.worth = ipywidgets.HTML().add_class("mgl-worth")
        self._bars = pd.DataFrame()
        hint = "A CSV file with the columns m, n and k. Click a layer's bars for its kernels."
        self.arrange(
            ["Model", self.workload, self.upload, self.dtype,
             ipywidgets.HTML(markup.paragraph(hint)),
             "Device and rules", self.source, self.rules, self.rivals],
            below=[self.details, self.worth],
        )  # fmt: skip
        self.pane.on_click(self._clicked)
        self.upload.observe(self._uploaded, "value")
        self.watch(self.workload, self.dtype)
        self.follow_source()

    @property
    def layers(self) -> pd.DataFrame:
        """`layer_gains` of the frame."""
        if self.frame.empty:
            raise ValueError("nothing is measured yet: press Run")
        return layer_gains(self.frame)

    @property
    def totals(self) -> pd.DataFrame:
        """`model_totals` of the frame."""
        return model_totals(self.layers)

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            name = file["name"] + " (uploaded)" * (file["name"] in formats.workload_names())
            self._models[name] = bytes(file["content"])
            with self.changing():
                set_options(self.workload, list(self._models))
                self.workload.value = name

    def _problems(self, name: str) -> tuple[list[Problem], str]:
        """The layers, and Python that gives them."""
        held, typed = self._models[name], {}
        if self.dtype.value != _AS_LISTED:
            typed = {"dtype": self.dtype.value}
        if isinstance(held, str):
            code = calls.call("lab.workload", repr(held), **typed)
            return formats.workload(held, **typed), f"problems = {code}"
        problems = _read_upload(name, held) if isinstance(held, bytes) else held
        problems = [replace(problem, **typed) for problem in problems]
        return problems, problems_call(problems)  # an upload is not on the kernel's machine

    def update(self, work: Work) -> None:
        name = self.workload.value
        problems, listing = self._problems(name)
        if (distinct := len(set(problems))) > MOST_SHAPES:
            raise ValueError(
                f"{name} has {distinct:,} different shapes, and this view's limit is "
                f"{MOST_SHAPES:,}: split the file, or use lab.tune"
            )
        title = Path(name).name

        def show(frame: pd.DataFrame, layers: pd.DataFrame, sweep: list[str]) -> None:
            plot = calls.call("lab.plots.layer_times", "frame", name=title)
            self.pane.size = (_WIDTH_IN, height_in(len(layers)))
            self.publish(
                frame,
                calls.script(listing, *sweep, plot),
                lambda figure: draw_layer_times(layers, figure.subplots(), title),
                _verdict(layers, len(problems)) + stand_ins(frame),
            )
            self._bars, self.worth.value = with_own_bars(layers), _worth_table(layers)

        self.contest(work, self.chosen_source(work), problems, show)

    def clear(self) -> None:
        super().clear()
        self._bars, self.worth.value, self.details.value = pd.DataFrame(), "", ""

    def _clicked(self, ax: Axes, _x: float, y: float) -> None:
        if 0 <= (place := round(y)) < len(shown := self._bars):
            self.pane.outline(ax, 0, place - 0.5, ax.get_xlim()[1], place + 0.5)
            self.describe(shown.iloc[place])


def _read_upload(name: str, content: bytes) -> list[Problem]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload").with_suffix(Path(name).suffix)
        path.write_bytes(content)
        try:
            return formats.workload(path)
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), name)) from None


def _verdict(layers: pd.DataFrame, listed: int) -> str:
    totals = model_totals(layers).iloc[0]
    if not (timed := totals["timed_layers"]):
        return ""
    scope = f"All {listed:,} layers" if timed == listed else f"{timed:,} of the {listed:,} layers"
    takes = f"{scope} take {duration(totals['heuristic_us'])} on this device with ACL's choices."
    if totals["speedup"] <= 1:
        return f"{takes} There is no gain: nothing measured beats them beyond noise."
    bests = [
        f"With the {one.label}: {duration(us)}, {totals['heuristic_us'] / us:.2f}× as fast."
        for one in gain_series.series(layers)[1:]
        for us in [totals[f"{one.name}_us"]]
    ]
    worth = layers[layers["worth"]]
    where = f"No single shape saves {LEAST_OF_THE_TIME:.0%} of the time."
    if len(worth):
        part = worth["saved_us"].sum() / layers["saved_us"].sum()
        where = f"Tuning {len(worth)} of the {len(layers)} shapes gives {part:.0%} of that gain."
    return " ".join([takes, *bests, where])


def _worth_table(layers: pd.DataFrame) -> str:
    worth = layers[layers["worth"]].nlargest(_MOST_LISTED, "saved_us")
    if worth.empty:
        return ""
    bests = gain_series.series(worth)[1:]
    rows = [
        [layer_label(row), duration(row.saved_us).replace(" ", "\xa0"), f"{row.speedup:.2f}×"]
        + [getattr(row, f"{one.name}_config").replace(",", ", ") for one in bests]
        for row in worth.itertuples()
    ]
    header = ["Layer", "Saves", "Gain", *(one.label[0].upper() + one.label[1:] for one in bests)]
    return markup.paragraph("Worth the effort", "heading") + markup.table(rows, header)
