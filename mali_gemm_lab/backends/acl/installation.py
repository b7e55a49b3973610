"""Find an installed ACL, or unpack Debian's into the lab's own folder."""

import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mali_gemm_lab.core.installing import in_steps, scratch_in
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.private_apt import PrivateApt, check_machine, find_mirror, host_architecture
from mali_gemm_lab.core.resources import home

INSTALL_COMMAND = "mali-gemm-lab setup --acl"
_HEADER = "arm_compute/runtime/CL/CLScheduler.h"
_LIBRARY = "libarm_compute.so"
# Under a prefix: as in ACL's own tree, a release archive, an installation or an unpacked package.
_HEADER_PLACES = ("", "include/", "include/*/", "usr/include/", "usr/include/*/")
_LIBRARY_PLACES = ("", "build/", "lib/", "lib64/", "lib/*/", "build/*/", "usr/lib/*/")
_SYSTEM_PREFIXES = (Path("/usr/local"), Path("/usr"))
_PACKAGES = ("libarm-compute-dev",)
_NEEDED_BYTES = 400 * 2**20
_OWN_BUILD = "or give your own build of ACL, made with opencl=1, as --acl FOLDER"


@dataclass(frozen=True)
class InstalledAcl:
    headers: Path
    library: Path

    @property
    def own_loader(self) -> Path | None:
        """Packages of a newer Debian bring their C library, whose loader must start the program."""
        folder = self.library.parent.resolve()
        if any(folder.parent == prefix / "lib" for prefix in _SYSTEM_PREFIXES):
            return None
        return next(folder.glob("ld-linux*.so.*"), None)


def own_place() -> Path:
    return home().absolute() / "acl"


def find_acl(prefix: PathLike | None = None) -> InstalledAcl:
    """Without a prefix, take the system's ACL or the one that the lab unpacked."""
    if prefix is None:
        for place in (*_SYSTEM_PREFIXES, own_place() / "debian"):
            if (headers := _headers(place)) and (library := _library(place)):
                return InstalledAcl(headers, library)
        raise ValueError(
            f"Arm Compute Library is not installed. Run `{INSTALL_COMMAND}`, which unpacks "
            f"Debian's without root; or on Debian 13 run `apt install {_PACKAGES[0]} g++`; "
            f"{_OWN_BUILD}"
        )
    place = as_path(prefix).resolve()
    # The folder of a build has the library, and the headers are in the tree above it.
    headers = _headers(place) or (_headers(place.parent) if place.name == "build" else None)
    if not headers or not (library := _library(place)):
        raise ValueError(
            f"{prefix} has no {_LIBRARY if headers else _HEADER}: give the folder in which Arm "
            f"Compute Library was built with opencl=1 or installed, or run `{INSTALL_COMMAND}`"
        )
    return InstalledAcl(headers, library)


def _first(prefix: Path, places: tuple[str, ...], name: str) -> Path | None:
    return next((path for place in places for path in sorted(prefix.glob(place + name))), None)


def _headers(prefix: Path) -> Path | None:
    header = _first(prefix, _HEADER_PLACES, _HEADER)
    return header and Path(re.sub(f"{re.escape(_HEADER)}$", "", str(header)))


def _library(prefix: Path) -> Path | None:
    return _first(prefix, _LIBRARY_PLACES, _LIBRARY)


def install_acl(mirror: str | None = None) -> InstalledAcl:
    """Unpack Debian 13's packages, with no root. An interrupted run leaves nothing behind."""
    check_machine("Arm Compute Library", f"You can also build it, {_OWN_BUILD[3:]}")
    address, place = find_mirror(mirror), own_place() / "debian"
    with scratch_in(own_place(), "Arm Compute Library", _NEEDED_BYTES) as scratch:
        apt, staged = PrivateApt(scratch, address, host_architecture()), scratch / "root"
        in_steps(
            ("Reading Debian's package lists", 40, apt.update),
            ("Downloading ACL", 40, partial(apt.download, _PACKAGES)),
            ("Unpacking", 20, partial(apt.unpack, staged)),
        )
        shutil.rmtree(place, ignore_errors=True)
        staged.rename(place)
    return find_acl(place)
