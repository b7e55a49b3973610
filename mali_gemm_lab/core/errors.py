"""The lab's exceptions. Everything caused by bad input is a ValueError."""

from collections.abc import Iterable
from difflib import get_close_matches


class Unsupported(ValueError):
    """ACL's rules have no answer for this target, element type or shape."""


class ConfigRefused(ValueError):
    """A config cannot run this problem on this device. `reasons` lists every reason."""

    def __init__(self, message: str, reasons: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.reasons = tuple(reasons)


class MissingDimensions(ValueError):
    """A model has dynamic dimensions that were given no size. `names` lists them."""

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


class NoDevice(RuntimeError):
    """No usable OpenCL device was found."""


class NoWorkingDevice(NoDevice):
    """No device was named and none works, so installing a CPU device would help."""


class Unreachable(NoDevice):
    """A remote device does not answer. It may come back, and it is never a config's result."""


class MachineFault(OSError):
    """The machine lacks disk space or memory. It ends a run, and is never a config's result."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not one of `known`, with the nearest as a hint."""
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" (did you mean {nearest[0]}?)" if nearest else ""
    return ValueError(f"unknown {kind} {name!r}{hint}: use one of {', '.join(names)}")
