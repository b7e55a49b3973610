"""Make sure that a device works: do nothing if one does, and otherwise install a CPU device."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from mali_gemm_lab.core.errors import NoWorkingDevice
from mali_gemm_lab.core.progress import tell


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="install the CPU device even if another device works"
    )
    parser.add_argument(
        "--acl",
        action="store_true",
        help="instead, unpack Debian's Arm Compute Library for `verify --run`, unless one is here",
    )
    parser.add_argument("--mirror", metavar="ADDRESS", help="for --acl: the Debian mirror to use")


def run(arguments: Namespace) -> None:
    if arguments.mirror and not arguments.acl:
        raise ValueError("--mirror says where ACL comes from: give --acl too")
    (_set_up_acl if arguments.acl else _set_up_device)(arguments)


def _set_up_acl(arguments: Namespace) -> None:
    from mali_gemm_lab.backends.acl.installation import find_acl, install_acl, own_place

    if not arguments.force:
        with suppress(ValueError):
            print(f"{find_acl().library} is here, so there is nothing to install.")
            return
    tell(f"Downloading Debian 13's Arm Compute Library and its C library into {own_place()}")
    print(f"Installed {install_acl(arguments.mirror).library}")


def _set_up_device(arguments: Namespace) -> None:
    from mali_gemm_lab.backends.opencl.pocl.installed_pocl import installed_pocl
    from mali_gemm_lab.backends.opencl.pocl.setup import install_unless, installation_failed
    from mali_gemm_lab.doctor.checkup import retested_device

    def installed_meanwhile() -> bool:
        with suppress(NoWorkingDevice):
            return installed_pocl().complete and bool(retested_device(installed_only=True))
        return False

    try:
        print(f"{retested_device(arguments.force)} works, so there is nothing to install.")
        return
    except NoWorkingDevice as error:
        if not arguments.force:
            tell(f"No OpenCL device works here: {error}.")
    install_unless(installed_meanwhile, tell)
    try:
        print(f"{retested_device(installed_only=True)} is installed, and works.")
    except NoWorkingDevice as error:
        raise installation_failed(error) from None
