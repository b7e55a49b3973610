"""Where a remote device is: `adb://SERIAL` or `ssh://user@host:port`, and then `#name`."""

import re
from dataclasses import dataclass, replace

FORMS = "adb://, adb://SERIAL or ssh://user@host:port"
# No part may begin with a dash or hold anything that a shell reads: ssh passes some on to one.
_NAME = r"\w[\w.-]*"
_HOST = rf"{_NAME}|\[[0-9a-fA-F:.]+(?:%\w+)?\]"
_ADB = re.compile(rf"adb://((?:{_HOST})(?::[\w.-]+)*)?/?", re.ASCII | re.IGNORECASE)
_SSH = re.compile(rf"ssh://(?:({_NAME})@)?({_HOST})(?::(\d{{1,5}}))?/?", re.ASCII | re.IGNORECASE)
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Address:
    scheme: str  # adb or ssh
    host: str = ""  # or a phone's serial. Empty means the only phone.
    user: str = ""
    port: int | None = None
    pick: str = ""  # part of the name of one of its devices or platforms

    @property
    def machine(self) -> str:
        """The address without its pick."""
        return str(replace(self, pick=""))

    def __str__(self) -> str:
        user, port = self.user and f"{self.user}@", f":{self.port}" * bool(self.port)
        return f"{self.scheme}://{user}{self.host}{port}{self.pick and '#'}{self.pick}"


def is_address(name: object) -> bool:
    return isinstance(name, str) and "://" in name


def as_address(text: str) -> Address:
    place, _, pick = text.strip().partition("#")
    if len(text) <= _MOST_CHARACTERS:
        if found := _ADB.fullmatch(place):
            return Address("adb", found[1] or "", pick=pick.strip())
        if (found := _SSH.fullmatch(place)) and 0 < int(found[3] or 1) < 2**16:
            port = int(found[3]) if found[3] else None
            return Address("ssh", found[2], found[1] or "", port, pick.strip())
    raise ValueError(
        f"{text[:80]!r} is not a device's address: write {FORMS}, where the user and the port may "
        "be left out. Each part may hold letters, digits, dots, dashes and underscores"
    )
