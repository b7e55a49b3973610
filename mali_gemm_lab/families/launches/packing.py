"""The packed layouts of ACL's reshape kernels, and the launches that write them."""

from dataclasses import dataclass

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job, Planes
from mali_gemm_lab.core.plan import Buffer, Launch, Phase
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.launches.grid import helper_local_size
from mali_gemm_lab.families.support.source import Macros, program

MOVED_AS = {1: "uchar", 2: "ushort", 4: "uint"}


def planes_arguments(planes: Planes | None, rows: int) -> tuple[int, int]:
    """A plane's height and padding; a plain matrix is one plane without padding."""
    return (planes.height, planes.pad) if planes else (rows, 0)


def rhs_phase(job: Job) -> Phase:
    return "prepare" if job.problem.rhs_constant else "run"


@dataclass(frozen=True)
class Packing:
    """Blocks of `width` lines by `k0`, with `strips` strips of blocks to a packed row."""

    width: int
    k0: int
    strips: int
    interleave: bool
    transpose: bool

    def shape(self, batch: int, lines: int, k: int) -> tuple[int, int, int]:
        rows = ceil_div(ceil_div(lines, self.width), self.strips)
        return (batch, rows, ceil_div(k, self.k0) * self.strips * self.width * self.k0)


class LhsPacking(Packing):
    def macros(self) -> Macros:
        flags = {"LHS_INTERLEAVE": self.interleave, "LHS_TRANSPOSE": self.transpose}
        return {"M0": self.width, "K0": self.k0, "V0": self.strips, **flags}

    def buffer(self, batch: int, m: int, k: int, dtype: np.dtype) -> Buffer:
        return Buffer("packed_a", self.shape(batch, m, k), dtype)

    def launch(
        self, a: Buffer, packed: Buffer, m: int, device: DeviceInfo, planes: Planes | None = None
    ) -> Launch:
        batch, _, k = a.shape
        padded = bool(planes and planes.pad)
        macros: Macros = self.macros() | {"T": MOVED_AS[a.dtype.itemsize], "LHS_3D": padded}
        return Launch(
            "reshape_lhs",
            program("reshape_lhs.cl", device, macros),
            "gemm_reshape_lhs_matrix",
            (a.name, packed.name, m, k, batch, *planes_arguments(planes, m)),
            (ceil_div(k, self.k0), ceil_div(m, self.width), batch),
            helper_local_size(device),
        )


class RhsPacking(Packing):
    def macros(self) -> Macros:
        flags = {"RHS_INTERLEAVE": self.interleave, "RHS_TRANSPOSE": self.transpose}
        return {"N0": self.width, "K0": self.k0, "H0": self.strips, **flags}

    def buffer(self, batch: int, n: int, k: int, dtype: np.dtype) -> Buffer:
        return Buffer("packed_b", self.shape(batch, n, k), dtype)

    def launch(self, b: Buffer, packed: Buffer, device: DeviceInfo, phase: Phase = "run") -> Launch:
        batch, k, n = b.shape
        # ACL's heuristics clamp H0 to each shape, so as a build option it would cost a build
        # per shape, and this kernel's few address computations gain nothing from a constant.
        macros = self.macros() | {"H0": "strips", "T": MOVED_AS[b.dtype.itemsize]}
        return Launch(
            "reshape_rhs",
            program("reshape_rhs.cl", device, macros),
            "gemm_reshape_rhs_matrix",
            (b.name, packed.name, n, k, batch, packed.padded_shape[-1], self.strips),
            (ceil_div(n, self.width), ceil_div(k, self.k0), batch),
            helper_local_size(device),
            phase,
        )


def in_panels(columns: int) -> RhsPacking:
    """B as panels of so many columns, each with all its steps of K in order."""
    width = 2 if columns % 4 else 4
    return RhsPacking(width, 4, columns // width, interleave=True, transpose=False)
