"""Which of the dot8 builtins a kernel is built with."""

from enum import IntEnum

from mali_gemm_lab.core.device import DOT8_EXTENSIONS, DeviceInfo


class Dot8(IntEnum):
    """The values of DOT8 in kernels/dot8.h."""

    NONE = 0
    STAND_IN = 1
    KHRONOS = 2
    ARM_ACCUMULATE = 3
    ARM = 4

    @classmethod
    def chosen(cls, wanted: bool | None, device: DeviceInfo, arm_only: bool = False) -> "Dot8":
        """With `wanted=None`, choose as ACL does. Some of its kernels know only Arm's forms."""
        forms = zip((cls.KHRONOS, cls.ARM_ACCUMULATE, cls.ARM), DOT8_EXTENSIONS, strict=True)
        present = [form for form, extension in forms if extension in device.extensions]
        known = [form for form in present if not (arm_only and form is cls.KHRONOS)]
        if wanted is None:
            return [*known, cls.NONE][0]
        return [*known, *present, cls.STAND_IN][0] if wanted else cls.NONE

    @property
    def emulated(self) -> tuple[str, ...]:
        return ("dot8",) if self is Dot8.STAND_IN else ()
