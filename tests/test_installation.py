import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

CHECKOUT = Path(__file__).parent.parent


def python(code, **keywords):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_deciding_loads_no_driver_and_no_plotting():
    code = """
import sys, mali_gemm_lab as lab
lab.decide(lab.Problem(4, 4, 4), "g76")
print(*sorted({"pyopencl", "matplotlib", "IPython", "ipywidgets", "pandas"} & set(sys.modules)))
"""
    assert python(code).strip() == ""


def test_nothing_tells_users_to_install_the_lab_from_pypi():
    """The lab has no name there: it is installed from a clone."""
    by_name = re.compile(
        r"(pip[x3]?|uv|uv tool) (install|add) (-\S+ )*\W*mali.gemm.lab(?![\w/-])|mali.gemm.lab\["
    )
    patterns = ("*.md", "docs/**/*.md", "notebooks/*.ipynb", "mali_gemm_lab/**/*.py")
    paths = [path for pattern in patterns for path in CHECKOUT.glob(pattern)]
    assert [path.name for path in paths if by_name.search(path.read_text(encoding="utf-8"))] == []


def test_the_wheel_does_the_main_job_outside_the_checkout(tmp_path):
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    code = """
import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.resources import resource
main(["open", "notebooks", "--copy-only"])
frame = lab.sweep(lab.workload("mobilenet_v2")[-1], [], target="g76")
print(resource("kernels"), *frame.status)
"""
    printed = python(code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert printed.splitlines()[-1] == f"{site / 'mali_gemm_lab' / '_shipped' / 'kernels'} ok"
    assert {path.name for path in (tmp_path / "notebooks").glob("*.ipynb")} == {
        path.name for path in (CHECKOUT / "notebooks").glob("*.ipynb")
    }
