"""The winners' plans as the C tables that `mgl_plan.h` declares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mali_gemm_lab import families
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Image, Launch, Plan, Program
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.kernel_library.c_literals import Code, array, literal
from mali_gemm_lab.kernel_library.winners import Winner, shape_of

GENERATED = "/* Written by `mali-gemm-lab export --kernels`. The next export replaces it. */\n"
# In the order of `MglRole`.
OPERANDS = ("a", "b", "bias", "scales", "zero_points")
_ROLES = {name: f"MGL_{name.upper()}" for name in OPERANDS} | {"dst": "MGL_RESULT"}
# Values that no measured job has, so that a second plan shows which arguments take each.
_A_OFFSET, _B_OFFSET = 1009, 1013
_MARKED = Requant(multiplier=12345, shift=-29, offset=4321, min=1, max=2)


def quantization_of(job: Job) -> dict[str, int]:
    """The fields of `MglQuantization`."""
    if job.requant is None:
        return {"shift": 0}
    low, high = job.requant.bounds(job.element)
    return {
        "a_zero_point": -job.a_offset, "b_zero_point": -job.b_offset,
        "multiplier": int(np.ravel(job.requant.multiplier)[0]),
        "shift": int(np.ravel(job.requant.shift)[0]),
        "result_zero_point": job.requant.offset, "lowest": low, "highest": high,
    }  # fmt: skip


def _marked_plan(winner: Winner, device: DeviceInfo) -> tuple[Plan, dict[object, str]]:
    """The plan with other quantization, and the kind of argument that each such value is."""
    if not winner.problem.quantized:
        return winner.plan, {}
    job = replace(winner.job, a_offset=_A_OFFSET, b_offset=_B_OFFSET, requant=_MARKED)
    if winner.job.requant and {1, 2} & set(winner.job.requant.bounds(job.element)):
        job = replace(job, requant=replace(_MARKED, min=3, max=4))
    assert job.requant is not None
    sums_offset = (job.problem.k * _A_OFFSET * _B_OFFSET + 2**31) % 2**32 - 2**31
    return families.plan(winner.config, job, device), {
        _A_OFFSET: "A_OFFSET", _B_OFFSET: "B_OFFSET", sums_offset: "K_OFFSET",
        _MARKED.multiplier: "MULTIPLIER", _MARKED.shift: "SHIFT", _MARKED.offset: "RESULT_OFFSET",
        job.requant.min: "LOWEST", job.requant.max: "HIGHEST",
    }  # fmt: skip


def _buffer(buffer: Buffer) -> dict[str, object]:
    size = buffer.dtype.itemsize
    return {
        "role": Code(_ROLES.get(buffer.name, "MGL_SCRATCH")),
        "element_bytes": size,
        "rows": buffer.nbytes // (buffer.padded_shape[-1] * size),
        "row_bytes": buffer.shape[-1] * size,
        "pitch_bytes": buffer.padded_shape[-1] * size,
    }


def _arguments(
    launch: Launch, marked: Launch, kinds: dict[object, str], names: list[str]
) -> Iterator[dict[str, object]]:
    for value, mark in zip(launch.args, marked.args, strict=True):
        if value != mark:
            kind, number = kinds[mark], 0
        elif isinstance(value, str):
            kind, number = "BUFFER", names.index(value)
        elif isinstance(value, Image):
            kind, number = "IMAGE", names.index(value.buffer)
        else:
            kind = "BITS"
            number = int(np.float32(value).view(np.int32)) if isinstance(value, float) else value
        yield {"kind": Code(f"MGL_{kind}"), "value": number}


def _plan(number: int, winner: Winner, device: DeviceInfo, programs: list[Program]) -> str:
    plan, (marked, kinds) = winner.plan, _marked_plan(winner, device)
    names, tables, launches = [buffer.name for buffer in plan.buffers], [], []
    for place, (launch, mark) in enumerate(zip(plan.launches, marked.launches, strict=True)):
        arguments = Code(f"arguments_{number}_{place}")
        listed = _arguments(launch, mark, kinds, names)
        tables.append(array(f"static const MglArgument {arguments}", listed))
        launches.append({
            "program": programs.index(launch.program), "kernel": launch.kernel,
            "prepares": launch.phase == "prepare", "global": launch.global_size,
            "local": launch.local_size, "argument_count": len(launch.args), "arguments": arguments,
        })  # fmt: skip
    tables.append(array(f"static const MglBuffer buffers_{number}", map(_buffer, plan.buffers)))
    tables.append(array(f"static const MglLaunch launches_{number}", launches))
    fields = (len(names), Code(f"buffers_{number}"), len(launches), Code(f"launches_{number}"))
    return "".join(tables) + f"static const struct MglPlan plan_{number} = {literal(fields)};\n"


def distinct_programs(winners: Sequence[Winner]) -> list[Program]:
    return list(dict.fromkeys(program for one in winners for program in one.plan.programs))


def plan_tables(winners: Sequence[Winner], device: DeviceInfo) -> str:
    programs = distinct_programs(winners)
    sources = list(dict.fromkeys(program.source for program in programs))
    texts = (
        array(f"static const char *source_{number}", source.splitlines(keepends=True))
        for number, source in enumerate(sources)
    )
    listed = (
        (Code(f"source_{sources.index(source)}"), len(source.splitlines()), " ".join(options))
        for source, options in ((program.source, program.options) for program in programs)
    )
    products = (
        {
            "shape": shape_of(one.job),
            "config": str(one.config),
            "measured_us": one.time_us,
            "plan": Code(f"&plan_{number}"),
        }
        for number, one in enumerate(winners)
    )
    return "\n".join([
        f'{GENERATED}#include "mgl_plan.h"\n',
        f"const char *const mgl_device_name = {literal(device.name)};\n",
        *texts,
        array("const MglProgram mgl_programs", listed),
        f"const size_t mgl_program_count = {len(programs)};\n",
        *(_plan(number, one, device, programs) for number, one in enumerate(winners)),
        array("const MglProduct mgl_products", products),
        f"const size_t mgl_product_count = {len(winners)};\n",
    ])  # fmt: skip
