import os
import signal
import sys
import time

import psutil
import pytest

from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.processes.failures import Crashed, Failed, TimedOut
from mali_gemm_lab.processes.python_child import PythonChild
from tests.support import commands

WAITING = """
import sys
from mali_gemm_lab.processes.python_child import PythonChild
from tests.support.in_worker import wait_for
child = PythonChild(60, shows_output=True)
child.call(wait_for, sys.executable)
child.call(wait_for, sys.argv[1], limit_s=float(sys.argv[2]))
"""


def start_waiting(path, limit_s):
    parent = commands.start(sys.executable, "-c", WAITING, path, str(limit_s))
    commands.read_until(parent, "waiting\nwaiting")
    return parent, psutil.Process(parent.pid).children()[0]


def test_a_child_serves_on_after_an_error_a_hang_and_a_stop():
    with PythonChild(limit_s=0.2) as child:
        with pytest.raises(Failed, match="invalid literal"):
            child.call(int, "x")
        with pytest.raises(TimedOut, match="hangs"):
            child.call(time.sleep, 60)
        with pytest.raises(Stopped):
            child.call(time.sleep, 60, limit_s=60, stop=Stop(deadline=0))
        assert not child.process.alive
        assert child.call(len, bytes(2**22), limit_s=60) == 2**22


@pytest.mark.parametrize(
    ("call", "cause", "own_fault", "killed"),
    [
        ((os.abort,), "SIGABRT", True, False),
        ((signal.raise_signal, signal.SIGKILL), "SIGKILL", False, True),
        ((os._exit, 3), "exit status 3", False, False),
    ],
)
def test_a_crash_tells_whose_fault_it_was(call, cause, own_fault, killed):
    with PythonChild(60) as child:
        with pytest.raises(Crashed, match=cause) as crash:
            child.call(*call)
        assert (crash.value.own_fault, crash.value.killed) == (own_fault, killed)
        assert child.call(os.getppid) == os.getpid()


def test_a_busy_child_ends_with_its_parent(tmp_path):
    parent, child = start_waiting(tmp_path / "never", 600)
    with parent:
        parent.kill()
    commands.until(lambda: not commands.alive(child))


def test_time_spent_suspended_is_no_timeout(tmp_path):
    limit_s = 1.5
    parent, child = start_waiting(tmp_path / "go", limit_s)
    job = [psutil.Process(parent.pid), child]
    for member in job:
        member.suspend()
    time.sleep(limit_s)  # the length of the pause is what is tested
    (tmp_path / "go").touch()
    for member in job:
        member.resume()
    commands.finish(parent)
