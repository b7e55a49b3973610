"""JupyterLab on loopback with its token on, and Chromium to drive it.

A test asks for `open_notebook`, calls it with a shipped notebook's name, and gets a `Notebook`
on which Run All has been chosen.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from mali_gemm_lab.core.resources import resource
from tests.support import runtimes

PATIENCE_S = int(os.environ.get("TESTS_PATIENCE_S", 180))
# The toolbar says idle before there is a kernel, and Run All then does nothing.
KERNEL_IS_READY = """() => {
    const session = window.jupyterapp?.shell.currentWidget?.sessionContext;
    return session?.isReady && session.session?.kernel?.status === "idle";
}"""
CLOSE_NOTEBOOKS = """async () => {
    for (const panel of [...jupyterapp.shell.widgets("main")].filter(w => w.sessionContext)) {
        await panel.sessionContext.shutdown();
        panel.dispose();
    }
}"""
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}


class Notebook:
    """`page` is Playwright's, and `view` locates the notebook's first view."""

    def __init__(self, page):
        self.page = page
        self.view = page.locator(".mgl-view").first
        self.picture = self.view.locator(".mgl-figure img").first
        self.status = self.view.locator(".mgl-status").first

    def command(self, name, **arguments):
        self.page.evaluate("call => { jupyterapp.commands.execute(...call) }", [name, arguments])

    def button(self, label):
        return self.view.get_by_role("button", name=label, exact=True)

    def choose(self, description, label):
        self.view.get_by_label(description, exact=True).select_option(label=label)

    def enter_size(self, name, size):
        entry = self.view.locator(f".mgl-size-{name} input")
        entry.fill(str(size))
        entry.press("Enter")

    def drag_size(self, name, pixels):
        handle = self.view.locator(f".mgl-size-{name} .noUi-handle")
        handle.hover()
        box = handle.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] / 2 + pixels, box["y"], steps=4)
        self.page.mouse.up()

    def pixels(self):
        expect(self.picture).to_be_visible()
        return self.picture.screenshot()

    def click_picture(self, x, y):
        """At these fractions of its width and height, from the top left."""
        box = self.picture.bounding_box()
        self.picture.click(position={"x": x * box["width"], "y": y * box["height"]})

    def download(self, label="Export CSV"):
        """The path of the file that the browser saved."""
        with self.page.expect_download() as event:
            self.button(label).click()
        return event.value.path()

    def theme(self, scheme):
        """`light` or `dark`."""
        self.page.emulate_media(color_scheme=scheme)
        light = str(scheme == "light").lower()
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-light", light)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


@pytest.fixture(scope="session")
def jupyterlab(tmp_path_factory, quick_device):
    """The server's address and token. It serves a copy of the notebooks."""
    home = tmp_path_factory.mktemp("jupyter")
    shutil.copytree(resource("notebooks"), home / "notebooks")
    for plugin, values in SETTINGS.items():
        path = home / "settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    token = secrets.token_hex(16)
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    environment = os.environ | {name: str(home / name) for name in folders}
    environment |= {"JUPYTER_TOKEN": token, "JUPYTERLAB_SETTINGS_DIR": str(home / "settings")}
    environment["MALI_GEMM_LAB_DEVICE"] = quick_device.platform
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
    ]  # fmt: skip
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=home / "notebooks", env=environment, stdout=log, stderr=log,
        )  # fmt: skip
    try:
        end = time.monotonic() + PATIENCE_S
        # The page that opens a browser is written after the file that has the port.
        while not list((home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*-open.html")):
            assert server.poll() is None, (home / "log").read_text()
            assert time.monotonic() < end, (home / "log").read_text()
            time.sleep(0.1)
        [info] = (home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        yield f"http://127.0.0.1:{json.loads(info.read_text())['port']}", token
    finally:
        server.terminate()
        server.wait(PATIENCE_S)


@pytest.fixture(scope="session")
def chromium():
    executable = runtimes.tool("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def lab_page(chromium, jupyterlab):
    """One page for every test, since loading JupyterLab takes longer than most of them."""
    address, token = jupyterlab
    context = chromium.new_context(viewport={"width": 1400, "height": 1200})
    context.set_default_timeout(PATIENCE_S * 1000)
    expect.set_options(timeout=PATIENCE_S * 1000)
    page = context.new_page()
    page.goto(f"{address}/lab?token={token}")
    page.wait_for_function("window.jupyterapp")
    page.evaluate("async () => { await jupyterapp.restored; jupyterapp.shell.collapseLeft() }")
    yield page
    context.close()


@pytest.fixture
def open_notebook(lab_page):
    def opened(name):
        notebook = Notebook(lab_page)
        notebook.command("docmanager:open", path=f"{name}.ipynb")
        lab_page.wait_for_function(KERNEL_IS_READY)
        notebook.command("notebook:run-all-cells")
        expect(notebook.view).to_be_visible()
        return notebook

    yield opened
    lab_page.evaluate(CLOSE_NOTEBOOKS)
