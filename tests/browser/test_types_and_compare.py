import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab

pytestmark = pytest.mark.slow

TIMES = ("time_us", "time_p20_us", "time_p80_us")


def test_types_are_measured_exported_and_redrawn(open_notebook):
    notebook = open_notebook("6-8-bit-and-half")
    expect(notebook.status).to_have_text("Done: 7 of 7 measured")
    frame = lab.formats.read_results(notebook.download())
    errors = frame["error"].replace("", "nan").astype(float).groupby(frame["dtype"]).max()
    assert 0 < errors["f32"] < 1e-5 < errors["f16"] < errors["qasymm8"] < 0.05 < errors["q4"] < 0.1
    first = notebook.pixels()

    notebook.enter_size("m", 200)
    expect(notebook.view.locator("details pre").last).to_contain_text("Problem(200, 384, 64)")
    assert notebook.pixels() != first


def test_an_uploaded_file_is_compared_clicked_and_exported(open_notebook, tmp_path):
    notebook = open_notebook("7-compare")
    expect(notebook.picture).to_have_attribute("alt", re.compile("H100"))
    notebook.click_picture(0.4, 0.5)
    expect(notebook.view.locator(".mgl-details")).to_contain_text("common configs")

    rows = lab.formats.recorded("exhaustive_cpu").query("m == 196")
    rows.assign(driver="slower", **{name: 2 * rows[name] for name in TIMES}).to_csv(
        tmp_path / "slower.csv"
    )
    notebook.upload("Upload B", tmp_path / "slower.csv")
    expect(notebook.picture).to_have_attribute("alt", re.compile("B: slower.csv"))
    expect(notebook.view.locator(".mgl-result")).to_contain_text("B is faster on 0")
    table = pd.read_csv(notebook.download())
    assert (table["held_by"] == "both").tolist() == (table["m"] == 196).tolist()
