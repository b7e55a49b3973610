"""Which stored failures still stand."""

from mali_gemm_lab.core.result import Result
from mali_gemm_lab.measuring.memory_needs import REFUSED_FOR_MEMORY
from mali_gemm_lab.sweeps.local.runner import BUILD_TIMEOUT_REASON, timeout_reason


def deserves_another_try(stored: Result, limit_s: float) -> bool:
    """The time limit may be another now, and so may the limits on memory."""
    if stored.status == "timeout":
        return stored.reason not in (timeout_reason(limit_s), BUILD_TIMEOUT_REASON)
    return stored.reason.startswith(REFUSED_FOR_MEMORY)
