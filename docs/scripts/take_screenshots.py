"""Photograph the notebooks in a real browser, on this machine's default device.

With no arguments, it renews the manual's screenshots. Given a folder, it saves the whole first
screen of every notebook there, in the light and the dark theme.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))
from tests.support import browser  # noqa: E402

IN_THE_MANUAL = {
    "1-explore": "explore",
    "2-what-acl-decides": "decisions",
    "4-a-whole-model": "model",
}


def finished(page, name):
    notebook = browser.Notebook(page, name).open().run_all()
    expect(notebook.result).to_be_visible()
    if notebook.status.count():
        expect(notebook.status).to_contain_text(re.compile("Done|recorded|measurements in A"))
        expect(notebook.button("Stop")).to_be_disabled()
    return notebook


def main(folder=None, *names):
    with (
        tempfile.TemporaryDirectory() as home,
        browser.jupyterlab(Path(home)) as address,
        sync_playwright() as playwright,
        browser.lab_page(
            playwright.chromium.launch(executable_path=shutil.which("chromium")), address
        ) as page,
    ):
        every = [path.stem for path in sorted((ROOT / "notebooks").glob("*.ipynb"))]
        for name in names or (every if folder else IN_THE_MANUAL):
            if not folder:
                page.set_viewport_size({"width": 1500, "height": 1800})
            notebook = finished(page, name)
            for theme in ("dark", "light") if folder else ():
                notebook.theme(theme)
                page.screenshot(path=Path(folder, f"{name}-{theme}.png"))
            if not folder:
                notebook.view.screenshot(
                    path=ROOT / "docs" / "images" / f"{IN_THE_MANUAL[name]}.png"
                )
            notebook.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
