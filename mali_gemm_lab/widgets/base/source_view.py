"""The base of the views that time one source against one target's rules."""

import ipywidgets

from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.sweeping_view import SweepingView
from mali_gemm_lab.widgets.controls.source_picker import SEARCHING, Source, SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker


class SourceView(SweepingView):
    def __init__(self, name: str, acl: TargetPicker, source: SourcePicker) -> None:
        super().__init__(name)
        self.acl, self.source = acl, source
        self.watch(acl)

    @property
    def settings(self) -> dict[str, list[ipywidgets.Widget]]:
        """The last of the folded sections."""
        return {"ACL's release, and when to measure": [self.acl.release, self.automatic]}

    def follow_source(self) -> None:
        """Start the first update. Call it once the view is arranged."""
        self.source.observe(self.refit, "value")
        self.refit()

    def refit(self, _change: object = None) -> None:
        source = self.source.value
        with self.changing():
            self.fit_controls(source)
            if isinstance(source, DeviceSource):
                self.acl.adopt(source.info)

    def fit_controls(self, source: Source | None) -> None:
        """A subclass offers here what suits the source, which is None until one is found."""

    def chosen_source(self, work: Work) -> Source:
        if self.source.value is None:
            self.bar.tell(SEARCHING)
        return self.source.source(work)
