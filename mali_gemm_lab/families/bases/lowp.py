"""What the 8-bit families share."""

from collections.abc import Iterator

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.core.requant import CLAMPING_ACTIVATIONS


class LowpConfig(Config):
    """An 8-bit family, whose activation can only be a clamp."""

    dtypes = QUANTIZED_TYPES

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        activation = job.problem.activation
        if job.problem.quantized and activation and activation.name not in CLAMPING_ACTIVATIONS:
            yield f"8-bit kernels cannot fuse {activation.name}: use relu, brelu or lu_brelu"
