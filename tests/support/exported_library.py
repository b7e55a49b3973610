"""Build what `export --kernels` wrote, and run its programs on one of the lab's devices."""

import os
import subprocess

from mali_gemm_lab.backends.opencl.platforms import loader_for

STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror"


def build(folder, device, flags=STRICT):
    loader, _ = loader_for(device.handle.platform)
    settings = [f"-DOpenCL_LIBRARY={loader}", f"-DCMAKE_C_FLAGS={flags}"]
    for step in (["-S", folder, "-B", folder / "build", *settings], ["--build", folder / "build"]):
        done = subprocess.run(["cmake", *step], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def run(program, device, *arguments):
    loader, variables = loader_for(device.handle.platform)
    # The embedded PoCL lies beside its loader.
    environment = os.environ | variables | {"LD_LIBRARY_PATH": str(loader.parent)}
    return subprocess.run([program, *arguments], capture_output=True, text=True, env=environment)
