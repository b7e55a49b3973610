"""No kernel leaves its buffers or races: a CPU forgives what a Mali would fault on."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.acl_limits import ALLOWED
from tests.support.own_configs import OWN_CONFIGS
from tests.support.runtimes import tool

pytestmark = pytest.mark.slow


def findings(name, tmp_path):
    """Oclgrind's log. It lets equal values be written twice, as ACL's overlapping blocks do."""
    log = tmp_path / "oclgrind.log"
    simulator = [tool("oclgrind"), "--data-races", "--max-errors", "5", "--log", log]
    finished = subprocess.run(
        [*simulator, sys.executable, "-m", "tests.support.simulated", name],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stderr
    return log.read_text()


@pytest.mark.parametrize(
    "name", [*ALLOWED, *OWN_CONFIGS, "lab_q4", "lab_q4_tensor", "addressing", "gpu", "mesa"]
)
def test_no_invalid_access_and_no_race(name, tmp_path):
    assert findings(name, tmp_path) == ""


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("read", "Invalid read"),
        ("write", "Invalid write"),
        ("race", "data race"),
        ("misaligned", "not aligned"),
    ],
)
def test_a_faulty_kernel_is_caught(fault, words, tmp_path):
    assert words in findings(fault, tmp_path)
