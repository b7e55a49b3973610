"""The menu of devices and recorded sweeps, which fills in as the devices are found."""

import threading

import ipywidgets
import traitlets

from mali_gemm_lab import formats
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice, unknown_name
from mali_gemm_lab.plots.html import paragraph
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources import device_list
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options

SEARCHING = "Looking for devices…"
_TOOLTIP = "A device of this machine, or times that were recorded on another and ship with the lab."

Source = DeviceSource | Recording


class SourcePicker(ipywidgets.VBox):
    """The devices present and the recorded sweeps. `value` is None until the search has ended.

    `wanted` is a recording's name or part of a device's. Left out, it is the default device or,
    with no OpenCL, the recording `fallback`, by default the first.
    """

    value = traitlets.Any(None)

    def __init__(
        self,
        wanted: str | None = None,
        store: StoreChoice = None,
        description: str = "Measure on",
        fallback: str = "",
    ) -> None:
        self._fallback = Recording(fallback).label
        self.sources: dict[str, Source] = {
            item.label: item for item in map(Recording, formats.recorded_names())
        }
        self.menu = dropdown(description, _TOOLTIP, [SEARCHING, *self.sources])
        self._hint = ipywidgets.HTML()
        super().__init__([self.menu, self._hint])
        self._ready = threading.Event()  # set once observers have seen a source, or none exists
        self._failure: Exception = NoDevice("no device and no recorded sweep was found")
        self._listing = False
        self.menu.observe(self._chosen, "value")
        if wanted in formats.recorded_names():
            self.menu.value = Recording(wanted).label
        threading.Thread(target=self._search, args=(wanted, store), daemon=True).start()

    @property
    def device(self) -> DeviceInfo | None:
        return self.value.info if isinstance(self.value, DeviceSource) else None

    def source(self, work: Work) -> Source:
        """The value, waiting for the search if need be. Call it from `View.update`."""
        while not self._ready.wait(0.05):
            work.check()
        work.check_current()
        if self.value is None:
            raise self._failure
        return self.value

    def _chosen(self, _change: object = None) -> None:
        if not self._listing:
            self.value = self.sources.get(self.menu.value)
            self._ready.set()

    def _search(self, wanted: str | None, store: StoreChoice) -> None:
        def tell(message: str) -> None:
            self._hint.value += paragraph(message)

        try:
            listed = device_list.find_devices(may_install=not wanted, tell=tell)
            found, self._hint.value = [DeviceSource(*item, store) for item in listed.items()], ""
        except Exception as error:  # or the view would wait for this thread for ever
            found, self._failure = [], error
            self._hint.value = paragraph(f"Only recordings can be shown: {error}")
        try:
            self.sources = {item.label: item for item in found} | self.sources
            part = (wanted or "").strip().casefold()
            matches = [label for label in self.sources if part in label.casefold()]
            matches += [item.label for item in found if part in item.info.driver.casefold()]
            if not (part or found):
                matches.insert(0, self._fallback)
            self._listing = True
            set_options(self.menu, list(self.sources), *matches)
            if wanted and not matches and self.value is None:
                self._failure = unknown_name("device or recording", wanted, self.sources)
                self.menu.value = None
            self._listing = False
            self._chosen()
        finally:
            self._ready.set()
