import re

from playwright.sync_api import expect

import mali_gemm_lab as lab


def test_a_newcomer_measures_moves_clicks_exports_and_stops(open_notebook):
    notebook = open_notebook("1-explore")
    expect(notebook.status).to_have_text("Done: 22 of 22 points")
    expect(notebook.view.locator(".mgl-result")).to_contain_text("ACL's choice for a Mali-G610")
    first = notebook.pixels()

    notebook.drag_size("m", -25)
    m = notebook.view.locator(".mgl-size-m input")
    expect(m).not_to_have_value("196")
    notebook.enter_size("k", 33)
    expect(notebook.picture).to_have_attribute("alt", re.compile("×384×33"))
    expect(notebook.status).to_have_text("Done: 22 of 22 points")
    assert notebook.pixels() != first

    frame = lab.formats.read_results(notebook.download())
    assert (frame["status"] == "ok").sum() == 22
    assert frame[["m", "n", "k"]].drop_duplicates().to_numpy().tolist() == [
        [int(m.input_value()), 384, 33]
    ]

    notebook.click_picture(0.72, 0.45)
    details = notebook.view.locator(".mgl-details")
    expect(details).to_contain_text("Median time")
    expect(notebook.view.locator(".mgl-outline")).to_be_visible()
    assert "n0=16" in details.locator(".mgl-heading").inner_text()
    details.get_by_text("source of gemm_mm_reshaped_only_rhs").click()
    expect(details.get_by_text("-DN0=16").last).to_be_visible()

    notebook.view.get_by_label("Measure at every change").uncheck()
    notebook.choose("lws", "all")
    notebook.enter_size("k", 4096)
    expect(notebook.status).to_have_text("Press Run for the rest: 0 of 148 points")
    notebook.button("Run").click()
    expect(notebook.status).to_contain_text("left")
    notebook.button("Stop").click()
    expect(notebook.status).to_have_text(re.compile(r"Stopped: \d+ of 148"))
    assert 0 < len(lab.formats.read_results(notebook.download())) < 148
