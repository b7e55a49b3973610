"""What Mesa printed for the kernels in tests/golden/compiler. Run this module to record it anew."""

import json
import lzma
from functools import cache
from pathlib import Path

from mali_gemm_lab.core.plan import Program

FOLDER = Path(__file__).parents[1] / "golden" / "compiler"
TARGETS = ("g52", "g610")
CASES = {
    "f32": ("tile", "-DT=float -DM0=2"),
    "f16": ("tile", "-DT=half -DM0=4"),
    "spilling": ("tile", "-DT=float -DM0=12"),
    "image": ("image", ""),
    "dot": ("dot", "-cl-std=CL3.0"),
    "dot_tail": ("dot_tail", "-cl-std=CL3.0"),
    "nested": ("nested", ""),
    "no_loop": ("no_loop", ""),
    "three_kernels": ("three_kernels", ""),
    "array": ("array", ""),
}


def source(name):
    return (FOLDER / f"{name}.cl").read_text(encoding="utf-8")


@cache
def replies(target):
    """For each case, the fields of the compiler process's reply."""
    return json.loads(lzma.decompress((FOLDER / f"{target}.json.xz").read_bytes()))


def record(target):
    from mali_gemm_lab.compiler.mesa.installation import installed
    from mali_gemm_lab.compiler.mesa.process import CompilerProcess

    process = CompilerProcess(installed(), target)
    recorded = {
        case: process.build(Program(source(name), tuple(options.split())), 60)._asdict()
        for case, (name, options) in CASES.items()
    }
    process.close()
    (FOLDER / f"{target}.json.xz").write_bytes(lzma.compress(json.dumps(recorded).encode()))


if __name__ == "__main__":
    for target in TARGETS:
        record(target)
