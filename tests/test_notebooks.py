import nbformat
import pytest
from nbclient import NotebookClient

from mali_gemm_lab.core.resources import resource


@pytest.mark.parametrize(
    "path", sorted(resource("notebooks").glob("*.ipynb")), ids=lambda p: p.stem
)
def test_notebook_runs_and_draws(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
