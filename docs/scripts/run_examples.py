"""Run the `sh` and `python` blocks of the manual: `run_examples.py [PAGE...]`.

Each page runs in a new folder that holds the tutorial's `sweep.csv`, and its Python blocks share
their variables. Output that a page quotes must be part of what the block before it printed.
`<!-- not run: REASON -->` skips the block on the next line or, if an empty line follows it, the
rest of the page.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mali_gemm_lab.core.resources import home

DOCS = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^(<!-- not run: [^\n]*\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
REST_NOT_RUN = re.compile(r"^<!-- not run: .*\n\n", re.MULTILINE)
# Only these pages quote output. Elsewhere, a text block shows a file or a message.
QUOTES_OUTPUT = {"tutorial.md", "see-what-acl-chooses.md", "check-register-use.md"}
# Long enough for a slow machine to start a worker and build its first kernels.
SHORT_BUDGET = "--budget 15"


def run_shell(code):
    code = re.sub(r"--budget \d+", SHORT_BUDGET, code)
    done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"this example failed:\n{code}\n{done.stdout}{done.stderr}")
    return done.stdout


def run_python(code, variables):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, variables)
    return printed.getvalue()


def comparable_lines(output):
    """The lines without their spacing, and without `...`, which stands for lines left out."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    return [line for line in lines if line not in ("", "...")]


def check_quoted(quoted, printed):
    # A line of bare numbers is a measurement, which differs from run to run.
    expected = [line for line in comparable_lines(quoted) if not re.match(r"\d+ \d+\.\d", line)]
    if missing := [line for line in expected if line not in comparable_lines(printed)]:
        raise RuntimeError(f"the page quotes {missing}, but the example printed:\n{printed}")


def run_page(page):
    text = REST_NOT_RUN.split(page.read_text(encoding="utf-8"))[0]
    variables, printed = {}, ""
    for skipped, language, code in BLOCK.findall(text):
        if skipped:
            continue
        if language == "sh":
            printed = run_shell(code)
        elif language == "python":
            printed = run_python(code, variables)
        elif page.name in QUOTES_OUTPUT:
            check_quoted(code, printed)


def main(pages):
    with tempfile.TemporaryDirectory() as scratch:
        # The examples use the PoCL that is installed, but not the user's store or caches.
        os.environ.setdefault("MALI_GEMM_LAB_POCL_HOME", str(home()))
        os.environ["MALI_GEMM_LAB_HOME"] = str(Path(scratch, "home"))
        os.environ["MPLBACKEND"] = "agg"
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        for page in pages:
            started = time.monotonic()
            os.chdir(tempfile.mkdtemp(dir=scratch))
            if page.name != "tutorial.md":
                shutil.copy(DOCS / "scripts" / "tutorial_sweep.csv", "sweep.csv")
            print(page.relative_to(DOCS), end=" ", flush=True)
            run_page(page)
            print(f"ran in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    # In reverse order the tutorial comes first, and so starts with an empty store.
    main([Path(name).resolve() for name in sys.argv[1:]] or sorted(DOCS.rglob("*.md"))[::-1])
