import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab

pytestmark = pytest.mark.slow


def test_a_newcomer_uploads_shapes_reads_the_gain_clicks_and_exports(open_notebook, tmp_path):
    shapes, picture = tmp_path / "mine.csv", tmp_path / "photo.png"
    shapes.write_text("name,m,n,k,btach\nfirst,12,32,16,1\nsecond,12,32,16,1\n")
    notebook = open_notebook("4-a-whole-model")
    notebook.upload("Upload a file", shapes)
    expect(notebook.status).to_have_text("Done: 5 of 5 measured")
    expect(notebook.view.locator(".mgl-note")).to_contain_text("btach")
    frame = lab.formats.read_results(notebook.download())
    assert frame[["m", "count", "status"]].drop_duplicates().to_numpy().tolist() == [[12, 2, "ok"]]
    assert notebook.result.inner_text() == str(lab.gain(frame))

    picture.write_bytes(notebook.pixels())
    notebook.upload("Upload a file", picture)
    expect(notebook.view.locator(".mgl-error:visible")).to_contain_text("photo.png is not text")
    expect(notebook.view.get_by_label("Model", exact=True)).to_have_value("mine.csv")

    notebook.click_picture(0.6, 0.55)
    expect(notebook.view.locator(".mgl-details")).to_contain_text("first 12×32×16")
