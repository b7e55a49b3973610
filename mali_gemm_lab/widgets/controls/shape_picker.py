"""The controls for a problem: its sizes, the presets that set them, and its type."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import formats
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem, as_dtype
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.size_slider import LARGEST_SIZE, SizeSlider

_SIZES = {"m": "M", "n": "N", "k": "K", "batch": "Batch"}


def type_picker(dtype: str = "f32") -> ipywidgets.Dropdown:
    return dropdown("Type", list(NUMPY_TYPES), as_dtype(dtype))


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
        built_in = {name: partial(formats.workload, name) for name in formats.workload_names()}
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
            self.value = self.value.resized(**sizes)


def _shape(problem: Problem) -> str:
    return str(problem).split()[0].replace("x", "×")
