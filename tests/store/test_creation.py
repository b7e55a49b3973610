import subprocess
import sys

import mali_gemm_lab as lab

CREATE_SOON = """
import sys, time
from mali_gemm_lab.store import Store
print(flush=True)
time.sleep(0.3)
Store(sys.argv[1]).close()
"""


def test_a_store_that_another_process_is_creating_is_waited_for(tmp_path):
    path = tmp_path / "s.db"
    path.touch()
    command = [sys.executable, "-c", CREATE_SOON, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as creator:
        creator.stdout.readline()
        assert lab.results(path).empty
    assert creator.returncode == 0
