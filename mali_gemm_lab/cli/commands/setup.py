"""Make sure that a device works: do nothing if one does, and otherwise install a CPU device."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from mali_gemm_lab.core.errors import NoWorkingDevice
from mali_gemm_lab.core.progress import tell


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="install the CPU device even if another device works"
    )


def run(arguments: Namespace) -> None:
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
