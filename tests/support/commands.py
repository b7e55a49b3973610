"""Start the lab as a user does, in a process of its own, and wait for what it does."""

import os
import subprocess
import sys
import time

import psutil

LAB = (sys.executable, "-m", "mali_gemm_lab")


def start(*command, **variables):
    """A variable that is None is taken out of the environment."""
    given = os.environ | variables
    environment = {name: str(value) for name, value in given.items() if value is not None}
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(process, status=0):
    """What it printed."""
    try:
        printed = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    assert process.returncode == status, printed
    return printed


def run(*command, status=0, **variables):
    return finish(start(*command, **variables), status)


def read_until(process, words):
    printed = ""
    while words not in printed:
        line = process.stdout.readline()
        assert line, printed
        printed += line
    return printed


def until(condition, limit_s=90):
    deadline = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
