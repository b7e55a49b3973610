"""The plan of a float product: its element type, epilogue and multiply launch."""

from dataclasses import replace

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.support.source import Macros

# ACL skips a factor this close to 1, and drops the bias when beta is this close to 0.
_NEGLIGIBLE = 1e-5
_NO_BIAS, _ROW_BIAS, _FULL_BIAS = range(3)
# Values of FLOAT_STAGES in kernels/epilogue.h: the last stage that f16 computes in float.
FLOAT_SUMS, FLOAT_BIAS, FLOAT_ACTIVATION = 1, 2, 3


def _bias_mode(job: Job) -> int:
    if not job.problem.bias or abs(job.beta) <= _NEGLIGIBLE:
        return _NO_BIAS
    return _FULL_BIAS if job.full_bias else _ROW_BIAS


def emulates_half(job: Job, device: DeviceInfo) -> bool:
    return job.problem.dtype == "f16" and not device.has_f16


def with_strides(operands: Operands, multiply: Multiply) -> Multiply:
    """For a kernel that takes the STRIDE_PARAMS of kernels/cursors.h.

    As in ACL, a GPU gets a build with no partial columns where it can. That code takes registers,
    and so changes how the main loop is compiled.
    """
    job, n0 = operands.job, int((operands.macros | multiply.macros)["N0"])
    rows = (job.problem.k, operands.rhs.padded_shape[-1], job.problem.n)
    whole: Macros = {} if operands.device.kind == "cpu" else {"ALIGNED_N": job.problem.n % n0 == 0}
    strides = tuple(elements * job.element.itemsize for elements in rows)
    return replace(multiply, macros=multiply.macros | whole, extra_arguments=strides)


def _macros(job: Job, device: DeviceInfo) -> Macros:
    activation = job.problem.activation
    return {
        "F16": job.problem.dtype == "f16",
        "EMULATE_F16": emulates_half(job, device),
        "SCALE_SUMS": abs(job.alpha - 1) > _NEGLIGIBLE,
        "BIAS": _bias_mode(job),
        "SCALE_BIAS": _bias_mode(job) != _NO_BIAS and abs(job.beta - 1) > _NEGLIGIBLE,
        "ACTIVATION": f"act_{activation.name if activation else 'identity'}",
    }


def float_plan(operands: Operands, multiply: Multiply, float_stages: int = 0) -> Plan:
    """The operands' reshapes, then a kernel that takes OPERAND_PARAMS and EPILOGUE_PARAMS."""
    job, device = operands.job, operands.device
    dst = operands.result()
    buffers = [*operands.buffers(), dst]
    # A kernel without a bias never reads that argument, but needs some buffer in its place.
    bias_name = operands.a.name
    if _bias_mode(job) != _NO_BIAS:
        bias_name, n0 = "bias", int((operands.macros | multiply.macros)["N0"])
        shape = dst.shape if job.full_bias else dst.shape[-1:]
        buffers.append(Buffer("bias", shape, dst.dtype, round_up(job.problem.n, n0)))
    activation = job.problem.activation
    constants = (activation.a, activation.b) if activation else (0.0, 0.0)
    macros = _macros(job, device) | {"FLOAT_STAGES": float_stages}
    launch = operands.launch(multiply, dst, macros, (bias_name, job.alpha, job.beta, *constants))
    half = ("f16",) if emulates_half(job, device) else ()
    emulated = half + operands.emulated + multiply.emulated
    return Plan(tuple(buffers), (*operands.launches, launch), emulated)
