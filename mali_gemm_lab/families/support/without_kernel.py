"""The base of families whose config exists for `decide`, but whose kernel the lab lacks."""

from collections.abc import Iterator

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan


class WithoutKernel(Config):
    @classmethod
    def search_space(cls) -> Iterator[Config]:
        yield cls()

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        yield f"the lab has no {self.family} kernel yet"

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        raise ConfigRefused(f"the lab has no {self.family} kernel yet")
