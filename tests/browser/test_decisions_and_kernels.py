import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser import IS_WHOLE
from tests.support.stale_figures import skip_if_stale

pytestmark = pytest.mark.slow


def test_a_newcomer_moves_k_clicks_a_map_and_exports_it(open_notebook):
    notebook = open_notebook("2-what-acl-decides")
    first = notebook.pixels()

    notebook.enter_size("k", 33)
    expect(notebook.picture).to_have_attribute("alt", re.compile("K=33"))
    assert notebook.pixels() != first

    notebook.click_picture(0.1, 0.78)
    expect(notebook.view.locator(".mgl-details")).to_contain_text("Problem: 1 x 1 x 33")
    frame = pd.read_csv(notebook.download())
    assert set(frame["k"]) == {33}
    assert frame["differs"].any()


def test_a_newcomer_follows_a_work_item_and_sees_the_race(open_notebook):
    notebook = open_notebook("5-inside-a-kernel")
    story = notebook.view.locator(".mgl-result")
    first = notebook.pixels()

    notebook.click_picture(0.75, 0.15)
    expect(story).to_contain_text("Work-item 0,0")
    notebook.drag_size("m0", -200)
    expect(story).to_contain_text("2×4 sums")
    assert notebook.pixels() != first
    assert pd.read_csv(notebook.download())["rows"].max() == 2

    race = notebook.page.locator(".mgl-view").nth(1)
    notebook.page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(3, 'end')")
    expect(race.locator(".mgl-status")).to_have_text("Done: 5 of 5 measured")
    editor = race.get_by_label("Kernel source")
    source = editor.input_value()
    editor.fill(source.replace("T sums[M0][N0];", "T sums[M0][N0] = missing;"))
    editor.press("Shift+Enter")
    expect(race.locator("[data-error*=missing]")).to_have_text("T sums[M0][N0] = missing;")
    expect(race.locator(".mgl-result")).to_contain_text("did not compile. Line 5: ")
    expect(notebook.page.locator(".mgl-still").last).to_contain_text("did not compile. Line 5: ")
    assert race.locator(".mgl-editor").evaluate(IS_WHOLE)
    # A click below the error's row puts the caret into the line that was clicked.
    race.locator(".mgl-editor").get_by_text("for (int p = 0").click()
    notebook.page.keyboard.type("@")
    assert editor.input_value().split("\n")[7].endswith("++p)@")
    editor.fill(source.replace("= sums[i][j];", "= 0;"))
    race.get_by_role("button", name="Run", exact=True).click()
    expect(race.locator(".mgl-details")).to_contain_text("differ from NumPy's answer: c[")
    editor.fill(source)
    editor.press("Shift+Enter")
    expect(race.locator(".mgl-result")).to_contain_text("ACL's choice for a Mali-G610")
    expect(race.locator(".mgl-error:visible")).to_have_count(0)

    skip_if_stale("reshaped")
    listing = notebook.view.locator(".mgl-compiled")
    expect(listing).to_contain_text("The inner loop of reshaped(m0=2,n0=4,k0=4")
    assert listing.text_content().count("FMA.f32") == 2 * 4 * 4
