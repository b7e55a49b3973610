"""Turn a config into a plan that fits the device's memory, or refuse it with every reason."""

from collections.abc import Iterator

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Launch, Plan
from mali_gemm_lab.core.problem import Problem

# Kernels index with 32-bit signed integers.
MAX_BUFFER_BYTES = 2**31 - 1
_ANY_MALI = DeviceInfo(
    name="Mali", extensions=frozenset({"cl_arm_matrix_multiply"}), has_mmul_f16=True
)


def _mib(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"


def memory_refusals(plan: Plan, device: DeviceInfo) -> Iterator[str]:
    limit = min(device.max_buffer_bytes, MAX_BUFFER_BYTES)
    too_large = [buffer for buffer in plan.buffers if buffer.nbytes > limit]
    for buffer in too_large:
        yield (
            f"the buffer {plan.shown_name(buffer)} needs {_mib(buffer.nbytes)} and one holds at "
            f"most {_mib(limit)} on {device.name}: use a smaller problem"
            + (", v0 or h0" if buffer.name.startswith("packed") else "")
        )
    total = sum(buffer.nbytes for buffer in plan.buffers)
    if total > device.memory_bytes and not too_large:
        yield (
            f"the buffers need {_mib(total)} and {device.name} has "
            f"{_mib(device.memory_bytes)}: use a smaller problem"
        )


def plan(config: Config, job: Job, device: DeviceInfo) -> Plan:
    """The plan for `job`. Raises ConfigRefused, with every reason, if the config cannot run it."""
    reasons = list(config.refusals(job, device))
    if not reasons:
        planned = config.plan(job, device)
        reasons = list(memory_refusals(planned, device))
        if not reasons:
            return planned
    listing = "".join(f"\n  - {reason}" for reason in reasons)
    raise ConfigRefused(
        f"cannot run {config} for {job.problem} on {device.name}:{listing}", reasons
    )


def multiply_launch(config: Config, problem: Problem) -> Launch:
    """The launch that multiplies, with the work sizes that ACL asks for on any Mali."""
    planned = config.plan(Job.measuring(problem), _ANY_MALI)
    return next(launch for launch in planned.launches if launch.k_step)


def check_fits(problem: Problem, device: DeviceInfo) -> None:
    """Raise where the operands and result alone are too large, whatever the config."""
    job = Job.measuring(problem)
    bare = Plan((*job.operand_buffers, Buffer("dst", job.dst_shape, job.element)), ())
    if reasons := list(memory_refusals(bare, device)):
        raise ConfigRefused(
            f"{problem} is too large for the device's memory: {reasons[0]}", reasons
        )
