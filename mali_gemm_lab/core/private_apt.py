"""Fetch and unpack Debian's packages with an apt that leaves the machine's own state alone."""

import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

_SUITE = "trixie"
BACKPORTS = f"{_SUITE}-backports"
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# The machine's settings stay in force for its proxy. Its hooks and pins are for its own packages.
_CLEARED = (
    "APT::Update::Pre-Invoke", "APT::Update::Post-Invoke", "APT::Update::Post-Invoke-Success",
    "APT::Architectures", "APT::Default-Release", "Acquire::IndexTargets::deb::Contents-deb",
    "Acquire::IndexTargets::deb::DEP-11", "Acquire::IndexTargets::deb::CNF",
    "Acquire::IndexTargets::deb::DEP-11-icons", "Acquire::IndexTargets::deb::DEP-11-icons-small",
    "APT::Install::Pre-Invoke", "APT::Install::Post-Invoke-Success", "AptCli::Hooks",
)  # fmt: skip

ReportProgress = Callable[[float], object]  # takes the fraction of a step that is done


def check_machine(wanted: str, otherwise: str) -> None:
    """`wanted` names what is to be installed, and `otherwise` is a sentence with another way."""
    if not all(map(shutil.which, ("apt-get", "dpkg"))):
        raise ValueError(
            f"installing {wanted} takes apt-get and dpkg: use Debian, Ubuntu or a container of "
            f"one. {otherwise}"
        )
    if not _KEYRING.is_file():
        raise ValueError(
            f"Debian's packages cannot be verified without {_KEYRING}: "
            "install the package debian-archive-keyring"
        )


def find_mirror(given: str | None) -> str:
    if given is not None:
        if not re.fullmatch(r"[a-z+]+:[^\s\[\]#]+", given.strip()):
            raise ValueError(f"{given!r} is no address: give a Debian mirror's, ending in /debian")
        return given.strip()
    # Other makers' repositories are often called /debian too, but their lists name their maker.
    fetched = _index_targets("$(REPO_URI) $(LABEL)")
    guesses = [] if fetched else _index_targets("$(REPO_URI) $(COMPONENT)", "--no-release-info")
    for lines, pattern in (
        (fetched, r"(\S+) Debian"),
        (guesses, r"(\S+/debian(?:\.list)?/?) main"),
    ):
        for line in lines:
            if (match := re.fullmatch(pattern, line)) and not line.startswith("cdrom:"):
                return match[1]
    raise ValueError("apt knows no Debian mirror here: name one with --mirror ADDRESS")


def _index_targets(shape: str, *options: str) -> list[str]:
    return command_output("apt-get", "indextargets", *options, "--format", shape).splitlines()


def host_architecture() -> str:
    return command_output("dpkg", "--print-architecture").strip()


def command_output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise ValueError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


class PrivateApt:
    """An apt with its own sources, lists and downloads, all in `work`."""

    def __init__(self, work: Path, mirror: str, architecture: str) -> None:
        self.work, self._mirror = work, mirror
        # From a file: address apt reads packages where they lie, and would download none.
        source = re.sub("^file:", "copy:", mirror)
        architectures = sorted({architecture, host_architecture()})
        for name in ("lists", "archives"):
            (work / name / "partial").mkdir(parents=True)
        (work / "status").touch()
        (work / "cleared.conf").write_text("".join(f"#clear {name};\n" for name in _CLEARED))
        (work / "sources.list").write_text(
            "".join(
                f"deb [arch={','.join(architectures)} signed-by={_KEYRING}] {source} {suite} main\n"
                for suite in (_SUITE, BACKPORTS)
            )
        )
        settings = {
            "Dir::State": work, "Dir::State::lists": work / "lists",
            "Dir::State::status": work / "status", "Dir::Cache": work,
            "Dir::Cache::archives": work / "archives", "Dir::Log": work,
            "Dir::Etc::SourceList": work / "sources.list", "Dir::Etc::SourceParts": "/dev/null",
            "Dir::Etc::Preferences": "/dev/null", "Dir::Etc::PreferencesParts": "/dev/null",
            "APT::Architecture": architecture, "APT::Architectures": ",".join(architectures),
            "APT::Update::Error-Mode": "any", "APT::Status-Fd": 1, "Acquire::Languages": "none",
            "Acquire::Retries": 2,
        }  # fmt: skip
        self._command = ["apt-get", "-q", "-c", str(work / "cleared.conf")]
        self._command += [f"-o{name}={value}" for name, value in settings.items()]

    def update(self, report: ReportProgress) -> None:
        self.run(["update"], report)

    def download(self, packages: Sequence[str], report: ReportProgress) -> None:
        """With all that they depend on. `packages` may begin with apt's own options."""
        self.run(
            ["install", "--yes", "--download-only", "--no-install-recommends", *packages], report
        )

    def unpack(self, root: Path, report: ReportProgress) -> None:
        packages = sorted((self.work / "archives").glob("*.deb"))
        for done, package in enumerate(packages):
            command_output("dpkg", "--extract", package, root)
            report(done / len(packages))
        (root / "lib").symlink_to("usr/lib")

    def run(self, arguments: Sequence[str], report: ReportProgress) -> None:
        errors = []
        with subprocess.Popen(
            [*self._command, *arguments], cwd=self.work, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
        ) as apt:  # fmt: skip
            try:
                for line in apt.stdout or ():
                    if progress := re.match(r"dlstatus:\d+:([\d.]+)", line):
                        report(float(progress[1]) / 100)
                    elif line.startswith("E: "):
                        errors.append(line.removeprefix("E: ").strip())
            except BaseException:
                # A notebook interrupts Python alone, and apt would write on.
                apt.kill()
                apt.wait()
                raise
        if apt.returncode:
            cause = " ".join(errors[:2]) or f"exit status {apt.returncode}"
            raise ValueError(
                f"apt could not get Debian {_SUITE} from {self._mirror} ({cause}): "
                "check the network, update debian-archive-keyring, or give --mirror ADDRESS"
            )
