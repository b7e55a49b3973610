"""Functions that tests have a child process call. They must be importable there."""

import os
import signal
import time
from pathlib import Path

from mali_gemm_lab.measuring import bench
from mali_gemm_lab.sweeps.local import service


def be_killed():
    os.kill(os.getpid(), signal.SIGKILL)


def has_a_flusher():
    return "flusher" in vars(service._bench)


def run_out_of_memory_in(function):
    setattr(bench, function, lambda *_: bytes(2**60))


def wait_for(path):
    print("waiting", flush=True)
    while not Path(path).exists():
        time.sleep(0.01)
