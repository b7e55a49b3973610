"""The base of the views that time rivals against ACL's choice on many shapes."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.frame import rows_of_problem
from mali_gemm_lab.analysis.gain.gain import Gain, gain_so_far
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.sweeps.rivals import rivals
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.source_view import SourceView
from mali_gemm_lab.widgets.controls.dropdown import dropdown
from mali_gemm_lab.widgets.controls.source_picker import Source, SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.panes.details import layer_details

Configs = Config | str | Iterable[Config | str] | None
# It takes the rows, their gain, and the Python that goes from `problems` to `frame`.
Show = Callable[[pd.DataFrame, Gain, list[str]], object]

_GIVEN = "the ones that you gave"
_PER_FAMILY = {"a few: quick": 0, "more: takes minutes": 8, "many: takes long": 48}
_RIVALS = (
    "Which configs are timed against ACL's choice. A few is four common block sizes. More adds 8 "
    "configs of each kernel family, and many adds 48."
)


class RivalsView(SourceView):
    def __init__(
        self, name: str, configs: Configs, acl: TargetPicker, source: SourcePicker
    ) -> None:
        super().__init__(name, acl, source)
        self._given = [] if configs is None else families.as_configs(configs)
        self.rivals = dropdown(
            "Other configs", _RIVALS, [_GIVEN] * (configs is not None) + list(_PER_FAMILY)
        )
        self.watch(self.rivals)

    def fit_controls(self, source: Source | None) -> None:
        self.rivals.disabled = isinstance(source, Recording)  # all of its configs take part

    def chosen_source(self, work: Work) -> Source:
        self.details.value = ""
        return super().chosen_source(work)

    def time_rivals(
        self,
        work: Work,
        source: Source,
        problems: Sequence[Problem],
        show: Show,
        also: Iterable[Config] = (),
        remark: str = "",
    ) -> None:
        """Give `show` ever more rows. On a device, every problem has a row in the gains."""
        acl, level = self.acl.value, self.rivals.value
        question, planned = Question(problems, [], acl, any_config=True), None
        code = [f"frame = {calls.sweep_call(source, acl, 'problems', 'None')}"]
        if isinstance(source, DeviceSource):
            planned = source.planned(question)
            configs = self._given
            if level != _GIVEN:
                configs = rivals(problems, source.info, _PER_FAMILY[level])
            question = Question(problems, families.as_configs([*configs, *also]), acl)
            sweep = calls.sweep_call(source, acl, "problems", "configs")
            code = [calls.configs_line(question.configs), f"frame = {sweep}"]

        def show_gains(frame: pd.DataFrame) -> None:
            if isinstance(source, Recording) and frame.empty:
                lacks = source.lacks(question, source.known(question))
                raise ValueError(f"{lacks} Choose another recording, or a device.")
            show(frame, gain_so_far(frame, planned=planned), code)

        self.sweep(work, source, question, show_gains, remark)

    def describe(self, layer: pd.Series) -> None:
        """Below the picture, show ACL's choice and the best configs for one shape."""
        if not self.frame.empty:
            rows = rows_of_problem(self.frame, layer)
            self.details.value = layer_details(layer, rows, self.source.device)
            self.select(lambda shown: rows_of_problem(shown, layer))
