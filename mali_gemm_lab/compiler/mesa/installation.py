"""Where the compiler is installed, and how it is started."""

from dataclasses import dataclass
from pathlib import Path

from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.core.resources import home

COMPILER = "Mesa Panfrost"
INSTALL_COMMAND = "mali-gemm-lab stats --install"


@dataclass(frozen=True)
class Installation:
    """Debian's arm64 packages unpacked in `root`, with an emulator that runs them."""

    root: Path

    @property
    def version_file(self) -> Path:
        """Written last, once the compiler has answered."""
        return self.root / "version"

    @property
    def version(self) -> str:
        return self.version_file.read_text(encoding="utf-8").strip()

    def library_cache(self, target: str) -> Path:
        """Mesa's translation of OpenCL's builtins, which takes most of a first start."""
        return self.root / f"library-cache-{target}"

    def command(self) -> list[str]:
        guest = Path(__file__).with_name("guest.py")
        binaries = self.root / "usr" / "bin"
        parts = (
            binaries / "qemu-aarch64",
            "-L",
            self.root,
            binaries / "python3",
            "-I",
            "-S",
            guest,
        )
        return list(map(str, parts))

    def environment(self, target: str, cache: str) -> dict[str, str]:
        """All of it: the user's own Mesa and OpenCL variables would change the figures."""
        return {
            "LD_PRELOAD": "libpanfrost_noop_drm_shim.so",
            # On a board, the loader would else ask the board's own index, and find Arm's driver.
            "LD_LIBRARY_PATH": "/usr/lib/aarch64-linux-gnu",
            "PAN_GPU_ID": GPU_IDS[target],
            "RUSTICL_ENABLE": "panfrost",
            "OCL_ICD_VENDORS": "libRusticlOpenCL.so.1",
            "RUSTICL_DEBUG": "no_variants",
            "BIFROST_MESA_DEBUG": "shaderdb,shaders",
            "MESA_SHADER_CACHE_DIR": cache,
        }


def folder() -> Path:
    """Holds the installation and the cache of its builds."""
    return home().absolute() / "compiler"


def default_place() -> Installation:
    return Installation(folder() / "mesa")


def installed() -> Installation | None:
    place = default_place()
    return place if place.version_file.is_file() else None
