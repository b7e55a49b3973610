"""The Inside view's panel: what Mesa's compiler makes of one config, with its disassembly."""

from dataclasses import replace
from typing import NamedTuple

import ipywidgets

from mali_gemm_lab import families
from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.builds import Build
from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.compiler.points import PlannedPoint, plan_point
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.families.support.descriptions import in_words, spelt_out
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.common.labels import product_label
from mali_gemm_lab.sweeps.mesa_builds import build_between_timings
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import SETTLE_S, Background, Work
from mali_gemm_lab.widgets.panes import compiler_figures

# The shape that is drawn is so small that a kernel would shrink its blocks to fit it.
_SIZE = 256
_PLAIN_LAYOUT = {"h0": 1, "v0": 1, "lhs_interleave": False, "rhs_interleave": False}


class ListedKernel(NamedTuple):
    """The kernel whose figures are shown. `asked` is the sliders' config, which may be another."""

    point: PlannedPoint
    asked: Config
    target: str
    can_build: bool

    def call(self) -> str:
        """Python for its figures, where `config` is the one asked for."""
        config = "config" if self.point.config == self.asked else repr(str(self.point.config))
        source = {} if self.can_build else {"recorded": True}
        problem = calls.problem_call(self.point.problem)
        return calls.call(
            "lab.compile_stats", problem, config, target=self.target, disassembly=True, **source
        )


def listed_kernel(drawn: Problem, config: Config, target: str) -> ListedKernel:
    """With no compiler, a config that is not recorded is replaced by a plainer one that is."""
    problem = replace(drawn, m=_SIZE, n=_SIZE, k=_SIZE, batch=1, name=None)
    point, can_build = plan_point(problem, config, target), bool(installation.installed())
    if point.request and not can_build and _known(point, target) is None:
        plain = {name: v for name, v in _PLAIN_LAYOUT.items() if name in config.parameters()}
        sibling = plan_point(problem, families.config(config, **plain), target)
        if (build := _known(sibling, target)) and build.figures:
            point = sibling
    return ListedKernel(point, config, target, can_build)


class ListingPanel:
    """Three widgets, filled by a thread of their own, so that no picture waits for a build."""

    def __init__(self) -> None:
        self.figures, self.status, self.listing = (ipywidgets.HTML() for _ in range(3))
        self.listing.add_class("mgl-compiled")
        self._kernel: ListedKernel | None = None
        self._work = Work()
        self.background = Background(self._run)

    def show(self, kernel: ListedKernel | None) -> None:
        """A build goes on for as long as its kernel stays."""
        if kernel != self._kernel or self._work.due:
            self._kernel, self._work = kernel, Work(delay_s=SETTLE_S)
            self.background.start(self._work)

    def _run(self, work: Work) -> None:
        self._tell("")
        if (kernel := self._kernel) is None:
            self.figures.value = self.listing.value = ""
            return
        point, target = kernel.point, kernel.target
        build = _known(point, target)
        self._fill(kernel, build)
        # A recording keeps only the inner loop.
        whole = build and (build.figures is None or build.figures.disassembly)
        if whole or not (kernel.can_build and point.request):
            return
        try:
            self._tell(f"Building with Mesa for the {gpu_name(target)}…")
            work.settle()
            builds = build_between_timings([point], target, work, self._tell)
            work.check()
            self._fill(kernel, builds.get(point.request, build))
            self._tell("")
        except Stopped:
            self._tell("" if work.superseded else "The build was stopped.")
        except (ValueError, OSError) as error:
            self.status.value = html.paragraph(str(error), "note")

    def _tell(self, text: str) -> None:
        self.status.value = html.paragraph(text)

    def _fill(self, kernel: ListedKernel, build: Build | None) -> None:
        point, target = kernel.point, kernel.target
        product = product_label(point.problem)
        page = html.paragraph(
            f"For {product} on a {gpu_name(target)}: {in_words(point.config)}", "text"
        )
        if point.config != kernel.asked:
            page += html.paragraph(
                "This is not the sliders' config, which is not recorded, but the same blocks with "
                f"H0 and V0 at 1 and no interleaving. `{installation.INSTALL_COMMAND}` sets up "
                "the compiler, which can build any config.",
                "note",
            )
        builds = {point.request: build} if point.request else {}
        stats = compiler.stats_frame([point], builds, target, disassembly=True)
        if not (kernel.can_build and point.request and build is None):
            page += compiler_figures.figures_html(stats, narrow=True)
        loop, whole = stats.loc[0, "inner_loop"], stats.loc[0, "disassembly"]
        listing = ""
        if loop:
            steps = f"{point.k_step} step{'s' * (point.k_step != 1)} of K"
            counted = stats["instructions_per_k"].notna().all()
            heading = f"The inner loop of {spelt_out(point.config)}"
            listing = html.folded(
                f"{heading}: {steps}" if counted else heading, html.preformatted(str(loop))
            )
        if whole:
            listing += html.folded("The whole kernel", html.preformatted(str(whole)))
        self.figures.value, self.listing.value = page, listing


def _known(point: PlannedPoint, target: str) -> Build | None:
    return compiler.known_builds([point], target)[point.request] if point.request else None
