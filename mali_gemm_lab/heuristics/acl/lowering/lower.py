"""`lab.lower`: the method that ACL gives a layer, and the product that results."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.conv_form import IM2COL, POINTWISE, ConvForm
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.layers import (
    Conv,
    FullyConnected,
    Layer,
    OtherLayer,
    Product,
    plain_product,
)
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, Q4, QUANTIZED_TYPES, Problem, as_problems
from mali_gemm_lab.core.requant import CLAMPING_ACTIVATIONS
from mali_gemm_lab.core.values import as_flag
from mali_gemm_lab.heuristics.acl.lowering import winograd
from mali_gemm_lab.heuristics.acl.lowering.conv_method import conv_method
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, release_name
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.decision import Decision
from mali_gemm_lab.heuristics.heuristic import Heuristic, decide

_WIDTH = 100
_ACTIONS = {
    "gemm": "ACL runs this layer as a GEMM",
    "winograd": "ACL runs this layer by Winograd's method",
    "matmul": "ACL runs this layer as a MatMul",
    "direct": "ACL runs this layer with its direct kernel",
    "indirect": "ACL runs this layer with its indirect kernel",
    "fft": "ACL runs this layer by Fourier transforms",
    "depthwise": "ACL runs this layer with its depthwise kernel",
    "refused": "ACL refuses this layer",
    "other": "The lab does not lower this layer",
}


@dataclass(frozen=True)
class Lowered:
    """What ACL does with one layer. Print it to see why.

    Attributes:
        layer: The layer that was asked about.
        method: `gemm`, `winograd` or `matmul`, which run a product; or `direct`, `indirect`, `fft`,
            `depthwise`, `refused` or `other`, which do not.
        problem: The product that ACL runs, or None. A layer with 4-bit weights keeps its product,
            although only the lab's kernel runs that.
        reason: Why it takes this method, as a clause.
        decision: ACL's choice of kernel for that product, or None.
    """

    layer: Layer
    method: str
    reason: str
    problem: Problem | None = None
    decision: Decision | None = field(default=None, compare=False)

    def sentences(self) -> str:
        """Say which method runs and why, and what its product is."""
        return f"{_ACTIONS[self.method]}, because {self.reason}. {self._of_product()}"

    def _of_product(self) -> str:
        layer, problem = self.layer, self.problem
        if problem is None:
            return "It reaches no matrix product, so no MLGO file can change it."
        if not isinstance(layer, Conv) or problem.dtype == Q4:
            return f"The product is {problem}."
        sizes = f"{problem.m} x {problem.n} x {problem.k}"
        if self.method == "winograd":
            tile = "x".join(map(str, winograd.tile(layer)))
            return (
                f"Its output is cut into {problem.m} tiles of {tile}, which gives {problem.batch} "
                f"products of {sizes} (tiles x filters x channels) between two transforms."
            )
        in_place = problem.conv_form and problem.conv_form.kind == POINTWISE
        source = (
            "reads the input in place" if in_place else "follows a copy of each window (im2col)"
        )
        return (
            f"The product is {sizes} (positions x filters x window) for each image, and {source}."
        )

    def __str__(self) -> str:
        name = f"{self.layer.name}: " if self.layer.name else ""
        method = textwrap.fill(
            f"{self.method}. {self.sentences()}", _WIDTH,
            initial_indent="Method:  ", subsequent_indent=" " * 9,
        )  # fmt: skip
        return f"Layer:   {name}{self.layer}\n{method}"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def lower(
    layer: Layer | Problem,
    target: str | None,
    release: str | float = DEFAULT_RELEASE,
    heuristic: Heuristic | None = None,
    *,
    fast_math: bool = False,
    **device_facts: int,
) -> Lowered:
    """Say which method ACL gives a layer, and which product it then runs. No device is opened.

    Args:
        layer: A `Conv`, or a `Problem`, which is a product already.
        target: A target ("g76") or a Mali's device name ("Mali-G610 r0p0").
        release: The release of ACL. The methods of 21.02 are taken to be those of 24.04.
        heuristic: An MLGO file that ACL loads. It cannot choose a method, but ACL drops
            Winograd's if the file makes its product fail.
        fast_math: ACL's switch of that name, which allows Winograd's method in more cases.
        **device_facts: As for `decide`.
    """
    if target is None:
        raise ValueError("ACL's methods depend on the GPU: give a target, such as 'g610'")
    rules = _Rules(target, release, heuristic, as_flag("fast_math", fast_math), device_facts)
    match layer:
        case Conv() | FullyConnected() if layer.dtype == Q4 and (plain := plain_product(layer)):
            return Lowered(layer, "other", ACL_LACKS_Q4, replace(plain, **_finishing(layer)))
        case Conv():
            return rules.conv(layer)
        case FullyConnected():
            return rules.fully_connected(layer)
        case Problem():
            return rules.product(Product(layer, layer))
        case Product():
            return rules.product(layer)
        case OtherLayer():
            return Lowered(layer, "other", layer.reason)
    raise ValueError(
        f"{layer!r:.80} is not a layer: use lab.Conv(height, width, channels, filters)"
    )


def products_of(layers: Any, target: str | None, release: str) -> list[Problem]:
    """Problems as they are, and convolutions lowered. Each of those must reach a product."""

    def product(item: Any) -> Any:
        if not isinstance(item, Conv):
            return item
        if (lowered := lower(item, target, release)).problem is None:
            raise ValueError(f"{item}: {lowered.sentences()} Leave it out.")
        return lowered.problem

    several = isinstance(layers, Iterable) and not isinstance(layers, str)
    return as_problems(list(map(product, layers)) if several else product(layers))


@dataclass
class _Rules:
    target: str
    release: str | float
    heuristic: Heuristic | None
    fast_math: bool
    facts: dict[str, int]

    def __post_init__(self) -> None:
        self.acl = TargetRelease.named(self.target, self.release)

    def _decided(self, problem: Problem, **facts: int) -> tuple[Decision | None, str]:
        """ACL's choice, and why its validation refuses that, if it is known to."""
        try:
            decision = decide(
                problem, self.target, self.release, self.heuristic, **self.facts | facts
            )
        except Unsupported as error:
            return None, str(error)
        seen = [failure.sentence for failure in decision.failures if failure.seen]
        return decision, " ".join(seen).removesuffix(".")

    def _run(self, layer: Layer, method: str, why: str, problem: Problem, **facts: int) -> Lowered:
        decision, failure = self._decided(problem, **facts)
        if failure:
            return Lowered(layer, "refused", f"its product, {problem}, fails. {failure}")
        return Lowered(layer, method, why, problem, decision)

    def product(self, layer: Product) -> Lowered:
        """Whatever ACL makes of it, a product can be measured."""
        has_matmul = "matmul_variant" in self.acl.traits.decisions
        problem = layer.problem if has_matmul or layer.problem.op == "gemm" else layer.plain
        if problem.dtype == Q4:
            return Lowered(layer, "other", ACL_LACKS_Q4, problem)
        return Lowered(layer, problem.op, "it is a product", problem, self._decided(problem)[0])

    def conv(self, layer: Conv) -> Lowered:
        if layer.depthwise:
            return Lowered(layer, "depthwise", "each filter reads a single channel")
        if layer.groups > 1 and layer.layout == "nchw":
            return Lowered(layer, "other", "its rules do not cover groups of channels in NCHW")
        obstacle = winograd.obstacle(layer, self.fast_math)
        if not obstacle and self._decided(winograd.product(layer))[1]:
            obstacle = "its product would fail validation"
        # The one rule in which 24.11 differs from 24.04.
        g78_too = self.acl.target == "g78" and float(release_name(self.release)) >= 24.11
        has_indirect = self.acl.target == "g77" or g78_too
        method, why = conv_method(layer, self.acl, self.fast_math, obstacle, has_indirect)
        if method == "winograd":
            return self._run(layer, method, why, winograd.product(layer))
        if method != "gemm":
            return Lowered(layer, method, why)
        nhwc = layer.layout == "nhwc"
        in_place = nhwc and layer.kernel == layer.stride == (1, 1)
        if in_place and any(layer.padding):
            return Lowered(layer, "refused", "its GEMM method cannot pad a 1x1 layer")
        form = ConvForm(POINTWISE if in_place else IM2COL, layer.output[1] * nhwc)
        sizes = prod(layer.output), layer.filters, prod(layer.kernel) * layer.channels, layer.images
        return self._run(layer, method, why, Problem(*sizes, conv_form=form, **_finishing(layer)))

    def fully_connected(self, layer: FullyConnected) -> Lowered:
        problem = Problem(layer.rows, layer.outputs, layer.inputs, **_finishing(layer))
        if layer.weights_constant:
            return self._run(layer, "gemm", "its weights are constant", problem)
        has_matmul = "matmul_variant" in self.acl.traits.decisions
        midgard = self.acl.architecture == "midgard"
        if layer.rows == 1 and has_matmul and not (midgard or layer.convert_weights):
            matmul = replace(problem, op="matmul", adj_rhs=layer.transpose_weights)
            if self.acl.mmul_above_m("f32") and not matmul.activation:
                # This layer never takes MMUL, and nor does a MatMul that has an activation.
                matmul = replace(matmul, activation=Activation("identity"))
            return self._run(layer, "matmul", "it has one row, and its weights change", matmul)
        why = "its weights change, and MatMul does not take this layer"
        packed_once = replace(problem, rhs_constant=not layer.transpose_weights)
        if problem.quantized:
            return self._run(layer, "gemm", why, packed_once)
        # ACL validates the product as if the weights' values were constant, and then runs another.
        if (validated := self._run(layer, "gemm", why, packed_once)).problem is None:
            return validated
        changing = replace(problem, rhs_constant=False)
        return self._run(layer, "gemm", why, changing, rhs_values_constant=0)


def _finishing(layer: Conv | FullyConnected) -> dict[str, Any]:
    """In 8 bits, only a clamp is fused into the product. Another activation runs after it."""
    activation = layer.activation
    if (
        layer.dtype in QUANTIZED_TYPES
        and activation
        and activation.name not in CLAMPING_ACTIVATIONS
    ):
        activation = None
    return {"dtype": layer.dtype, "bias": layer.bias, "activation": activation, "name": layer.name}
