"""The controls for whose built-in rules are meant: a GPU, and a release of ACL."""

from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import heuristics
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASES
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.targets import gpu_name, model_name
from mali_gemm_lab.plots.html import paragraph
from mali_gemm_lab.widgets.controls.dropdown import dropdown

_GPU = "The GPU whose rules ACL follows. It need not be the device on which the times are taken."
_RELEASE = "The version of Arm Compute Library. Each has rules of its own."


class TargetPicker(ipywidgets.VBox):
    """A menu of GPUs, which stays as it is when the menu `release` changes.

    With no target given, it is g610 until a Mali is found.
    """

    value = traitlets.Instance(TargetRelease)

    def __init__(self, target: str | None = None, release: str = DEFAULT_RELEASE) -> None:
        self._adopts, acl = target is None, TargetRelease.named(target or "g610", release)
        releases = sorted(RELEASES, reverse=True)
        known = [name for one in releases for name in heuristics.targets(one)]
        gpu = (model_name(target or "") or "").lower()
        gpu = gpu if gpu in known and TargetRelease.named(gpu, release) == acl else str(acl.target)
        options = [(gpu_name(name), name) for name in dict.fromkeys(known)]
        self.target = dropdown("ACL's rules for", _GPU, options, gpu)
        self.release = dropdown("ACL release", _RELEASE, releases, acl.release)
        self.remark = ipywidgets.HTML()
        super().__init__([self.target, self.remark], value=acl)
        self.target.observe(lambda _: setattr(self, "_adopts", False), "value")
        for control in (self.target, self.release):
            control.observe(self._changed, "value")
        self._changed()

    def adopt(self, device: DeviceInfo) -> None:
        """Take a Mali's own target, unless another was asked for."""
        if self._adopts and (own := heuristics.device_target(device, self.release.value)):
            self.target.value = own
            self._adopts = True

    def _changed(self, _change: Any = None) -> None:
        gpu = self.target.value
        acl = TargetRelease.named(gpu, self.release.value)
        asked, taken = gpu_name(gpu), gpu_name(str(acl.target))
        remark = f"ACL {acl.release} does not know the {asked}, and takes it for a {taken}."
        self.remark.value = paragraph(remark * (acl.target != gpu), "note")
        self.value = acl
