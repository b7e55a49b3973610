"""Run the tutorial's commands and code, taken from the page itself."""

import os
import re
import subprocess
import sys
from pathlib import Path

from PIL import Image

CHECKOUT = Path(__file__).parents[2]
TUTORIAL = (CHECKOUT / "docs" / "tutorial.md").read_text(encoding="utf-8")
# .ci/newcomer runs the first block, which installs the lab.
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)[1:]
INTERPRETERS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}


def fixed_lines(output):
    """The lines that are the same on every machine. One with a decimal may hold a time."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    return [line for line in lines if line and not re.search(r"\d\.\d", line)]


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, quick_device):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(CHECKOUT),
        "MALI_GEMM_LAB_DEVICE": quick_device.platform,
        "MALI_GEMM_LAB_HOME": str(tmp_path / "home"),
    }
    printed = []
    for language, text in BLOCKS:
        if language == "text":
            assert [line for line in fixed_lines(text) if line not in printed] == []
            continue
        command = [*INTERPRETERS[language], text]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        printed = fixed_lines(done.stdout)

    with Image.open(tmp_path / "heatmap.png") as picture:
        assert len(picture.getcolors(2**24)) > 12  # at least a colour for each cell
