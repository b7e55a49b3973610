"""The options that write the winners as a C library."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import configs, measuring
from mali_gemm_lab.core.paths import as_path

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--kernels",
        metavar="FOLDER",
        help="write each shape's fastest kernel, with a C library that runs it. The device that "
        "was measured must be at hand",
    )
    measuring.add_device(parser)
    configs.add_source(parser)


def check(arguments: Namespace) -> None:
    if arguments.kernels:
        from mali_gemm_lab.kernel_library.library_folder import check_folder

        check_folder(as_path(arguments.kernels))
        configs.own_family(arguments)
    elif given := [name for name in ("device", "source", "kernel") if getattr(arguments, name)]:
        raise ValueError(f"--{given[0]} is only for --kernels: add that, or leave it out")


def write(frame: pd.DataFrame, arguments: Namespace) -> None:
    if not arguments.kernels:
        return
    from mali_gemm_lab.kernel_library.library_folder import write_library
    from mali_gemm_lab.kernel_library.winners import fastest_rows, winners

    fastest, device = fastest_rows(frame), lab.device(arguments.device)
    found, folder = winners(fastest, device), as_path(arguments.kernels)
    write_library(folder, found, device.info)
    source, build = (shlex.quote(str(path.absolute())) for path in (folder, folder / "build"))
    print(
        f"Wrote the fastest kernels on {device.name} to {folder}. Products: {len(found):,}. To "
        f"build and check them, run:\n  cmake -S {source} -B {build} && cmake --build {build} && "
        f"{build}/mgl_self_test"
    )
