import re

import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab

pytestmark = pytest.mark.slow


def test_a_newcomer_stops_the_sweep_opens_the_recording_clicks_and_exports(open_notebook):
    notebook = open_notebook("3-where-the-rules-lose")
    expect(notebook.picture).to_have_attribute("alt", re.compile("N=64, K=128"))
    notebook.enter_size("k", 999)
    expect(notebook.picture).to_have_attribute("alt", re.compile("N=64, K=999"))
    notebook.button("Stop").click()
    expect(notebook.status).to_contain_text("Stopped")

    notebook.choose("Measure on", "Recorded: thresholds_cpu")
    expect(notebook.view.get_by_alt_text("Roofline: 11 shapes")).to_be_visible()
    expect(notebook.result).to_contain_text("ACL switches configs above M=233.")
    warning = notebook.view.get_by_text("Run the cell again to save this picture")
    expect(warning).to_have_count(0)
    notebook.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    notebook.page.reload()
    expect(notebook.picture).to_have_attribute("alt", re.compile("N=64, K=128"))
    expect(warning).to_be_visible()
    notebook.click_picture(0.95, 0.4)
    expect(notebook.view.locator(".mgl-details")).to_contain_text("2048×64×128")
    assert {624, 625} < set(lab.formats.read_results(notebook.download())["m"])
