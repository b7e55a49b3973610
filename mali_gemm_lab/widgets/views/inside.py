"""The view of notebook 5-inside-a-kernel: packed operands, and each work-item's block."""

import time
from collections.abc import Sequence
from typing import Any

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mali_gemm_lab import families
from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, Q4, Problem
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.bases.mmul import LANES, SIDE
from mali_gemm_lab.families.support.descriptions import BLOCK_SIZES, parameter_words
from mali_gemm_lab.heuristics.acl import kernel_types
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots.kernel_layout import drawing
from mali_gemm_lab.plots.kernel_layout.work_items import LARGEST_SIZE, KernelLayout, layout_summary
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.layout import checkbox, labelled
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.shape_picker import type_options, type_picker
from mali_gemm_lab.widgets.controls.size_slider import SIZE_WORDS
from mali_gemm_lab.widgets.panes.listing_panel import ListingPanel, listed_kernel

_FIRST_PROBLEM = Problem(11, 10, 6)
_FIRST_FAMILY = families.acl_family(kernel_types.RESHAPED, "f32").family
_FIRST_CONFIG = f"{_FIRST_FAMILY}(m0=4,n0=4,k0=4,v0=2,h0=2,rhs_interleave=1)"
_LARGEST = {"m0": 8, "n0": 16, "k0": 16, "v0": 8, "h0": 8}
_FLAGS = ("lhs_interleave", "lhs_transpose", "rhs_interleave", "rhs_transpose")


def inside(problem: Problem = _FIRST_PROBLEM, config: Config | str = _FIRST_CONFIG) -> View:
    """A live `lab.plots.kernel_layout`, with the figures and disassembly of Mesa's compiler.

    The arguments are the controls' first values.
    """
    if getattr(problem, "dtype", None) == Q4:
        raise ValueError(f"this view draws ACL's kernels, and {ACL_LACKS_Q4}: use another dtype")
    return InsideView(KernelLayout(problem, config))


class InsideView(View):
    def __init__(self, layout: KernelLayout) -> None:
        super().__init__("work_items")
        self._first, self._cell = layout, (layout.problem.m // 2, layout.problem.n // 2)
        self._result: Axes | None = None
        names = [
            name
            for name, family in families.all_families().items()
            if family.in_acl and "kernel" not in family.declared()
        ]
        first = layout.config.family
        self.family = dropdown(*parameter_words("family"), sorted({*names, first}), first)
        self.dtype = type_picker(layout.problem.dtype, layout.config.dtypes)
        self.target = dropdown(
            "Compile for",
            "The GPU for which Mesa's compiler builds the kernel.",
            [(gpu_name(name), name) for name in GPU_IDS],
            "g610",
        )
        self.compiled = ListingPanel()
        self.sizes = {
            name: ipywidgets.IntSlider(
                getattr(layout.problem, name), 1, LARGEST_SIZE, **labelled(*SIZE_WORDS[name])
            ).add_class(f"mgl-size-{name}")
            for name in "mnk"
        }
        self.controls: dict[str, Any] = {}
        self._blocks, self._packing = ipywidgets.VBox(), ipywidgets.VBox()
        self.arrange(
            [self.family, self._blocks, *self.sizes.values()],
            folded={
                "Packing": [self._packing],
                "Registers, by Mesa's compiler": [self.dtype, self.target, self.compiled.figures],
            },
            below=[self.compiled.status, self.compiled.listing],
            measures=False,
        )
        self.pane.on_click(self._clicked)
        self.watch(*self.sizes.values(), self.dtype, self.target)
        self.family.observe(lambda _: self._list_parameters(self._values()), "value")
        self._list_parameters(layout.config.parameters())

    def _values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _list_parameters(self, before: dict[str, Any]) -> None:
        """Each control keeps its value, or the nearest that the new family allows."""
        family = families.family_named(self.family.value)
        plain, controls = families.config(family).parameters(), {}
        for name, parameter in sorted(
            family.declared().items(), key=lambda item: item[0][1:] != "0"
        ):
            value: Any = before.get(name, plain[name])
            if name in _LARGEST:
                controls[name] = _slider(name, parameter.allowed or (), value)
            elif name in _FLAGS:
                fixed = parameter.allowed is not None
                controls[name] = checkbox(
                    *parameter_words(name), bool(plain[name] if fixed else value)
                )
                controls[name].disabled = fixed
        with self.changing():
            set_options(self.dtype, type_options(family.dtypes))
            old, self.controls = self.controls, controls
            self._blocks.children = [c for name, c in controls.items() if name in BLOCK_SIZES]
            self._packing.children = [c for name, c in controls.items() if name not in BLOCK_SIZES]
            for control in old.values():
                control.close()
            left, right = controls.get("lhs_transpose"), controls.get("rhs_transpose")
            if left and right and not left.disabled:  # exactly one operand is transposed
                for source, other in ((right, left), (left, right)):
                    ipywidgets.dlink((source, "value"), (other, "value"), lambda on: not on)
            self.watch(*controls.values())
            if family.uses_mmul:  # these kernels have no tail along K
                step, k = LANES if "qasymm8" in family.dtypes else SIDE, self.sizes["k"]
                k.value = ceil_div(k.value, step) * step

    def csv(self) -> str:
        return self.frame.to_csv(index=False)

    def stop(self) -> None:
        super().stop()
        self.compiled.background.stop()

    def wait(self, timeout_s: float | None = None) -> pd.DataFrame:
        began = time.monotonic()
        super().wait(timeout_s)
        self.compiled.background.wait(timeout_s and timeout_s - (time.monotonic() - began))
        return self.frame

    def clear(self) -> None:
        super().clear()
        self.compiled.show(None)

    def update(self, work: Work) -> None:
        family, first = families.family_named(self.family.value), self._first
        fields: dict[str, Any] = {"op": family.op}
        if family.suits(first.problem):
            fields = first.problem.columns()
        fields["dtype"] = self.dtype.value
        problem = Problem(**fields | {name: slider.value for name, slider in self.sizes.items()})
        same = first.config.family == family.family
        config = families.config(first.config if same else family, **self._values())
        layout, cell = KernelLayout(problem, config), self._cell
        lit = layout.owner(*cell)
        kernel = listed_kernel(problem, config, self.target.value)
        self.compiled.show(kernel)
        code = calls.script(
            f"problem = {calls.problem_call(problem)}",
            f"config = lab.config({str(config)!r})",
            "frame = lab.plots.work_items(problem, config)",
            f"lab.plots.kernel_layout(problem, config, cell={cell})",
            f"stats = {kernel.call()}",
        )

        def paint(figure: Figure) -> None:
            self._result = drawing.draw_kernel_layout(layout, lit, figure)["c"]

        self.publish(pd.DataFrame(layout.items), code, paint, layout_summary(layout, lit))

    def _clicked(self, ax: Axes, x: float, y: float) -> None:
        if ax is self._result:
            self._cell = (round(y), round(x))
            self.refresh()


def _slider(name: str, allowed: Sequence[int], value: int) -> ipywidgets.SelectionSlider:
    options = [size for size in sorted({*range(1, _LARGEST[name] + 1), value}) if size in allowed]
    nearest = min(options, key=lambda size: abs(size - value))
    return ipywidgets.SelectionSlider(
        options=options,
        value=nearest,
        disabled=len(options) == 1,
        **labelled(*parameter_words(name)),
    ).add_class(f"mgl-size-{name}")
