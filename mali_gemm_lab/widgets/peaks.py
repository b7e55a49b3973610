"""A source's peak arithmetic and bandwidth, for a roofline."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.sweeps.local.reservation import reserved_runner
from mali_gemm_lab.sweeps.local.worker import Worker

LIMIT_S = 120.0

Peaks = dict[str, Any]  # `gflops` by type, and `bandwidth_gbs`; empty if unknown


def recorded_peaks(name: str) -> Peaks:
    return json.loads(resource("data", "recorded", "peaks.json").read_bytes()).get(name, {})


def measured_peaks(device: str, stop: Stop, tell: Callable[[str], object]) -> Peaks:
    """Takes its turn on the device as a sweep does, so that neither spoils the other's times."""
    with reserved_runner(device, stop, tell):
        worker = Worker(device)
        try:
            return worker.call(LIMIT_S, stop, _measure, device)
        except Failed as error:
            cause = str(error) or f"no answer in {LIMIT_S:g} s"
            raise ValueError(
                f"the peaks could not be measured ({cause}): `mali-gemm-lab doctor` tells more"
            ) from None
        finally:
            worker.child.close()


def _measure(device: str) -> Peaks:
    from mali_gemm_lab.doctor import peaks

    return asdict(peaks.measure(device))
