"""Unpack Debian's arm64 Mesa and an emulator into the lab's own folder, with no root."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from tqdm import tqdm

from mali_gemm_lab.compiler.installation import Installation, default_place, folder, installed

_SUITE = "trixie"
_BACKPORTS = f"{_SUITE}-backports"
_PACKAGES = ("mesa-opencl-icd", "mesa-drm-shim", "python3-minimal", "libpython3-stdlib")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_NEEDED_BYTES = 900 * 2**20
_FIRST_TARGET = "g610"
# The machine's settings stay in force for its proxy. Its hooks and pins are for its own packages.
_CLEARED = (
    "APT::Update::Pre-Invoke", "APT::Update::Post-Invoke", "APT::Update::Post-Invoke-Success",
    "APT::Architectures", "APT::Default-Release", "Acquire::IndexTargets::deb::Contents-deb",
    "Acquire::IndexTargets::deb::DEP-11", "Acquire::IndexTargets::deb::CNF",
)  # fmt: skip

Tell = Callable[[float], object]  # takes the fraction of a step that is done


def install(mirror: str | None = None) -> Installation:
    """Keeps an installation that works. A failed or interrupted one leaves nothing behind."""
    if (present := installed()) and _starts(present):
        return present
    _check_machine()
    address = _mirror(mirror)
    folder().mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder()).free) < _NEEDED_BYTES:
        raise ValueError(
            f"the compiler needs {_NEEDED_BYTES >> 20} MB in {folder()}, which has {free >> 20}: "
            "make room, or set MALI_GEMM_LAB_HOME to another disk"
        )
    with tempfile.TemporaryDirectory(dir=folder(), prefix="installing-") as scratch:
        apt, staged = _Apt(Path(scratch), address), Installation(Path(scratch) / "root")
        _in_steps(
            ("Reading Debian's package lists", 15, apt.update),
            ("Downloading Mesa", 40, apt.download_mesa),
            ("Downloading qemu", 15, apt.download_emulator),
            ("Unpacking", 15, lambda tell: apt.unpack(staged.root, tell)),
            ("Starting the compiler", 15, lambda _: _finish(staged)),
        )
        place = default_place()
        shutil.rmtree(place.root, ignore_errors=True)
        staged.root.rename(place.root)
    return place


def _in_steps(*steps: tuple[str, int, Callable[[Tell], object]]) -> None:
    """Each step has a name and its share of the bar."""
    shape = "{desc:<31}{percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=sum(share for _, share, _ in steps), bar_format=shape, mininterval=1) as bar:
        for name, share, step in steps:
            bar.set_description_str(name)
            begun = bar.n

            def tell(fraction: float, begun: float = begun, share: int = share) -> None:
                bar.update(max(begun + share * min(fraction, 1) - bar.n, 0))

            step(tell)
            tell(1)


def _check_machine() -> None:
    if not all(map(shutil.which, ("apt-get", "dpkg"))):
        raise ValueError(
            "installing the compiler takes apt-get and dpkg: use Debian, Ubuntu or a container of "
            "one. The recorded figures need neither"
        )
    if not _KEYRING.is_file():
        raise ValueError(
            f"Debian's packages cannot be verified without {_KEYRING}: "
            "install the package debian-archive-keyring"
        )


def _mirror(given: str | None) -> str:
    if given is not None:
        if not re.fullmatch(r"[a-z+]+:[^\s\[\]#]+", given.strip()):
            raise ValueError(f"{given!r} is no address: give a Debian mirror's, ending in /debian")
        return given.strip()
    listing = ("indextargets", "--no-release-info", "--format", "$(REPO_URI) $(COMPONENT)")
    for line in _output("apt-get", *listing).splitlines():
        # Other makers' repositories have names like /linux/debian, and seldom a part called main.
        if match := re.fullmatch(r"(\S+/debian(?:\.list)?/?) main", line):
            return match[1]
    raise ValueError("apt knows no Debian mirror here: name one with --mirror ADDRESS")


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise ValueError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


class _Apt:
    """An apt with its own sources, lists and downloads, all in `work`."""

    def __init__(self, work: Path, mirror: str) -> None:
        self._work, self._mirror = work, mirror
        self._host = _output("dpkg", "--print-architecture").strip()
        architectures = sorted({"arm64", self._host})
        for name in ("lists", "archives"):
            (work / name / "partial").mkdir(parents=True)
        (work / "status").touch()
        (work / "cleared.conf").write_text("".join(f"#clear {name};\n" for name in _CLEARED))
        (work / "sources.list").write_text(
            "".join(
                f"deb [arch={','.join(architectures)} signed-by={_KEYRING}] {mirror} {suite} main\n"
                for suite in (_SUITE, _BACKPORTS)
            )
        )
        settings = {
            "Dir::State": work, "Dir::State::lists": work / "lists",
            "Dir::State::status": work / "status", "Dir::Cache": work,
            "Dir::Cache::archives": work / "archives", "Dir::Log": work,
            "Dir::Etc::SourceList": work / "sources.list", "Dir::Etc::SourceParts": "/dev/null",
            "Dir::Etc::Preferences": "/dev/null", "Dir::Etc::PreferencesParts": "/dev/null",
            "APT::Architecture": "arm64", "APT::Architectures": ",".join(architectures),
            "APT::Update::Error-Mode": "any", "APT::Status-Fd": 1, "Acquire::Languages": "none",
            "Acquire::Retries": 2,
        }  # fmt: skip
        self._command = ["apt-get", "-q", "-c", str(work / "cleared.conf")]
        self._command += [f"-o{name}={value}" for name, value in settings.items()]

    def update(self, tell: Tell) -> None:
        self._run(["update"], tell)

    def download_mesa(self, tell: Tell) -> None:
        options = ["--yes", "--download-only", "--no-install-recommends", "-t", _BACKPORTS]
        self._run(["install", *options, *_PACKAGES], tell)

    def download_emulator(self, tell: Tell) -> None:
        self._run(["download", f"qemu-user:{self._host}"], tell)

    def unpack(self, root: Path, tell: Tell) -> None:
        packages = sorted((self._work / "archives").glob("*.deb"))
        for done, package in enumerate(packages):
            _output("dpkg", "--extract", package, root)
            tell(done / len(packages) / 2)
        (root / "lib").symlink_to("usr/lib")
        # The package holds an emulator for each of some thirty processors.
        [emulators] = self._work.glob("qemu-user_*.deb")
        wanted = 'dpkg --fsys-tarfile "$1" | tar -x -C "$2" ./usr/bin/qemu-aarch64'
        _output("sh", "-c", wanted, "sh", emulators, root)

    def _run(self, arguments: Sequence[str], tell: Tell) -> None:
        errors = []
        with subprocess.Popen(
            [*self._command, *arguments], cwd=self._work, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
        ) as apt:  # fmt: skip
            for line in apt.stdout or ():
                if progress := re.match(r"dlstatus:\d+:([\d.]+)", line):
                    tell(float(progress[1]) / 100)
                elif line.startswith("E: "):
                    errors.append(line.removeprefix("E: ").strip())
        if apt.returncode:
            raise ValueError(
                f"apt could not get Debian {_SUITE} from {self._mirror} ({' '.join(errors[:2])}): "
                "check the network, update debian-archive-keyring, or give --mirror ADDRESS"
            )


def _version(installation: Installation) -> str:
    # Only here: it needs Linux, and other systems are told so first.
    from mali_gemm_lab.compiler.process import CompilerProcess

    process = CompilerProcess(installation, _FIRST_TARGET)
    process.close()
    return process.version


def _starts(installation: Installation) -> bool:
    try:
        return _version(installation) == installation.version
    except ValueError:
        return False


def _finish(staged: Installation) -> None:
    staged.version_file.write_text(_version(staged), encoding="utf-8")
