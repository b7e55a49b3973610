"""An editor for a user's kernel, which shows each compiler error at its line."""

from collections.abc import Callable
from typing import Any

import traitlets

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.widgets.panes.scripted import Scripted


class KernelEditor(Scripted, script="editor.js"):
    """`value` is the source, and `errors` has a message for some of its line numbers."""

    value = traitlets.Unicode().tag(sync=True)
    description = traitlets.Unicode("Kernel source").tag(sync=True)
    errors = traitlets.Dict().tag(sync=True)

    def __init__(self, family: type[CustomConfig], on_run: Callable[[], object]) -> None:
        tooltip = "Your kernel in OpenCL C. Press Run or Shift+Enter to check and time it."
        super().__init__(value=family.source, tooltip=tooltip)
        self.family, self._on_run = family, on_run
        self.on_msg(self._run)

    def take_source(self) -> None:
        """Make `family` the kernel that is in the editor, or else the one last defined."""
        old, newest = self.family, families.family_named(self.family.family)
        if self.value != old.source:
            newest = families.custom_family(
                old.family, self.value, old.kernel_name, old.global_size
            )
        if issubclass(newest, CustomConfig):
            self.family, self.value = newest, newest.source

    def current(self, config: Config) -> Config:
        """The same parameters for the source that was last taken, if `config` is of this kernel."""
        return self.family(**config.parameters()) if config.family == self.family.family else config

    def _run(self, _widget: Any, message: dict[str, str], _buffers: Any) -> None:
        self.value = message["source"]
        self._on_run()
