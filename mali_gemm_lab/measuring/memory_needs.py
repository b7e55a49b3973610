"""How much memory measuring takes, and the errors for when the machine has less."""

from collections.abc import Sequence

from mali_gemm_lab.core.device import DeviceInfo, MemoryLimit
from mali_gemm_lab.core.errors import ConfigRefused, MachineFault
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.measuring.checking.check import kept_bounds_bytes

# For a check's blocks, and for the work space that NumPy's BLAS takes on first use.
_WORKING_BYTES = 48 * 2**20
REFUSED_FOR_MEMORY = "this config's packed and temporary buffers need"
_SOURCES_AND_REMEDIES = {
    "machine": ("the machine has {} available", "close other programs"),
    "cgroup": ("the memory limit of the container (cgroup) leaves {}", "raise that limit"),
    "address space": ("the limit on address space (ulimit -v) leaves {}", "raise that limit"),
    "data": ("the limit on data (ulimit -d) leaves {}", "raise that limit"),
}


class TooLittleMemory(MachineFault, ValueError):
    """Measuring would not fit. It is a ValueError too, as every other too large problem is."""


def _mib(size: int) -> str:
    return f"{max(size, 0) / 2**20:,.0f} MiB"


def _download_bytes(job: Job) -> int:
    """What a check takes on top of the bounds that it keeps."""
    return job.result_bytes + _WORKING_BYTES


def _shortage(job: Job, device: DeviceInfo, needs: str, limit: MemoryLimit) -> TooLittleMemory:
    source, remedy = _SOURCES_AND_REMEDIES[limit.kind]
    return TooLittleMemory(
        f"{job.problem} is too large for the memory that is free for {device.name}: {needs}, and "
        f"{source.format(_mib(limit.free_bytes))}. Use a smaller problem, or {remedy}"
    )


def _tightest(limits: Sequence[MemoryLimit]) -> MemoryLimit:
    return min(limits, key=lambda limit: limit.free_bytes)


def require_room_for_job(job: Job, device: DeviceInfo, limits: Sequence[MemoryLimit]) -> None:
    """Raise TooLittleMemory if no config at all could be measured."""
    operands, checking = job.operand_bytes, kept_bounds_bytes(job) + _download_bytes(job)
    buffers = operands + job.result_bytes if device.shares_host_memory else 0
    total = operands + buffers + checking
    if limits and total > _tightest(limits).free_bytes:
        needs = (
            f"measuring it needs {_mib(total)} ({_mib(operands)} for the operands, "
            f"{_mib(buffers)} for the device's buffers and {_mib(checking)} for checking)"
        )
        raise _shortage(job, device, needs, _tightest(limits))


def has_room_for_buffers(job: Job, size: int, limits: Sequence[MemoryLimit]) -> bool:
    """Whether a loaded job can still be checked after its buffers have grown by `size` bytes."""
    return size + _download_bytes(job) <= _tightest(limits).free_bytes


def require_room_for_plan(
    job: Job, plan: Plan, device: DeviceInfo, limits: Sequence[MemoryLimit]
) -> None:
    """Refuse a config whose own buffers could never fit. A passing shortage is not its fault."""
    size = sum(buffer.nbytes for buffer in plan.buffers)
    if has_room_for_buffers(job, size, limits):
        return
    common = job.moved_bytes
    room = min(limit.most_bytes for limit in limits) - _download_bytes(job)
    if common <= room < size:
        reason = (
            f"{REFUSED_FOR_MEMORY} {_mib(size - common)}, and the "
            f"memory limits leave {_mib(room - common)} for them: use a smaller problem, v0 or "
            "h0, or a family that does not pack"
        )
        raise ConfigRefused(reason, [reason])
    needs = f"the next config needs {_mib(size + _download_bytes(job))} for buffers and checking"
    raise _shortage(job, device, needs, _tightest(limits))


def ran_out(job: Job, device: DeviceInfo, error: Exception) -> MachineFault:
    """The error for an allocation that failed although there seemed to be room."""
    return MachineFault(
        f"memory ran out while measuring {job.problem} on {device.name} "
        f"({str(error) or type(error).__name__}). The results so far are in the store: close "
        "other programs, raise the memory limit or use a smaller problem, and run the command again"
    )
