"""How far each type's kernel is from float64, on the same real numbers."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of, results_frame
from mali_gemm_lab.analysis.type_choices import stands_for_its_type
from mali_gemm_lab.backends import devices
from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Q4, Problem
from mali_gemm_lab.core.q4_layout import BLOCK, paired
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.measuring.checking.reference import dequantise
from mali_gemm_lab.ops.products import gemm, gemmlowp
from mali_gemm_lab.ops.q4_product import gemm_q4
from mali_gemm_lab.ops.running import ConfigChoice

# The error depends on K and the data, so more rows and columns than this would only cost time.
_MOST_ROWS = 128
_LEFT_OPERANDS: dict[str, Callable[[np.random.Generator, tuple[int, int]], np.ndarray]] = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "after relu": lambda rng, shape: np.abs(rng.standard_normal(shape)) * (rng.random(shape) < 0.5),
    "heavy tails": lambda rng, shape: rng.standard_t(3, shape),
}
DATA = tuple(_LEFT_OPERANDS)


class Errors(NamedTuple):
    """Root mean square differences, as fractions of the exact product's root mean square."""

    error: float
    input_error: float  # of an exact product of the rounded operands


class _Scale(NamedTuple):
    step: float
    zero: int

    @classmethod
    def covering(cls, values: np.ndarray, element: np.dtype) -> "_Scale":
        low, high = min(values.min(), 0), max(values.max(), 0)
        step = float(high - low) / 255 or 1.0
        return cls(step, np.iinfo(element).min + round(-low / step))

    def quantized(self, values: np.ndarray, element: np.dtype) -> np.ndarray:
        limits, steps = np.iinfo(element), np.rint(values / self.step) + self.zero
        return steps.clip(limits.min, limits.max).astype(element)

    def real(self, steps: np.ndarray) -> np.ndarray:
        return (steps.astype(float) - self.zero) * self.step


def _in_four_bits(b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The operands of `gemm_q4`. Each block's steps cover its range, and zero is one of them."""
    blocks = np.pad(b.T, [(0, 0), (0, -len(b) % BLOCK)]).reshape(b.shape[1], -1, BLOCK)
    low, high = np.minimum(blocks.min(axis=2), 0), np.maximum(blocks.max(axis=2), 0)
    scales = np.where(high > low, (high - low) / 15, 1).astype(np.float32)
    zeros = np.rint(-low / scales)
    levels = np.rint(blocks / scales[..., None] + zeros[..., None]).clip(0, 15)
    return paired(levels), scales, paired(zeros)


def operands(problem: Problem, data: str) -> tuple[np.ndarray, np.ndarray]:
    """Every type gets these numbers. The weights are normal, scaled to keep sums near 1."""
    rng = np.random.default_rng(0)
    m, n, k = min(problem.m, _MOST_ROWS), min(problem.n, _MOST_ROWS), problem.k
    return _LEFT_OPERANDS[data](rng, (m, k)), rng.standard_normal((k, n)) / np.sqrt(k)


def product_errors(
    problem: Problem, config: ConfigChoice, data: str, device: DeviceChoice
) -> Errors:
    a, b = operands(problem, data)
    exact, element = a @ b, Job(problem).element
    if problem.dtype == Q4:
        a, weights = a.astype(element), _in_four_bits(b)
        rounded = dequantise(range(len(b)), weights[0].reshape(b.shape[1], -1), *weights[1:]).T
        answers = gemm_q4(a, *weights, config, device=device), a.astype(float) @ rounded
    elif problem.quantized:
        of_a, of_b, of_result = (_Scale.covering(x, element) for x in (a, b, exact))
        a, b = of_a.quantized(a, element), of_b.quantized(b, element)
        requant = Requant.from_scale(of_a.step * of_b.step / of_result.step, of_result.zero)
        steps = gemmlowp(
            a, b, config, a_offset=-of_a.zero, b_offset=-of_b.zero, requant=requant, device=device
        )
        answers = of_result.real(steps), of_a.real(a) @ of_b.real(b)
    else:
        a, b = a.astype(element), b.astype(element)
        answers = gemm(a, b, config, device=device), a.astype(float) @ b.astype(float)
    size = np.linalg.norm(exact) or 1.0
    return Errors(*(float(np.linalg.norm(answer - exact) / size) for answer in answers))


def chosen_points(frame: pd.DataFrame) -> dict[int, Point]:
    """The GEMM rows that stand for their type and that ran, by their place in the frame."""
    rows = frame[stands_for_its_type(frame) & (frame["status"] == "ok") & (frame["op"] == "gemm")]
    return {row.Index: (problem_of(row), families.config(row.config)) for row in rows.itertuples()}


def attach_errors(frame: pd.DataFrame, found: Mapping[Point, Errors], data: str) -> pd.DataFrame:
    known = {row: found[point] for row, point in chosen_points(frame).items() if point in found}
    table = pd.DataFrame(list(known.values()), list(known), Errors._fields, dtype=float)
    return frame.assign(**table.reindex(frame.index), error_data=data)


def with_errors(
    frame: pd.DataFrame, data: str = "normal", *, device: DeviceChoice = None
) -> pd.DataFrame:
    """Measure how far each of ACL's choices in a frame is from a float64 product.

    ACL has no kernel for 4-bit weights. For a shape with `q4` rows, the fastest of those is
    measured, and so is its fastest f32 row of a family that ACL lacks.

    Each product has its problem's K, at most 128 rows and columns, and no bias or activation.

    Args:
        frame: One device's results.
        data: The left operand's distribution: "normal", "after relu" or "heavy tails".
        device: The device that measured the frame.

    Returns:
        The frame with two more figures, both relative root mean squares: `error` is the kernel's,
        and `input_error` is what rounding the operands alone costs.
    """
    if data not in DATA:
        raise unknown_name("data", data, DATA)
    frame, chosen = results_frame(frame), devices.device(device)
    setups = set(zip(frame["device"], frame["driver"], strict=True))
    if others := setups - {(chosen.info.name, chosen.info.driver)}:
        raise ValueError(
            f"these rows are from {', '.join(min(others))}, and the errors would be those of "
            f"{chosen.info.name}: keep one device's rows, and name it with device="
        )
    found = {point: product_errors(*point, data, chosen) for point in chosen_points(frame).values()}
    return attach_errors(frame, found, data)
