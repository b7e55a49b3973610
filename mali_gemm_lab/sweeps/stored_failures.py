"""The failures that depend on a limit, and whether a stored one still stands.

A stored row keeps only a status and a reason, so the reason is what names the limit. Changing
these sentences has every such row measured again.
"""

from mali_gemm_lab.core.result import Result
from mali_gemm_lab.measuring.memory_needs import REFUSED_FOR_MEMORY

BUILD_LIMIT_S = 180.0
BUILD_TIMEOUT_REASON = f"the build took over {BUILD_LIMIT_S:g} s"


def timeout_reason(limit_s: float) -> str:
    return f"the launches took over {limit_s:.3g} s: raise timeout_s if they were only slow"


def deserves_another_try(stored: Result, limit_s: float) -> bool:
    """The time limit may have changed since, and so may the limits on memory."""
    if stored.status == "timeout":
        return stored.reason not in (timeout_reason(limit_s), BUILD_TIMEOUT_REASON)
    return stored.reason.startswith(REFUSED_FOR_MEMORY)
