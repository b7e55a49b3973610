import json
import re

import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab
from mali_gemm_lab.core.wording import duration, number
from tests.support.browser import IS_WHOLE

DONE = "Done: 21 of 21 measured"


def assert_screen_is_the_export(notebook):
    frame = lab.formats.read_results(notebook.download())
    shown = {config: words.strip("* ★") for config, words in notebook.cells().items()}
    assert shown == dict(zip(frame.config, map(number, frame.gflops), strict=True))
    [chosen] = frame[frame.acl_choice].itertuples()
    expect(notebook.view.locator(".mgl-choice")).to_have_attribute("data-config", chosen.config)
    expect(notebook.result).to_contain_text(f"for a Mali-G610 takes {duration(chosen.time_us)}")
    return frame


def test_a_newcomer_measures_moves_clicks_exports_and_stops(open_notebook):
    notebook = open_notebook("1-explore")
    expect(notebook.status).to_have_text(DONE)
    for part in (notebook.view.locator(".mgl-map table"), notebook.result, notebook.button("Run")):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(notebook.page.locator(".mgl-still")).to_be_hidden()
    first = assert_screen_is_the_export(notebook)

    notebook.view.locator(".mgl-choice").click()
    details = notebook.view.locator(".mgl-details")
    expect(details.locator(".mgl-heading")).to_contain_text("ACL's choice: reshaped_only_rhs with")
    details.get_by_text("source of gemm_mm_reshaped_only_rhs").click()
    expect(details.get_by_text("-DN0=4").last).to_be_visible()

    notebook.drag_size("m", -12)
    expect(notebook.view.locator(".mgl-size-m input")).not_to_have_value("196")
    notebook.enter_size("m", 196)
    expect(notebook.view.locator(".mgl-map-title")).to_contain_text("196×384×64")
    expect(notebook.result).to_contain_text("takes")
    expect(notebook.status).to_have_text(DONE)
    assert assert_screen_is_the_export(notebook).time_us.tolist() == first.time_us.tolist()

    notebook.unfold("Axes")
    labels = notebook.view.locator(".widget-label:visible").all()
    assert [label.inner_text() for label in labels if not label.evaluate(IS_WHOLE)] == []
    notebook.choose("Local size", "the fastest of all")
    expect(notebook.status).to_contain_text("left")
    notebook.button("Stop").click()
    expect(notebook.status).to_have_text(re.compile(r"Stopped: \d+ of 147 measured"))
    stopped = notebook.status.inner_text()
    notebook.unfold("Registers")
    notebook.view.get_by_label("Register borders").check()
    expect(notebook.view.locator(".mgl-map-key")).to_contain_text("registers")
    expect(notebook.status).to_have_text(stopped)
    expect(notebook.button("Stop")).to_be_disabled()


@pytest.mark.slow
def test_running_again_ends_the_old_sweep_and_the_saved_notebook_shows_the_last_picture(
    open_notebook, jupyter_home
):
    notebook = open_notebook("1-explore")
    notebook.unfold("Axes")
    for label in ("Local size", "Step along K (K0)", "Strips of B (H0)"):
        notebook.choose(label, "the fastest of all")
    expect(notebook.status).to_contain_text(re.compile(r"of 1,\d+ measured, about"))
    still = notebook.page.locator(".mgl-still")
    expect(still).to_contain_text(re.compile(r"Partial: \d+ of 1,\d+ are measured"))

    notebook.run_all()
    expect(notebook.status).to_have_text(DONE)
    sentence = notebook.result.inner_text()
    expect(still).to_contain_text(sentence)
    notebook.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    saved = json.loads((jupyter_home / "notebooks" / "1-explore.ipynb").read_text())
    [data] = [o["data"] for o in saved["cells"][1]["outputs"] if "image/png" in o["data"]]
    assert "".join(data["text/plain"]) == sentence

    notebook.close()
    notebook.open()
    expect(still.locator("img")).to_be_visible()
    expect(still).to_contain_text(sentence)
    failure = notebook.page.get_by_text("model not found")
    expect(failure).to_have_count(1)
    expect(failure).to_be_hidden()


@pytest.mark.slow
def test_the_link_opens_the_page_of_ideas_with_its_pictures(open_notebook):
    page = open_notebook("2-what-acl-decides").page
    page.get_by_role("link", name="The ideas, in pictures").click()
    picture = page.locator(".jp-MarkdownViewer img").first
    expect(picture).to_have_js_property("complete", True)
    page.wait_for_function("image => image.naturalWidth > 0", arg=picture.element_handle())
    page.evaluate("jupyterapp.shell.currentWidget.dispose()")
