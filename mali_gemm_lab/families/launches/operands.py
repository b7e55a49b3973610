"""The buffers and arguments with which every ACL multiply kernel is launched."""

from dataclasses import dataclass, replace

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Image, Launch, Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.families.launches.packing import (
    LhsPacking,
    RhsPacking,
    planes_arguments,
    rhs_phase,
)
from mali_gemm_lab.families.launches.texture import as_texture
from mali_gemm_lab.families.support.source import Macros, program


@dataclass(frozen=True)
class Multiply:
    """A family's multiply kernel: where it is, its own build options, and its work sizes."""

    file: str
    kernel: str
    macros: Macros
    global_size: Sizes
    local_size: Sizes
    needs_local_size: bool = False
    emulated: tuple[str, ...] = ()
    extra_arguments: tuple[str | int, ...] = ()
    k_step: int | None = None  # `Launch.k_step`, if that is not K0
    seen_as: Problem | None = None  # the same memory, divided into other rows and batches


@dataclass
class Operands:
    """The operands of a multiply kernel. They are read in place unless a method packs them."""

    job: Job
    device: DeviceInfo

    def __post_init__(self) -> None:
        self.a, self.b, *self._others = self.job.operand_buffers
        self.lhs, self.rhs = self.a, self.b
        self.launches: list[Launch] = []
        self.macros: Macros = {
            "LHS_3D": bool(self.job.in3d and self.job.in3d.pad),
            "DST_3D": bool(self.job.out3d and self.job.out3d.pad),
            "SHARED_RHS": self.job.rhs_batch != self.job.problem.batch,
            "ADJ_LHS": self.job.problem.adj_lhs,
            "ADJ_RHS": self.job.problem.adj_rhs,
            "RHS_IMAGE": False,
        }
        self.emulated: tuple[str, ...] = ()
        self._through_image = self._rhs_in_whole_blocks = False

    def pad_rhs_rows(self, n0: int) -> "Operands":
        """ACL pads B so that the last block can load a whole vector."""
        self.b = self.rhs = replace(self.b, pitch=round_up(self.job.problem.n, n0))
        self._rhs_in_whole_blocks = True
        return self

    def pack_lhs(self, packing: LhsPacking) -> "Operands":
        problem = self.job.problem
        self.lhs = packing.buffer(problem.batch, problem.m, problem.k, self.job.element)
        self.launches.append(
            packing.launch(self.a, self.lhs, problem.m, self.device, self.job.in3d)
        )
        self.macros |= packing.macros() | {"LHS_3D": False}
        return self

    def pack_rhs(self, packing: RhsPacking, image: bool = False) -> "Operands":
        problem = self.job.problem
        self.rhs = packing.buffer(self.job.rhs_batch, problem.n, problem.k, self.job.element)
        self._rhs_in_whole_blocks = True
        if image:
            self.read_rhs_as_image()
        self.launches.insert(0, packing.launch(self.b, self.rhs, self.device, rhs_phase(self.job)))
        self.macros |= packing.macros()
        return self

    def replace_rhs(self, packed: Buffer, packing: Launch, *more: Buffer) -> "Operands":
        """Pack B with the family's own launch, into a layout that ACL does not have."""
        self.rhs = packed
        self._others += more
        self.launches.insert(0, packing)
        return self

    def read_rhs_as_image(self) -> "Operands":
        in_place = self.rhs is self.b
        self.rhs = as_texture(self.rhs, self.device)
        if in_place:
            self.b = self.rhs
        self._through_image = self.device.has_image_from_buffer
        self.emulated = () if self._through_image else ("image",)
        self.macros |= {"RHS_IMAGE": True, "EMULATE_IMAGE": not self._through_image}
        return self

    def buffers(self) -> tuple[Buffer, ...]:
        return tuple(dict.fromkeys((self.a, self.b, self.lhs, self.rhs, *self._others)))

    def result(self) -> Buffer:
        return Buffer("dst", self.job.dst_shape, self.job.result_element)

    def launch(
        self, multiply: Multiply, dst: Buffer, macros: Macros, ending: tuple[str | float, ...]
    ) -> Launch:
        """The multiply launch. `macros` and `ending` belong to the epilogue or output stage."""
        macros = macros | self.macros | multiply.macros
        if self.device.is_panfrost:
            macros = self._alignment(macros) | macros
        return Launch(
            multiply.kernel,
            program(multiply.file, self.device, macros),
            multiply.kernel,
            (
                *self._arguments(multiply.seen_as or self.job.problem, dst),
                *ending,
                *multiply.extra_arguments,
            ),
            multiply.global_size,
            multiply.local_size,
            needs_local_size=multiply.needs_local_size,
            k_step=multiply.k_step or int(macros.get("K0", 0)),
        )

    def _alignment(self, macros: Macros) -> Macros:
        """The ALIGNED_ options of kernels/operands.h. They cost builds, and only Mesa gains."""
        problem, lhs_packed = self.job.problem, self.lhs is not self.a
        # The kernels with no K0 load at most four steps of K at once.
        m0, n0, k0 = (int(macros.get(name, 4)) for name in ("M0", "N0", "K0"))
        along_m, along_n, along_k = problem.m % m0 == 0, problem.n % n0 == 0, problem.k % k0 == 0
        return {
            "ALIGNED_K": along_k and not lhs_packed,
            "ALIGNED_N": along_n,
            "ALIGNED_LHS": lhs_packed or (along_m if problem.adj_lhs else along_k),
            "ALIGNED_RHS": self._rhs_in_whole_blocks or (along_k if problem.adj_rhs else along_n),
        }

    def _arguments(self, problem: Problem, dst: Buffer) -> tuple[str | Image | int, ...]:
        """The values of OPERAND_PARAMS, in kernels/operands.h."""
        job = self.job
        return (
            self.lhs.name,
            Image(self.rhs.name) if self._through_image else self.rhs.name,
            dst.name,
            *(problem.m, problem.n, problem.k, problem.batch),
            *(job.rhs_batch, *self.rhs.padded_shape[1:]),
            *planes_arguments(job.in3d, problem.m),
            *planes_arguments(job.out3d, problem.m),
        )
