"""Controls for the problem and the rules. Each has a `value` that `View.watch` can observe."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import formats, heuristics
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem, as_dtype
from mali_gemm_lab.heuristics.acl.releases import RELEASES
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.widgets.base.markup import labelled

LARGEST_SIZE = 65_536
_STEPS_PER_DOUBLING = 4
_SIZES = {"m": "M", "n": "N", "k": "K", "batch": "Batch"}


def dropdown(description: str, options: Any, value: Any = None) -> ipywidgets.Dropdown:
    chosen = {} if value is None else {"value": value}
    return ipywidgets.Dropdown(options=options, **chosen, **labelled(description))


def set_options(control: ipywidgets.Dropdown, options: Sequence[Any], *preferred: Any) -> None:
    """Change a dropdown's plain options. It keeps its value if it can, else takes a preferred."""
    wanted = [value for value in (control.value, *preferred, *options) if value in options]
    if tuple(options) != control.options:
        with control.hold_sync():
            control.options = tuple(options)
            control.value = wanted[0] if wanted else None


def type_picker(dtype: str = "f32") -> ipywidgets.Dropdown:
    return dropdown("Type", list(NUMPY_TYPES), as_dtype(dtype))


class SizeSlider(ipywidgets.HBox):
    """A size from 1 to 65,536: a logarithmic slider, and a box for the exact number."""

    value = traitlets.Int(1)

    def __init__(self, description: str, value: int = 1, largest: int = LARGEST_SIZE) -> None:
        if not 1 <= value <= largest:
            raise ValueError(f"{description}={value} is off the slider: use 1 to {largest:,}")
        # 1, 2, 3 ... 8, 10, 12, 14, 16, 20 ...: round numbers, as layers have.
        shifts = range(largest.bit_length())
        steps = range(_STEPS_PER_DOUBLING, 2 * _STEPS_PER_DOUBLING)
        sizes = {(step << shift) // _STEPS_PER_DOUBLING for shift in shifts for step in steps}
        self._stops = sorted(size for size in sizes if size <= largest)
        self.slider = ipywidgets.IntSlider(
            max=len(self._stops) - 1, readout=False, **labelled(description)
        )
        self.slider.layout.flex = "1"
        self.entry = ipywidgets.BoundedIntText(1, min=1, max=largest, layout={"width": "74px"})
        super().__init__([self.slider, self.entry])
        self.add_class(f"mgl-size-{description.lower()}")
        self.slider.observe(self._slid, "value")
        self.observe(lambda _: setattr(self.slider, "value", self._nearest_stop()), "value")
        traitlets.link((self, "value"), (self.entry, "value"))
        self.value = value

    @traitlets.validate("value")
    def _bounded(self, proposal: Any) -> int:
        return min(max(proposal.value, 1), self.entry.max)

    def _nearest_stop(self) -> int:
        distances = [abs(math.log(stop / self.value)) for stop in self._stops]
        return distances.index(min(distances))

    def _slid(self, change: Any) -> None:
        if change.new != self._nearest_stop():
            self.value = self._stops[change.new]


class ShapePicker(ipywidgets.VBox):
    """Sliders for M, N, K and batch, and presets. `value` is a Problem, and can be set.

    Its other fields come from the last preset or value given: `replace` the type as needed.
    """

    value = traitlets.Instance(Problem)

    def __init__(self, problem: Problem) -> None:
        self.sizes = {
            name: SizeSlider(label, size, max(size, LARGEST_SIZE))
            for name, label in _SIZES.items()
            for size in [getattr(problem, name)]
        }
        self.workload, self.layer = dropdown("Workload", []), dropdown("Layer", [])
        super().__init__([self.workload, self.layer, *self.sizes.values()], value=problem)
        self._presets: dict[str, Callable[[], Iterable[Problem]]] = {}
        self._layers: dict[str, Problem] = {}
        self._following = False
        self.observe(self._follow_value, "value")
        self.workload.observe(self._list_layers, "value")
        self.layer.observe(self._take_layer, "value")
        for slider in self.sizes.values():
            slider.observe(self._take_sizes, "value")
        self.offer({})

    def offer(self, presets: Mapping[str, Callable[[], Iterable[Problem]]]) -> None:
        """List these presets, such as a recording's shapes, before the built-in workloads."""
        built_in = {name: _loader(name) for name in formats.workload_names()}
        self._presets = {**presets, **built_in}
        with self._quietly():
            set_options(self.workload, list(self._presets), "mobilenet_v2")
            self.workload.value = next(iter(presets), self.workload.value)
            self._list_layers()

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Controls that change in here follow the value, and do not set it."""
        before, self._following = self._following, True
        try:
            yield
        finally:
            self._following = before

    def _list_layers(self, _change: Any = None) -> None:
        problems = dict.fromkeys(self._presets[self.workload.value or "mobilenet_v2"]())
        self._layers = {f"{_shape(p)}  {p.name or ''}".strip(): p for p in problems}
        with self._quietly():
            self.layer.options = list(self._layers)
            self._follow_value()
        if not self._following and self.layer.value is None:
            self.layer.index = 0

    def _follow_value(self, _change: Any = None) -> None:
        with self._quietly():
            for name, slider in self.sizes.items():
                slider.entry.max = max(slider.entry.max, getattr(self.value, name))
                slider.value = getattr(self.value, name)
            dtype = self.value.dtype
            same = (k for k, p in self._layers.items() if replace(p, dtype=dtype) == self.value)
            self.layer.value = next(same, None)

    def _take_layer(self, change: Any) -> None:
        if not self._following and change.new:
            self.value = self._layers[change.new]

    def _take_sizes(self, _change: Any) -> None:
        if not self._following:
            sizes: dict[str, Any] = {name: slider.value for name, slider in self.sizes.items()}
            self.value = replace(self.value, **sizes, name=None)


def _loader(name: str) -> Callable[[], list[Problem]]:
    return lambda: formats.workload(name)


def _shape(problem: Problem) -> str:
    return str(problem).split()[0].replace("x", "×")


class RulesPicker(ipywidgets.VBox):
    """Whose rules: `value` is (target, release). The targets listed follow the release.

    With no target, it is g610 until `adopt` is given a Mali.
    """

    value = traitlets.Tuple()

    def __init__(self, target: str | None = None, release: str = DEFAULT_RELEASE) -> None:
        self._adopts = target is None
        release = heuristics.normalise_release(release)
        target = heuristics.resolve_target(target or "g610", release)
        self.target = dropdown("Target", heuristics.targets(release), target)
        self.release = dropdown("ACL release", sorted(RELEASES, reverse=True), release)
        super().__init__([self.target, self.release], value=(target, release))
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
            self.value = (self.target.value, self.release.value)
