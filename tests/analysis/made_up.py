"""Rows with invented times, for tests that need no device."""

import mali_gemm_lab as lab
from mali_gemm_lab.core.result import Result

PROBLEM = lab.Problem(100, 200, 50)


def row(config, time_us=None, problem=PROBLEM, status="ok", **cells):
    spread = {"time_p20_us": time_us * 0.99, "time_p80_us": time_us * 1.01} if time_us else {}
    result = Result(status, time_us=time_us, measured_at="2025-01-01T00:00:00.000+00:00", **spread)
    return {
        "device": "Toy CPU",
        "driver": "1.0",
        "protocol": "1",
        "kernel_hash": "abc",
        **problem.columns(),
        "name": problem.name,
        "count": 1,
        "config": str(config),
        "target": "g76",
        "release": "24.04",
        "acl_choice": False,
        **result.columns(),
        **cells,
    }
