"""What the families share whose work-items take turns along K, as kernels/lab_slices.h."""

from collections.abc import Iterator

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.families.bases.own_config import OwnConfig, group_refusals

POWERS_OF_TWO = tuple(2**power for power in range(9))


class SlicedConfig(OwnConfig):
    m0: int
    n0: int
    wm: int
    wn: int
    slices: int

    @property
    def group(self) -> int:
        return self.wm * self.wn * self.slices

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        shares = 4 * min(self.m0, job.problem.m) * self.n0 * self.group if self.slices > 1 else 0
        yield from group_refusals(self.group, shares, device)
