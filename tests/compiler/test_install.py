"""The machine's real apt and dpkg, on a repository of tiny packages in a temporary folder."""

import fcntl
import hashlib
import os
import shutil
import subprocess

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.compiler.mesa.installation import default_place, folder, installed
from mali_gemm_lab.compiler.mesa.installer import install
from mali_gemm_lab.core import private_apt as debian
from tests.support import runtimes
from tests.support.mesa_stand_in import PROBLEM, VERSION, replayed, running

UNSIGNED = 'Acquire::AllowInsecureRepositories "true"; APT::Get::AllowUnauthenticated "true";\n'


@pytest.fixture(autouse=True)
def debians_tools():
    for name in ("apt-get", "dpkg", "dpkg-deb"):
        runtimes.tool(name)


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Machine:
    """Apt's settings, which name no source but those that a test adds."""

    def __init__(self, root, stand_in):
        self.root, self.stand_in = root, stand_in
        self.host = output("dpkg", "--print-architecture")
        for name in ("etc/apt.conf.d", "etc/sources.list.d", "state/lists/partial", "bin"):
            (root / name).mkdir(parents=True)
        (root / "etc/sources.list").touch()
        (root / "apt.conf").write_text(
            f'Dir::Etc "{root}/etc"; Dir::State "{root}/state"; Dir::Cache "{root}/state";\n'
            f'Dir::State::status "/dev/null"; APT::Sandbox::User "root";\n'
        )
        self.settings = root / "etc/apt.conf.d/settings"
        self.settings.write_text(UNSIGNED)

    def repository(self, name="debian", label="Debian", broken=False):
        place = self.root / name
        stable = [self._package(place, "mesa-opencl-icd", "25")]
        stable += [self._package(place, n, "1") for n in ("python3-minimal", "libpython3-stdlib")]
        stable += [self._package(place, "qemu-user", "1", broken)]
        backports = [self._package(place, n, "26") for n in ("mesa-opencl-icd", "mesa-drm-shim")]
        for suite, entries in (("trixie", stable), ("trixie-backports", backports)):
            self._suite(place / "dists" / suite, label, entries)
        return f"file:{place}"

    def _package(self, place, name, version, broken=False):
        tree, file = place / f"{name}_{version}", place / f"{name}_{version}.deb"
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "DEBIAN").chmod(0o755)
        (tree / "usr/lib").mkdir(parents=True)
        (tree / "usr/lib" / name).write_text(version)
        if name == "qemu-user":
            self.stand_in.write_program(tree, broken)
        architecture = self.host if name == "qemu-user" else "arm64"
        control = f"Package: {name}\nVersion: {version}\nArchitecture: {architecture}\n"
        (tree / "DEBIAN/control").write_text(f"{control}Maintainer: none\nDescription: none\n")
        output("dpkg-deb", "-Znone", "--build", tree, file)
        digest, size = hashlib.sha256(file.read_bytes()).hexdigest(), file.stat().st_size
        return f"{control}Filename: {file.name}\nSize: {size}\nSHA256: {digest}\n\n"

    def _suite(self, place, label, entries):
        release = f"Label: {label}\nSuite: {place.name}\nDate: Sat, 01 Jan 2000 00:00:00 UTC\n"
        release += "NotAutomatic: yes\n" * place.name.endswith("backports") + "SHA256:\n"
        for architecture in {"arm64", self.host}:
            index = f"main/binary-{architecture}/Packages"
            text = "".join(entry for entry in entries if f": {architecture}\n" in entry).encode()
            (place / index).parent.mkdir(parents=True)
            (place / index).write_bytes(text)
            release += f" {hashlib.sha256(text).hexdigest()} {len(text)} {index}\n"
        (place / "Release").write_text(release)

    def use(self, *addresses):
        lines = [f"deb {address} trixie main\n" for address in addresses]
        (self.root / "etc/sources.list").write_text("".join(lines))

    def script(self, name, text):
        (self.root / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.root / "bin" / name).chmod(0o755)


@pytest.fixture
def machine(tmp_path, monkeypatch, no_mesa):
    machine = Machine(tmp_path / "machine", no_mesa)
    monkeypatch.setenv("APT_CONFIG", str(machine.root / "apt.conf"))
    monkeypatch.setenv("PATH", f"{machine.root / 'bin'}:{os.environ['PATH']}")
    (tmp_path / "keyring.gpg").touch()
    monkeypatch.setattr(debian, "_KEYRING", tmp_path / "keyring.gpg")
    return machine


def left_behind():
    return sorted({path.name for path in folder().glob("*")} - {"install.lock"})


def test_the_command_installs_a_compiler_that_builds_and_then_keeps_it(machine, capsys):
    machine.use(machine.repository())
    hook = f'APT::Update::Post-Invoke {{ "touch {machine.root}/hooked"; }};\n'
    machine.settings.write_text(UNSIGNED + hook)
    assert main(["stats", "--install"]) == 0
    out, err = capsys.readouterr()
    root = default_place().root
    assert " " in str(root)
    assert out == f"Mesa {VERSION} is ready in {root}\n"
    assert all(word in err for word in ("Downloading Mesa", "Unpacking", "100%"))
    assert (root / "lib/mesa-opencl-icd").read_text() == "26"
    assert not (root / "lib/qemu-user").exists()
    assert left_behind() == ["mesa"]
    assert not (machine.root / "hooked").exists()
    assert [path.name for path in (machine.root / "state/lists").iterdir()] == ["partial"]
    assert lab.compile_stats(PROBLEM, replayed("f32"))["status"][0] == "ok"

    shutil.rmtree(machine.root / "debian")
    assert install() == default_place()


def test_a_broken_installation_is_replaced_and_a_killed_installers_files_go(machine):
    machine.stand_in.install(broken=True, version="old")
    (folder() / "installing-before" / "archives").mkdir(parents=True)
    assert install(machine.repository()).version == VERSION
    assert left_behind() == ["mesa"]


def test_a_compiler_that_does_not_start_is_not_installed(machine):
    with pytest.raises(ValueError, match=r"libOpenCL.*nothing was installed"):
        install(machine.repository(broken=True))
    assert (installed(), left_behind()) == (None, [])


def test_a_mirror_that_debian_did_not_sign_is_refused(machine):
    machine.settings.write_text("")
    with pytest.raises(ValueError, match=r"apt could not get Debian .*signed.*--mirror"):
        install(machine.repository())
    assert left_behind() == []


def test_a_failed_download_keeps_the_old_installation(machine):
    machine.stand_in.install(broken=True, version="old")
    mirror = machine.repository()
    (machine.root / "debian/mesa-drm-shim_26.deb").unlink()
    with pytest.raises(ValueError, match=r"apt could not get .*mesa-drm-shim"):
        install(mirror)
    assert (installed().version, left_behind()) == ("old", ["mesa"])


def test_an_interrupt_ends_apt_and_leaves_nothing(machine, monkeypatch):
    pid_file = machine.root / "pid"
    machine.script("apt-get", f"echo $$ > {pid_file}; echo dlstatus:1:50.0:x; exec sleep 60")
    shown = []

    def interrupt(bar, amount):
        shown.append(amount)
        raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.tqdm.update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        install("file:/unread")
    assert shown == [15 / 2]
    assert not running(int(pid_file.read_text()))
    assert left_behind() == []


def test_another_makers_repository_is_not_taken_for_debians(machine):
    other, real = machine.repository("yarn/debian", "Yarn"), machine.repository("local-copy")
    machine.use(other)
    output("apt-get", "update")
    with pytest.raises(ValueError, match=r"no Debian mirror.*--mirror"):
        install()
    machine.use(other, real)
    output("apt-get", "update")
    assert debian.find_mirror(None).rstrip("/") == real


def test_with_no_mirror_known_the_error_asks_for_one(machine):
    machine.use(f"file:{machine.root}/ubuntu", f"file:{machine.root}/debian-security")
    with pytest.raises(ValueError, match=r"no Debian mirror.*--mirror"):
        install()


@pytest.mark.parametrize("mirror", ["", "debian", "file:/a b", "file:/a\ndeb file:/b"])
def test_a_mirror_is_one_address(machine, mirror):
    with pytest.raises(ValueError, match="is no address"):
        install(mirror)


def test_a_machine_that_cannot_have_it_is_told_what_it_lacks(machine, monkeypatch):
    machine.script("dpkg", "echo armhf")
    with pytest.raises(ValueError, match="64-bit system, and this is armhf"):
        install()
    debian._KEYRING.unlink()
    with pytest.raises(ValueError, match="install the package debian-archive-keyring"):
        install()
    monkeypatch.setenv("PATH", str(machine.root / "bin"))
    with pytest.raises(ValueError, match="takes apt-get and dpkg"):
        install()


def test_a_home_with_no_room_or_no_access_is_refused_first(machine, monkeypatch):
    usage = shutil.disk_usage(machine.root)._replace(free=5 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(ValueError, match="which has 5: make room"):
        install("file:/unread")
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(machine.settings))
    with pytest.raises(ValueError, match=r"cannot install in .* set MALI_GEMM_LAB_HOME"):
        install("file:/unread")


def test_a_second_installer_leaves_the_first_ones_files(machine):
    (folder() / "installing-now").mkdir(parents=True)
    with (folder() / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(ValueError, match="another program is installing"):
            install("file:/unread")
    assert left_behind() == ["installing-now"]
