"""What ACL 21.02's two v1 families share: a kernel chosen by name from a table."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.launches.float_plan import FLOAT_BIAS
from mali_gemm_lab.families.support.source import Macros


class V1Kernel(NamedTuple):
    n0: Mapping[str, int]  # for each type that it runs
    unroll: int
    arithmetic: str  # a function of kernels/v1.h


class V1Config(Config):
    dtypes = FLOAT_TYPES
    blocks_decision = "v1_kernel"
    is_v1 = True
    kernels: ClassVar[Mapping[str, V1Kernel]]

    kernel: str

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        dtype = job.problem.dtype
        suitable = [name for name, kernel in self.kernels.items() if dtype in kernel.n0]
        if suitable and self.kernel in self.kernels and self.kernel not in suitable:
            yield f"{self.kernel} does not run {dtype}: use kernel={' or '.join(suitable)}"

    def macros(self, dtype: str) -> Macros:
        kernel = self.kernels[self.kernel]
        return {"KERNEL": self.kernel, "N0": kernel.n0[dtype], "ARITHMETIC": kernel.arithmetic}

    @property
    def float_stages(self) -> int:
        return FLOAT_BIAS if self.kernel.endswith("_acc32") else 0
