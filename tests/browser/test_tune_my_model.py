import html

import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab
from tests.support.browser import IS_WHOLE
from tests.widgets.files import one_layer_model

pytestmark = pytest.mark.slow


def test_a_newcomer_goes_from_an_upload_to_the_downloads(open_notebook, tmp_path):
    model = tmp_path / "mine.onnx"
    model.write_bytes(one_layer_model(12, 32, 16, spare_bytes=14 * 2**20))
    notebook = open_notebook("8-tune-my-model")
    notebook.upload("Upload a model", model)
    expect(notebook.view.get_by_label("Model", exact=True)).to_have_value("mine.onnx")
    budget = notebook.view.get_by_label("Seconds to search")
    # A busy machine may not get to the local sizes. The view says so, and a user searches longer.
    for seconds in ("4", "15", "60"):
        budget.fill(seconds)
        budget.press("Enter")
        expect(notebook.status).not_to_contain_text("Done")
        expect(notebook.status).to_contain_text("Done")
        if notebook.button("CLTuner file").is_enabled():
            break
        expect(notebook.view).to_contain_text("No CLTuner file: ")

    handover = notebook.view.locator(".mgl-handover")
    expect(handover).to_contain_text("MLGOTuningFilePath")
    expect(handover).to_contain_text("NOT OF A MALI-G610")
    assert all(steps.evaluate(IS_WHOLE) for steps in handover.locator("pre").all())
    assert set(lab.formats.read_results(notebook.download())["name"]) == {"<b>dense"}
    file = lab.formats.read_mlgo(notebook.download("MLGO file"))
    config = lab.decide(lab.Problem(12, 32, 16), "g610", heuristic=file).config
    tuner = notebook.download("CLTuner file").read_text()
    assert f"_f32_12_32_16_1_{config.m0}_{config.n0}_{config.k0}_" in tuner
    with notebook.page.expect_download() as event:
        notebook.button("Report").click()
        expect(notebook.button("Report: preparing…")).to_be_disabled()
    report = html.unescape(event.value.path().read_text(encoding="utf-8"))
    assert "GEMM report: mine.onnx" in report
    assert notebook.result.inner_text() in report
