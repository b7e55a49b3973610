"""What the lab knows about a device, as plain data."""

from dataclasses import dataclass, field

DOT8_EXTENSIONS = (
    "cl_khr_integer_dot_product",
    "cl_arm_integer_dot_product_accumulate_int8",
    "cl_arm_integer_dot_product_int8",
)


def names_a_mali(device_name: str) -> bool:
    return "Mali-" in device_name or "Immortalis-" in device_name


@dataclass(frozen=True)
class MemoryLimit:
    """How many more bytes one limit lets a process take."""

    kind: str  # machine, cgroup, address space or data
    free_bytes: int
    most_bytes: int  # if every other process gave up its memory


@dataclass(frozen=True)
class RemotePlace:
    """The phone or board that has a device."""

    address: str
    model: str  # empty if it does not say
    boot_id: str  # changes when it restarts; empty if the address leads back to this machine
    cores: int


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """Enough to refuse a config or write a plan without a driver."""

    name: str
    platform: str = ""
    driver: str = ""  # platform and driver versions together: either can change the code that runs
    kind: str = "gpu"  # gpu, cpu or other
    extensions: frozenset[str] = frozenset()
    language_option: str = ""  # the build option that turns on non-uniform work-groups
    non_uniform_groups: bool = False
    compute_units: int = 1
    vector_width: int = 4  # floats in a native vector
    max_work_group_size: int = 256
    max_work_item_sizes: tuple[int, ...] = (256, 256, 256)
    local_memory_bytes: int = 32768
    cache_bytes: int = 0
    memory_bytes: int = 2**32
    max_buffer_bytes: int = 2**30
    sub_buffer_align_bytes: int = 128
    shares_host_memory: bool = True  # as a CPU and a Mali do
    # What the measuring process may take of its machine's memory. It changes, and the device not.
    host_limits: tuple[MemoryLimit, ...] = field(default=(), compare=False, repr=False)
    pitch_align: int = 0  # in pixels; 0 if unknown
    max_image_w: int = 0
    max_image_h: int = 0
    timer_resolution_ns: int = 1000
    has_mmul_f16: bool = False  # Arm's matrix multiply can sum in f16, as on a Mali-G1
    has_ampere_ptx: bool = False  # NVIDIA's instructions, as they are from the A100 on
    # Phones of one model are one device, wherever they are plugged in.
    remote: RemotePlace | None = field(default=None, compare=False, repr=False)

    @property
    def is_mali(self) -> bool:
        return names_a_mali(self.name)

    @property
    def is_panfrost(self) -> bool:
        """Whether this is a Mali under Mesa's driver, and not Arm's."""
        return "(Panfrost)" in self.name

    @property
    def lanes(self) -> int:
        """The floats in the vectors that the lab's kernels use here."""
        return min(max(self.vector_width, 4), 16)

    @property
    def has_f16(self) -> bool:
        return "cl_khr_fp16" in self.extensions

    @property
    def has_image_from_buffer(self) -> bool:
        return "cl_khr_image2d_from_buffer" in self.extensions and self.pitch_align > 0

    @property
    def has_mmul(self) -> bool:
        return "cl_arm_matrix_multiply" in self.extensions

    def __str__(self) -> str:
        return f"{self.name} ({self.driver})"
