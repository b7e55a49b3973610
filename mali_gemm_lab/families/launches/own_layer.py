"""The arguments and buffers behind the macros of kernels/own_layer.h."""

import re
from typing import NamedTuple

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer
from mali_gemm_lab.families.launches.stage import Stage
from mali_gemm_lab.families.support.source import Macros, without_comments

HEADER = "own_layer.h"
_SUMS_ARGUMENTS = 2  # Stage's first, which a kernel that adds the offsets itself does not need


def leaves_to_the_lab(source: str, macro: str) -> bool:
    """Whether the source uses this macro, and does not define it."""
    code = without_comments(source)
    return bool(re.search(rf"\b{macro}\b", code) and not re.search(rf"# ?define {macro}\b", code))


class LayerPart(NamedTuple):
    macros: Macros
    buffers: tuple[Buffer, ...]
    arguments: tuple[str | int | float, ...]


def layer_part(job: Job) -> LayerPart:
    """The values of LAYER_PARAMS. An array that is never read takes any buffer."""
    problem = job.problem
    macros: Macros = {"LAYER_8_BIT": problem.quantized, "LAYER_BIAS": problem.bias}
    if problem.quantized:
        stage = Stage(job, width=1, reads_sums=False)
        return LayerPart(
            macros | {"REQUANT": stage.macros()["REQUANT"]},
            tuple(stage.buffers().values()),
            (job.rhs_batch, *stage.arguments("a")[_SUMS_ARGUMENTS:]),
        )
    activation = problem.activation
    constants = (activation.a, activation.b) if activation else (0.0, 0.0)
    return LayerPart(
        macros | {"LAYER_ACTIVATION": f"act_{activation.name if activation else 'identity'}"},
        (Buffer("bias", (problem.n,), job.element),) * problem.bias,
        (job.rhs_batch, "bias" if problem.bias else "a", *constants),
    )
