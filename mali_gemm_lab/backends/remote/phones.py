"""The phones that adb knows, and why one cannot be used."""

import re
import shutil
import subprocess
from contextlib import suppress
from typing import NamedTuple

from mali_gemm_lab.backends.remote.untrusted import plain_line, plain_text
from mali_gemm_lab.core.address import as_address
from mali_gemm_lab.core.errors import NoDevice, Unreachable

_LIST_LIMIT_S = 20
_MOST_LISTED_CHARACTERS = 2**16
_ENTRY = re.compile(r"(\S+)\s+(no permissions|\w+)(.*)")
_REMEDIES = {
    "unauthorized": "has not authorised this computer: unlock it, and allow USB debugging",
    "authorizing": "is still authorising this computer: unlock it, and allow USB debugging",
    "offline": "is offline: plug it in again, or run `adb reconnect`",
    "no permissions": (
        "may not be opened by you: install Android's udev rules (android-sdk-platform-tools-common "
        "on Debian and Ubuntu), join the group plugdev, and plug it in again"
    ),
}
NO_ADB = (
    "adb is not on PATH: install Android's platform tools, with `apt install adb` or "
    "`brew install android-platform-tools`"
)


class Phone(NamedTuple):
    serial: str
    state: str
    model: str

    @property
    def address(self) -> str:
        return f"adb://{self.serial}"

    @property
    def label(self) -> str:
        return f"{self.model} ({self.address})" if self.model else self.address

    @property
    def fault(self) -> str:
        """Why it cannot be used, with the remedy; or nothing."""
        other = f"is in {self.state} mode: start Android as usual"
        return "" if self.state == "device" else _REMEDIES.get(self.state, other)


def phones() -> list[Phone]:
    """Raises NoDevice if adb is absent or fails."""
    if not shutil.which("adb"):
        raise NoDevice(NO_ADB)
    try:
        done = subprocess.run(
            ["adb", "devices", "-l"], stdin=subprocess.DEVNULL, capture_output=True,
            timeout=_LIST_LIMIT_S, check=True, start_new_session=True,
        )  # fmt: skip
    except (OSError, subprocess.SubprocessError) as error:
        cause = plain_line(getattr(error, "stderr", None) or b"") or error
        raise Unreachable(f"`adb devices` fails ({cause}): try `adb kill-server`") from None
    found = []
    listing = plain_text(done.stdout, _MOST_LISTED_CHARACTERS).partition("attached\n")[2]
    for entry in filter(None, map(_ENTRY.fullmatch, listing.splitlines())):
        model = re.search(r"\bmodel:(\S+)", entry[3])
        with suppress(ValueError):  # a phone chooses its own serial
            if as_address(f"adb://{entry[1]}").host == entry[1]:
                found.append(Phone(entry[1], entry[2], model[1].replace("_", " ") if model else ""))
    return found


def ready_serial(wanted: str) -> str:
    """The serial of this phone or, with none wanted, of the only one."""
    listed = phones()
    present = ", ".join(one.label for one in listed)
    matches = [one for one in listed if wanted in ("", one.serial)]
    if not matches:
        which = f"no phone {wanted}" if wanted else "no phone"
        others = f" It lists {present}." if listed else ""
        raise Unreachable(
            f"adb sees {which}: plug it in, and turn on USB debugging in its developer options."
            f"{others}"
        )
    if len(matches) > 1:
        raise NoDevice(f"several phones are attached: name one of {present}")
    if fault := matches[0].fault:
        raise Unreachable(f"the phone {matches[0].serial} {fault}")
    return matches[0].serial
