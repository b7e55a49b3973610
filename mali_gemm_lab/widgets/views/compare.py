"""The view of notebook 7-compare: two devices, stores, recordings or files, shape by shape."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes

from mali_gemm_lab import analysis, families, plots
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.analysis.point_changes import changes_summary
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.core.wording import counted, number
from mali_gemm_lab.families.support.descriptions import in_words
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.common.labels import shape_label
from mali_gemm_lab.plots.comparison import comparison_size, comparison_summary, drawn_rows
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.sweeping_view import SweepingView
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.dropdown import dropdown
from mali_gemm_lab.widgets.controls.results_picker import (
    Results,
    ResultsPicker,
    SavedResults,
    titles,
)
from mali_gemm_lab.widgets.controls.source_picker import Source
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker

_BASES = {"Fastest common config": "shared", "Each side's fastest": "best", "ACL's choice": "acl"}
# Layers of MobileNetV2, and configs that the exhaustive recordings have.
_SHAPES = [(3136, 144, 24), (784, 32, 192), (196, 384, 64), (49, 160, 960), (1, 1000, 1280)]
_BLOCKS: dict[str, Any] = {"m0": [1, 4], "n0": [4, 16], "k0": 4}
_MOST_LISTED = 200


def compare(
    a: Results = "exhaustive_cpu",
    b: Results = "exhaustive_gpu",
    *,
    by: str = "shared",
    problems: Problem | Iterable[Problem] | None = None,
    configs: Config | str | Iterable[Config | str] | None = None,
    target: str = "g610",
    release: str = DEFAULT_RELEASE,
    store: StoreChoice = None,
) -> View:
    """Two sides, shape by shape. Each is a frame, a store or CSV, a recording, or a device here.

    A device measures `configs` and ACL's choice for `target` on `problems`: by default, four
    configs on five layers of MobileNetV2. `frame` is that of `analysis.compare`.
    """
    if by not in _BASES.values():
        raise ValueError(f"by={by!r} is no way to compare: use {', '.join(_BASES.values())}")
    if problems is None:
        problems = [Problem(*shape) for shape in _SHAPES]
    if configs is None:
        configs = families.space(families.usual_family(), **_BLOCKS)
    points = as_problems(problems), families.as_configs(configs)
    acl = TargetPicker(target, release)
    sides = ResultsPicker("A", a, store), ResultsPicker("B", b, store)
    return CompareView(*sides, by, *points, acl)


class _Reopening(Work):
    """An update that shows a saved comparison in place of the two sides."""

    def __init__(self, name: str, table: pd.DataFrame) -> None:
        super().__init__(measure=False)
        self.name, self.table = name, table


class CompareView(SweepingView):
    def __init__(
        self,
        a: ResultsPicker,
        b: ResultsPicker,
        by: str,
        problems: list[Problem],
        configs: list[Config],
        acl: TargetPicker,
    ) -> None:
        super().__init__("compare")
        self.a, self.b, self.acl = a, b, acl
        self._points = problems, configs
        self.by = dropdown(
            "Compare by",
            "Which config's time stands for each side, shape by shape.",
            list(_BASES.items()),
            by,
        )
        self._more = ipywidgets.HTML()
        hint = (
            f"A device of this machine measures ACL's choice and {counted(len(configs), 'config')} "
            f"on {counted(len(problems), 'shape')}."
        )
        self.arrange(
            [a, b, self.by],
            folded={
                "If a side is a device here": [layout.hint(hint), acl, acl.release, self.automatic]
            },
            below=[self.details, self._more],
        )
        self.watch(a, b, self.by, acl)
        for side in (a, b):
            side.reopen = self._reopen
            side.setup.observe(partial(self._setup_chosen, side), "value")
        self.pane.on_click(self._clicked)
        self.refresh()

    def _setup_chosen(self, side: ResultsPicker, _change: Any) -> None:
        if not side.listing_setups:
            self.refresh()

    def _reopen(self, name: str, table: pd.DataFrame) -> None:
        self._background.start(_Reopening(name, table))

    def update(self, work: Work) -> None:
        if isinstance(work, _Reopening):
            self._show(work.table, "", "", ("", ""))
            self.note(
                f"This is the comparison that was saved as {work.name}. Press Run to compare "
                "the results in the menus instead."
            )
            self.bar.tell("", 1)
            return
        question, by = Question(*self._points, self.acl.value), self.by.value
        sources, frames, lines = [side.source(work) for side in (self.a, self.b)], [], []
        live = [i for i, source in enumerate(sources) if isinstance(source, DeviceSource)]
        if live:
            lines += [calls.problems_line(question.problems), calls.configs_line(question.configs)]
        total = 0
        for side, source in zip((self.a, self.b), sources, strict=True):
            if isinstance(source, DeviceSource):
                known = source.known(question)
                rows, total = known.frame, total + known.total
            else:
                rows = source.rows
            rows, narrowing = side.one_setup(rows, self.a.setup.value if side is self.b else "")
            frames.append(rows)
            lines += [f"{side.side.lower()} = {_python(source, question)}", *narrowing]
        names = titles(*sources)
        code = calls.script(
            "from mali_gemm_lab import analysis",
            "",
            *lines,
            f"frame = {calls.call('analysis.compare', 'a', 'b', by=by)}",
            calls.call("lab.plots.comparison", "frame", **({"names": names} if any(names) else {})),
        )

        def show(side: int, rows: pd.DataFrame) -> None:
            frames[side] = rows
            if any(frames[i].empty for i in live):
                self.clear()
            else:
                changes = changes_summary(analysis.changes(*frames), "B", "A")
                self._show(analysis.compare(frames[0], frames[1], by), changes, code, names)

        if live:
            done = sum(len(self.sweep(work, sources[i], question, partial(show, i))) for i in live)
            self.tell_outcome(work, done, total)
        else:
            show(0, frames[0])
            self.bar.tell(
                f"{counted(len(frames[0]), 'measurement')} in A, {len(frames[1]):,} in B", 1
            )

    def _show(self, table: pd.DataFrame, changes: str, code: str, names: tuple[str, str]) -> None:
        self.pane.size = comparison_size(table)
        headline, *more = comparison_summary(table)
        self.publish(table, code, partial(plots.comparison, table, names=names), headline)
        self.details.value = html.paragraph("Click a shape for its configs and times.")
        apart = table[table["reason"] != ""]
        rows = [
            (shape_label(problem_of(row), True), row.name, row.reason)
            for row in apart.head(_MOST_LISTED).itertuples()
        ]
        rows += [("…", "", "the rest are in the CSV")] * (len(apart) > len(rows))
        listing = html.folded(f"Shapes not compared: {len(apart):,}", html.table(rows))
        said = "".join(html.paragraph(sentence, "text") for sentence in (*more, changes))
        self._more.value = said + listing * bool(rows)

    def clear(self) -> None:
        super().clear()
        self._more.value = ""

    def _clicked(self, ax: Axes, _x: float, y: float) -> None:
        table, place = self.frame, round(y)
        if table.empty or not 0 <= place < len(rows := drawn_rows(table)):
            return
        row, (left, right) = rows.iloc[place], ax.get_xlim()
        self.pane.outline(ax, left, place - 0.5, right, place + 0.5)
        sides = [
            (
                side.upper(),
                number(row[f"{side}_us"]),
                in_words(row[f"{side}_config"]),
                row[f"{side}_emulated"] or "–",
                f"{row[f'{side}_configs']:,}",
            )
            for side in "ab"
        ]
        page = html.paragraph(f"{shape_label(problem_of(row), True)}  {row['name']}", "heading")
        page += html.table(sides, ["", "µs", "Config", "Emulated", "Configs"])
        if row["shared_configs"] > 1:
            page += html.paragraph(
                f"Of {row['shared_configs']:,} common configs, A's winner takes "
                f"{row['a_best_on_b']:.2f}× the best time on B, and B's "
                f"{row['b_best_on_a']:.2f}× on A."
            )
        self.details.value = page


def _python(source: Source, question: Question) -> str:
    if isinstance(source, DeviceSource):
        return calls.sweep_call(source, question.acl, "problems", "configs")
    if isinstance(source, SavedResults):
        return source.python
    return calls.call("lab.formats.recorded", repr(source.name))
