import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab

pytestmark = pytest.mark.slow


def test_a_newcomer_uploads_shapes_reads_the_gain_clicks_and_exports(open_notebook, tmp_path):
    shapes = tmp_path / "mine.csv"
    shapes.write_text("name,m,n,k\nfirst,12,32,16\nsecond,12,32,16\n")
    notebook = open_notebook("4-a-whole-model")
    with notebook.page.expect_file_chooser() as chooser:
        notebook.view.get_by_text("Upload a shape file").click()
    chooser.value.set_files(shapes)
    expect(notebook.status).to_have_text("Done: 5 of 5 points")
    expect(notebook.view.locator(".mgl-result")).to_contain_text("All 2 layers take")

    notebook.click_picture(0.6, 0.55)
    expect(notebook.view.locator(".mgl-details")).to_contain_text("first 12×32×16")
    frame = lab.formats.read_results(notebook.download())
    assert frame[["m", "count", "status"]].drop_duplicates().to_numpy().tolist() == [[12, 2, "ok"]]
