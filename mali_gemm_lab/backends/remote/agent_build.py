"""Compile the agent for a remote machine's system, once."""

import hashlib
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.resources import home

COMPILER_VARIABLE = "MALI_GEMM_LAB_AGENT_CC"
SOURCES = Path(__file__).parent / "agent"
FLAGS = ("-std=c11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow")
# By `uname -m` and the bits of its programs. The C library is that of 2012, which any board has.
_LINUX = {
    "linux-x86_64-64": "x86_64-linux-gnu.2.17",
    "linux-aarch64-64": "aarch64-linux-gnu.2.17",
    **dict.fromkeys(
        ("linux-aarch64-32", "linux-armv8l-32", "linux-armv7l-32"), "arm-linux-gnueabihf.2.17"
    ),
}
# By the ABI, for Android 7, which is the first whose adb carries binary data and exit statuses.
_ANDROID = {
    "android-arm64-v8a": "aarch64-linux-android24",
    "android-armeabi-v7a": "armv7a-linux-androideabi24",
    "android-x86_64": "x86_64-linux-android24",
}
_SDK_FOLDERS = ("~/Android/Sdk", "~/Library/Android/sdk", "/usr/lib/android-sdk")


@cache
def _source_digest() -> bytes:
    files = sorted(SOURCES.glob("*.[ch]"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).digest()


def agent_version() -> str:
    """It changes with the agent's source, and with the way in which that is built."""
    how = repr((FLAGS, _LINUX, _ANDROID, os.environ.get(COMPILER_VARIABLE, "")))
    return hashlib.sha256(_source_digest() + how.encode()).hexdigest()[:12]


def _ndk_compiler() -> Path:
    named = [os.environ.get(name) for name in ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT")]
    sdks = [os.environ.get("ANDROID_HOME"), os.environ.get("ANDROID_SDK_ROOT"), *_SDK_FOLDERS]
    places = [Path(place).expanduser() for place in named if place]
    for sdk in filter(None, sdks):
        versions = Path(sdk).expanduser().glob("ndk/*")
        places += sorted(versions, key=lambda v: list(map(int, re.findall(r"\d+", v.name))))[::-1]
    for place in places:
        for compiler in place.glob("toolchains/llvm/prebuilt/*/bin/clang"):
            return compiler
    empty = f" (it is not in {places[0]})" if places else ""
    raise NoDevice(
        f"the agent for an Android phone is built with the NDK, and none was found{empty}: install "
        "it with Android Studio's SDK Manager or from developer.android.com/ndk, and set "
        "ANDROID_NDK_HOME to its folder"
    )


def compiler_for(system: str) -> list[str]:
    if chosen := os.environ.get(COMPILER_VARIABLE):
        return shlex.split(chosen)
    if system in _ANDROID:
        return [str(_ndk_compiler()), f"--target={_ANDROID[system]}", "-s"]
    if system not in _LINUX:
        raise NoDevice(
            f"the lab has no agent for the system {system}: it builds one for Android and for "
            f"Linux with glibc, on Arm and x86-64. For another, set {COMPILER_VARIABLE} to a C "
            "compiler for it"
        )
    if not importlib.util.find_spec("ziglang"):
        raise NoDevice(
            "the agent for a Linux board is built with Zig, which is not installed: run "
            "`pip install '.[remote]'` in the lab's folder, or `pip install ziglang`"
        )
    return [sys.executable, "-m", "ziglang", "cc", "-target", _LINUX[system], "-s"]


def built_agent(system: str) -> Path:
    """`system` must be safe as part of a file's name."""
    path = home() / "agents" / f"agent-{agent_version()}-{system}"
    if path.exists():
        return path
    compiler = compiler_for(system)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft, sources = Path(folder, "agent"), sorted(SOURCES.glob("*.c"))
        try:
            command: list[str | Path] = [*compiler, *FLAGS, *sources, "-ldl", "-o", draft]
            subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            cause = getattr(error, "stderr", "")[-500:].strip() or error
            raise NoDevice(f"{compiler[0]} cannot build the agent for {system}: {cause}") from None
        draft.replace(path)
    return path
