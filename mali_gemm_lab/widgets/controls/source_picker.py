"""The menu of devices and recorded sweeps, which fills in as the devices are found."""

import threading
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import formats
from mali_gemm_lab.core.address import is_address
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice, unknown_name
from mali_gemm_lab.plots.html import paragraph
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources import device_list
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.layout import labelled
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options

SEARCHING = "Looking for devices…"
ELSEWHERE = "Another phone or board…"
_TOOLTIP = (
    "A device of this machine, a phone or a board, or times that were recorded on another machine "
    "and ship with the lab."
)
_ADDRESS_TOOLTIP = "A board as ssh://user@host, or a phone as adb:// or adb://SERIAL."
_ADDRESS_HINT = "Type an address and press Enter. A phone that is plugged in is now in the menu."

Source = DeviceSource | Recording


class SourcePicker(ipywidgets.VBox):
    """The devices present and the recorded sweeps. `value` is None until the search has ended.

    `wanted` is a recording's name, part of a device's, or an address. Left out, it is the default
    device or, with no OpenCL, the recording `fallback`, by default the first. A phone or a board is
    reached only once it is chosen, and `value` is None until it answers.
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
        self._store = store
        self._addresses: dict[str, str] = {}  # by label
        self._attempt = object()  # of the latest choice
        self.address = ipywidgets.Text(
            placeholder="ssh://user@host",
            continuous_update=False,
            **labelled("Address", _ADDRESS_TOOLTIP),
        )
        self.address.layout.display = "none"
        self.address.observe(self._typed, "value")
        self._hint = ipywidgets.HTML()
        super().__init__([self.menu, self.address, self._hint])
        self._ready = threading.Event()  # set once observers have seen a source, or none exists
        self._failure: Exception = NoDevice("no device and no recorded sweep was found")
        self._listing = False
        self.menu.observe(self._chosen, "value")
        if wanted in formats.recorded_names():
            self.menu.value = Recording(wanted).label
        threading.Thread(target=self._search, args=(wanted,), daemon=True).start()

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

    def _list(self, chosen: str | None) -> None:
        """Renew the menu, with nothing taken for the user's choice."""
        live = [label for label, item in self.sources.items() if isinstance(item, DeviceSource)]
        labels = dict.fromkeys([*live, *self._addresses, ELSEWHERE, *self.sources])
        self._listing = True
        set_options(self.menu, list(labels))
        self.menu.value = chosen
        self._listing = False

    def _chosen(self, change: Any = None) -> None:
        if self._listing:
            return
        if (label := self.menu.value) == ELSEWHERE:
            self._addresses |= device_list.attached_phones()
            self._list(change and change["old"])
            self.address.layout.display, self._hint.value = None, paragraph(_ADDRESS_HINT)
            return
        self._attempt = attempt = object()
        if self._addresses:
            self._hint.value = ""
        if label in self._addresses:
            self._ready.clear()
            self.value = None
            threading.Thread(target=self._connect, args=(label, attempt), daemon=True).start()
        else:
            self.value = self.sources.get(label)
            self._ready.set()

    def _typed(self, _change: object = None) -> None:
        if typed := self.address.value.strip():
            self.address.value = ""  # so that the same address can be tried again
            address = typed if is_address(typed) else f"ssh://{typed}"
            self._addresses[address] = address
            self._list(address)
            self._chosen()

    def _connect(self, label: str, attempt: object) -> None:
        address, found = self._addresses[label], None
        self._hint.value = paragraph(f"Connecting to {address}. The first time takes a minute.")
        try:
            info = device_list.reach(address)
            found = DeviceSource(info.remote.address if info.remote else address, info, self._store)
        except Exception as error:  # or the view would wait for this thread for ever
            self._failure = error
        if attempt is self._attempt:
            self._hint.value = (
                "" if found else paragraph("Not connected. Type an address to try again.")
            )
            self.address.layout.display = "none" if found else None
            self.value = found
            self._ready.set()

    def _search(self, wanted: str | None) -> None:
        wanted = wanted or device_list.default_address()

        def tell(message: str) -> None:
            self._hint.value += paragraph(message)

        try:
            listed = device_list.find_devices(may_install=not wanted, tell=tell)
            found, self._hint.value = (
                [DeviceSource(*item, self._store) for item in listed.items()],
                "",
            )
        except Exception as error:  # or the view would wait for this thread for ever
            found, self._failure = [], error
            self._hint.value = paragraph(f"Only recordings can be shown: {error}")
        try:
            self.sources = {item.label: item for item in found} | self.sources
            self._addresses |= device_list.attached_phones()
            if is_address(wanted):
                self._addresses.setdefault(wanted, wanted)
            part = wanted.strip().casefold()
            matches = [wanted] if wanted in self._addresses else []
            labels = [*self.sources, *self._addresses] if part else list(self.sources)
            matches += [label for label in labels if part in label.casefold()]
            matches += [item.label for item in found if part in item.info.driver.casefold()]
            if self._fallback in self.sources and not (part or found):
                matches.insert(0, self._fallback)
            if self.menu.value != SEARCHING:  # the user was quicker
                matches.insert(0, self.menu.value)
            if not matches:
                self._failure = unknown_name("device or recording", wanted, self.sources)
            self._list(matches[0] if matches else None)
            self._chosen()
        except BaseException:
            self._ready.set()
            raise
