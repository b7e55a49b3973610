"""The controls for a problem: its sizes, the presets that set them, and its type."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import formats
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, DTYPES, NUMPY_TYPES, Q4, Problem, as_dtype
from mali_gemm_lab.plots.common.labels import type_label
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.size_slider import LARGEST_SIZE, SIZE_WORDS, SizeSlider

TYPE_TOOLTIP = "The kind of number in A, B and the result. Smaller ones are faster and less exact."


def type_options(dtypes: Iterable[str] = DTYPES) -> list[tuple[str, str]]:
    return [(type_label(dtype), dtype) for dtype in dtypes]


def type_picker(dtype: str = "f32", among: Collection[str] = NUMPY_TYPES) -> ipywidgets.Dropdown:
    """By default it lists the types that ACL has."""
    if as_dtype(dtype) == Q4 and Q4 not in among:
        raise ValueError(f"{ACL_LACKS_Q4}: use another dtype here, or lab.widgets.explore")
    return dropdown("Number type", TYPE_TOOLTIP, type_options(among), as_dtype(dtype))


class ShapePicker(ipywidgets.VBox):
    """Sliders for M, N and K. `more` has the batch and presets. `value` can be set too.

    Its other fields come from the last preset or value given: `replace` the type as needed.
    """

    value = traitlets.Instance(Problem)

    def __init__(self, problem: Problem) -> None:
        self.sizes = {
            name: SizeSlider(name, size, max(size, LARGEST_SIZE))
            for name in SIZE_WORDS
            for size in [getattr(problem, name)]
        }
        self.workload = dropdown("Network", "A network whose layers are listed below.", [])
        self.layer = dropdown("Layer", "Take the shape, M×N×K, of one of its layers.", [])
        self.more = [self.workload, self.layer, self.sizes["batch"]]
        super().__init__([self.sizes[name] for name in "mnk"], value=problem)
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
