"""Made-up rows for the store's tests."""

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.result import Result

SETUP = {"device": "made-up device", "driver": "made-up driver", "protocol": "v1-warm-auto"}
PROBLEM = Problem(8, 16, 32)
CONFIG = "native(m0=4,n0=4,k0=4)"
WHEN = "2025-01-02T03:04:05.678+00:00"
FULL = Result(
    "ok", "", 12.5, 0.1 + 0.2, 13.0, 7, "settled", 3.25, 0.5, {"reshape": 2.5, "gemm": 10.0},
    ("half", "image"), WHEN, 850.0, "performance", -4.5, True,
)  # fmt: skip
FAILED = Result("build_failed", "line 1: 'µ'; DROP TABLE kernel; --\nline 2", measured_at=WHEN)


def row(problem=PROBLEM, result=FULL, **cells):
    labels = {"name": "", "count": 1, "target": "", "release": "", "acl_choice": False}
    labels |= {"mac_share": None, "mac_share_of": "", "model_layers": None}
    kernel = {"kernel_hash": "0123", "config": CONFIG}
    return SETUP | kernel | problem.columns() | labels | result.columns() | cells


def rows(count, **cells):
    return [row(m=m + 1, time_us=m + 1.0, **cells) for m in range(count)]
