"""The control for whose built-in rules are meant: a GPU, and a release of ACL."""

from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import heuristics
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASES
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options


class TargetPicker(ipywidgets.VBox):
    """The targets listed follow the release. With none given, it is g610 until a Mali is found."""

    value = traitlets.Instance(TargetRelease)

    def __init__(self, target: str | None = None, release: str = DEFAULT_RELEASE) -> None:
        self._adopts, acl = target is None, TargetRelease.named(target or "g610", release)
        self.target = dropdown("Target", heuristics.targets(acl.release), acl.target)
        self.release = dropdown("ACL release", sorted(RELEASES, reverse=True), acl.release)
        super().__init__([self.target, self.release], value=acl)
        self._listing = False
        self.release.observe(self._list_targets, "value")
        self.target.observe(self._changed, "value")

    def adopt(self, device: DeviceInfo) -> None:
        """Take the first device's own target, unless one was asked for."""
        if self._adopts:
            self._adopts = False
            own = heuristics.device_target(device, self.release.value)
            self.target.value = own or self.target.value

    def _list_targets(self, change: Any) -> None:
        same_gpu = heuristics.resolve_target(self.target.value, change.new)
        self._listing = True
        set_options(self.target, heuristics.targets(change.new), same_gpu)
        self._listing = False
        self._changed()

    def _changed(self, _change: Any = None) -> None:
        if not self._listing:
            self.value = TargetRelease(self.target.value, self.release.value)
