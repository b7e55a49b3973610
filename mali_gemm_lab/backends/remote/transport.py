"""Run a shell script on a remote machine, through the user's own adb or ssh."""

import shlex
import shutil
import subprocess
import tempfile
from dataclasses import replace

from mali_gemm_lab.backends.remote.phones import ready_serial
from mali_gemm_lab.backends.remote.untrusted import plain_line
from mali_gemm_lab.core.address import Address
from mali_gemm_lab.core.errors import NoDevice, Unreachable

# Nobody is there to answer a prompt, and a dead connection must end.
_SSH_OPTIONS = (
    "BatchMode=yes", "ConnectTimeout=15", "ServerAliveInterval=5", "ServerAliveCountMax=4",
    "ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no", "RemoteCommand=none",
)  # fmt: skip
_SSH_REMEDIES = {
    "HAS CHANGED": (
        "its host key has changed. If you have reinstalled it, remove the old key with "
        "`ssh-keygen -R`, and run `ssh {login}` once"
    ),
    "Host key verification failed": (
        "its host key is unknown. Run `ssh {login}` once in a terminal, and accept the key"
    ),
    "Permission denied (": (
        "it accepts none of your keys, and the lab cannot type a password. Run `ssh-copy-id "
        "{login}`, or `ssh-add` if your key has a passphrase"
    ),
}
_MOST_OUTPUT_BYTES = 2**16


class Transport:
    """`address` names one machine for good: the only phone has been given its serial."""

    def __init__(self, address: Address) -> None:
        if address.scheme == "adb":
            address = replace(address, host=ready_serial(address.host))
        elif not shutil.which("ssh"):
            raise NoDevice("ssh is not on PATH: install OpenSSH, with `apt install openssh-client`")
        self.address = address

    def command(self, script: str) -> list[str]:
        """`script` is one line for sh, whichever shell the remote user has."""
        address, line = self.address, f"exec sh -c {shlex.quote(script)}"
        if address.scheme == "adb":
            return ["adb", "-s", address.host, "shell", "-T", "-e", "none", line]
        options = [part for option in _SSH_OPTIONS for part in ("-o", option)]
        options += ["-l", address.user] if address.user else []
        options += ["-p", str(address.port)] if address.port else []
        return ["ssh", "-T", "-e", "none", *options, "--", address.host.strip("[]"), line]

    def run(self, script: str, given: bytes = b"", limit_s: float = 60) -> tuple[int, bytes, bytes]:
        """Its exit status, and the beginnings of its output and of its errors."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                status = subprocess.run(
                    self.command(script), input=given, stdout=output, stderr=errors,
                    timeout=limit_s, check=False, start_new_session=True,
                ).returncode  # fmt: skip
            except subprocess.TimeoutExpired:
                raise self.failure(f"no answer in {limit_s:g} s".encode()) from None
            output.seek(0)
            errors.seek(0)
            return status, output.read(_MOST_OUTPUT_BYTES), errors.read(_MOST_OUTPUT_BYTES)

    def failure(self, errors: bytes) -> Unreachable:
        """The error for a connection that could not be made, from what adb or ssh printed."""
        address, said = self.address, plain_line(errors[-4096:], 4096)
        login = f"-p {address.port} " * bool(address.port) + f"{address.user}@" * bool(address.user)
        login += address.host.strip("[]")
        cause = f"{said[-300:] or 'the connection ended'}. Check its power and its connection"
        for sign, remedy in reversed(_SSH_REMEDIES.items()):
            cause = remedy.format(login=login) if sign in said else cause
        return Unreachable(f"{address.machine} cannot be reached: {cause}")
