import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab

pytestmark = pytest.mark.slow


def test_a_newcomer_goes_from_an_upload_to_the_downloads(open_notebook, tmp_path):
    shapes = tmp_path / "mine.csv"
    shapes.write_text("name,m,n,k\nfirst,12,32,16\n")
    notebook = open_notebook("8-tune-my-model")
    with notebook.page.expect_file_chooser() as chooser:
        notebook.view.get_by_text("Upload a model").click()
    chooser.value.set_files(shapes)
    expect(notebook.view.get_by_label("Workload")).to_have_value("mine.csv")
    budget = notebook.view.get_by_label("Budget (s)")
    budget.fill("2")
    budget.press("Enter")
    expect(notebook.status).to_contain_text("Done")

    handover = notebook.view.locator(".mgl-handover")
    expect(handover).to_contain_text("MLGOTuningFilePath")
    expect(handover).to_contain_text("NOT OF A MALI G610")
    assert set(lab.formats.read_results(notebook.download())["name"]) == {"first"}
    file = lab.formats.read_mlgo(notebook.download("MLGO file"))
    config = lab.decide(lab.Problem(12, 32, 16), "g610", heuristic=file).config
    tuner = notebook.download("CLTuner file").read_text()
    assert f"_f32_12_32_16_1_{config.m0}_{config.n0}_{config.k0}_" in tuner
    assert "GEMM report: mine.csv" in notebook.download("Report").read_text(encoding="utf-8")
