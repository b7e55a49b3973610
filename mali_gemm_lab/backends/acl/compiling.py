"""Compile the lab's program against an installed ACL, once for each."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from mali_gemm_lab.backends.acl.installation import InstalledAcl, own_place
from mali_gemm_lab.core.progress import tell

_SOURCES = Path(__file__).with_name("program")
_LOG_CHARACTERS = 1500


def compiled_program(acl: InstalledAcl) -> Path:
    options, built = _options(acl), acl.library.stat()
    facts = [*(path.read_text("utf-8") for path in sorted(_SOURCES.iterdir())), *options]
    key = hashlib.sha256(f"{facts} {built.st_size} {built.st_mtime_ns}".encode()).hexdigest()
    program = own_place() / "programs" / key[:16]
    if program.exists():
        return program
    compiler = next(
        filter(shutil.which, filter(None, [os.environ.get("CXX"), "g++", "c++", "clang++"])), None
    )
    if compiler is None:
        raise ValueError(
            "running ACL takes a C++ compiler, and none is on PATH: run `apt install g++`, or name "
            "one in the variable CXX"
        )
    tell(f"Compiling a small program against {acl.library}. This is done once.")
    program.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
        command = [compiler, str(_SOURCES / "main.cpp"), *options, "-o", f"{scratch}/program"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise ValueError(
                f"{compiler} cannot build against {acl.library}: it needs ACL 23.05 or later, made "
                f"with opencl=1 for this machine.\n{done.stderr[:_LOG_CHARACTERS]}"
            )
        Path(scratch, "program").rename(program)
    return program


def _options(acl: InstalledAcl) -> list[str]:
    folder = acl.library.parent
    # Up to 23.11, part of ACL is in a second library.
    libraries = [acl.library, *folder.glob("libarm_compute_core.so")]
    loader = ["-Xlinker", f"--dynamic-linker={acl.own_loader}"] if acl.own_loader else []
    return [
        "-std=c++14", "-w", "-DARM_COMPUTE_CL", "-DCL_TARGET_OPENCL_VERSION=300",
        # ACL's own tree keeps the headers of OpenCL and of half in a folder of their own.
        f"-I{acl.headers}", f"-I{acl.headers / 'include'}",
        *map(str, libraries), "-ldl", "-pthread", "-Wl,--allow-shlib-undefined", *loader,
        # The old kind of path also serves the libraries that ACL loads.
        "-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", str(folder),
    ]  # fmt: skip
