"""A real sshd and a real adbd that lead back to this machine, for tests and benchmarks."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from mali_gemm_lab.backends.opencl.platforms import loader_for
from tests.support.commands import until

ADBD = Path(__file__).parents[2] / ".venv-adbd/usr/lib/android-sdk/platform-tools/adbd"
SSHD = Path("/usr/sbin/sshd")
_PROPERTIES = {
    "ro.product.cpu.abi": "arm64-v8a",
    "ro.product.manufacturer": "Acme",
    "ro.product.model": "G72 Max",
    "ro.soc.model": "A1",
}
_PASSED_ON = ("OCL_", "POCL_", "PYOPENCL_", "CL_CONFIG_")
_NO_VSOCK = Path(__file__).with_name("no_vsock.c")


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def _users_program(name):
    return shutil.which(name, path=os.environ.get("TESTS_USERS_PATH"))


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def _end_tree(process):
    with suppress(psutil.Error):
        for one in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.Error):
                one.send_signal(signal.SIGKILL)
    process.wait()


@dataclass
class Machine:
    """`environment` makes the lab reach it. `cache` is the far side's folder for the agent."""

    folder: Path
    device: object  # of this machine, which the far side offers
    address: str = ""

    @property
    def cache(self):
        return self.folder / "cache"

    @property
    def environment(self):
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return {"PATH": path, "ANDROID_NDK_HOME": str(self.folder / "ndk")}

    def far_environment(self):
        loader, variables = loader_for(self.device.handle.platform)
        if not (link := self.folder / "libOpenCL.so.1").exists():
            link.symlink_to(loader.absolute())
        own = {k: v for k, v in os.environ.items() if k.startswith(_PASSED_ON)}
        libraries = f"{self.folder}:{loader.parent}"  # the embedded PoCL lies beside its loader
        places = {"XDG_CACHE_HOME": str(self.cache), "LD_LIBRARY_PATH": libraries}
        return own | variables | places

    def agents(self):
        """Each agent is two processes: the watcher, and its child with the driver."""
        return [
            one
            for one in psutil.process_iter(["name", "environ"])
            if one.info["name"].startswith("agent-")
            and (one.info["environ"] or {}).get("XDG_CACHE_HOME") == str(self.cache)
        ]


class Board(Machine):
    """`export` changes the environment of the logins that follow."""

    def __init__(self, folder, device):
        super().__init__(folder, device)
        self.port, self._server = _free_port(), None
        self.address = f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}"
        for key in ("host", "user"):
            command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(command, check=True)
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(f"* {(folder / 'host.pub').read_text()}")
        options = (
            f"-F /dev/null -i {folder}/user -o IdentitiesOnly=yes -o IdentityAgent=none "
            f"-o UserKnownHostsFile={self.known_hosts} -o GlobalKnownHostsFile=/dev/null"
        )
        write_script(folder / "bin/ssh", f'exec {_users_program("ssh")} {options} "$@"')
        self.export()
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM no\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nDisableForwarding yes\n"
            f"ForceCommand {folder}/login\n"
        )

    def export(self, **variables):
        settings = (self.far_environment() | variables).items()
        lines = [f"export {name}={shlex.quote(str(value))}" for name, value in settings]
        script = [*lines, "echo Welcome to the board", 'eval "$SSH_ORIGINAL_COMMAND"']
        write_script(self.folder / "login", "\n".join(script))

    def plug_in(self):
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        command = [SSHD, "-D", "-E", self.folder / "sshd.log", "-f", self.folder / "sshd_config"]
        self._server = subprocess.Popen(command)
        until(lambda: _answers(self.port))

    def unplug(self):
        """End the server and its connections. The agents must end by themselves."""
        for one in psutil.Process(self._server.pid).children(recursive=True):
            with suppress(psutil.Error):
                if one.name().startswith("sshd"):
                    one.kill()
        self._server.kill()
        self._server.wait()


@contextmanager
def board(folder, device):
    found = Board(folder, device)
    found.plug_in()
    try:
        yield found
    finally:
        _end_tree(found._server)


def can_make_a_network():
    return subprocess.run(["unshare", "-rnm", "true"], capture_output=True).returncode == 0


def _android_root(folder):
    """Commands that add Android's folders to a copy of this machine's tree, in `folder`/root."""
    for name in ("root", "cache", "properties"):
        (folder / name).mkdir()
    for name, value in _PROPERTIES.items():
        (folder / "properties" / name).write_text(value)
    write_script(folder / "system/bin/linker64", "")
    write_script(folder / "system/bin/getprop", f'cat {folder}/properties/"$1"; echo')
    write_script(folder / "system/bin/dumpsys", f'cat {folder}/properties/"$1"')
    # No NDK is to be had, and this side runs glibc's programs.
    write_script(folder / "ndk/toolchains/llvm/prebuilt/any/bin/clang", 'shift; exec cc "$@"')
    return (
        f"cd {folder}; mount -t tmpfs root root; cd root; for d in /*/; do mkdir .$d; "
        "mount --rbind $d .$d; done; mkdir -p system data/local/tmp; "
        f"mount --bind {folder}/system system; mount --bind {folder}/cache data/local/tmp"
    )


@contextmanager
def phone(folder, device):
    """Debian's adbd gives anyone a shell, so it gets a network of its own, and no vsock.

    The adb server is in that network too, and is reached through a socket in `folder`.
    """
    found, adb = Machine(folder, device, "adb://127.0.0.1:5599"), folder / "bin/adb"
    subprocess.run(["cc", "-shared", "-fPIC", _NO_VSOCK, "-o", folder / "no_vsock.so"], check=True)
    settings = f"HOME={folder} ADB_MDNS=0 ADB_SERVER_SOCKET=localfilesystem:{folder}/adb.socket"
    write_script(adb, f'{settings} exec {_users_program("adb")} "$@"')
    script = (
        f"ip link set lo up; {_android_root(folder)}; chroot . env ADBD_PORT=5599 "
        f"LD_PRELOAD={folder}/no_vsock.so {ADBD} & exec {adb} nodaemon server"
    )
    with (folder / "adb.log").open("w") as log:
        server = subprocess.Popen(
            ["unshare", "-rnm", "sh", "-c", script], stdin=subprocess.DEVNULL, stdout=log,
            stderr=log,
            env={"PATH": f"{os.defpath}:/usr/sbin:/system/bin", **found.far_environment()},
        )  # fmt: skip

    def connects():
        subprocess.run([adb, "connect", "127.0.0.1:5599"], capture_output=True)
        return subprocess.run([adb, "get-state"], capture_output=True).stdout == b"device\n"

    try:
        until((folder / "adb.socket").exists)
        until(connects)
        yield found
    finally:
        _end_tree(server)
