import os
import re

import nbformat
import pytest
from nbclient import NotebookClient

from mali_gemm_lab.core.resources import resource

NOTEBOOKS = sorted(resource("notebooks").glob("*.ipynb"))
NO_VIEW_FAILED = """
for _view in list(globals().values()):
    if isinstance(_view, lab.widgets.View):
        _view.snapshot(within_s=0)
        _view.stop()
        _view.wait()
        assert not _view.error, _view.error
"""
NO_DEVICE_EXISTS = "assert not lab.devices()"


@pytest.mark.parametrize(
    "opencl", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["device", "no_opencl"]
)
@pytest.mark.parametrize(
    "path",
    [NOTEBOOKS[0], *(pytest.param(path, marks=pytest.mark.slow) for path in NOTEBOOKS[1:])],
    ids=lambda path: path.stem,
)
def test_notebook_runs_and_draws(path, opencl, tmp_path, quick_device):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "clear the outputs"
    notebook.cells.append(nbformat.v4.new_code_cell(NO_VIEW_FAILED))
    code = "".join(cell.source for cell in notebook.cells[:-1] if cell.cell_type == "code")
    assert not re.search(r"\.(wait|snapshot)\(", code), "no cell may block the controls"
    assert "](../docs/ideas.md)" in notebook.cells[0].source
    environment = os.environ | {"MALI_GEMM_LAB_DEVICE": quick_device.platform}
    if not opencl:
        environment |= {"OCL_ICD_VENDORS": str(tmp_path), "POCL_DEVICES": "none"}
        notebook.cells.append(nbformat.v4.new_code_cell(NO_DEVICE_EXISTS))

    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}})
    client.execute(env=environment)

    [live, still] = notebook.cells[1].outputs
    assert "application/vnd.jupyter.widget-view+json" in live.data
    assert {"image/png", "text/html", "text/plain"} <= still.data.keys()
