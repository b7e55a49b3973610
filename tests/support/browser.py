"""JupyterLab as `mali-gemm-lab open` starts it, on loopback with its token on, and a page in it."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect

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
IS_WHOLE = "element => element.scrollWidth <= element.clientWidth"
SERVER = {
    "ServerApp": {"ip": "127.0.0.1", "port": 0},
    "LabApp": {"expose_app_in_browser": True, "extension_manager": "readonly"},
}
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
}


class Notebook:
    """`page` is Playwright's, and `view` locates the notebook's first view."""

    def __init__(self, page, name):
        self.page, self.name = page, name
        self.view = page.locator(".mgl-view").first
        self.picture = self.view.locator(".mgl-figure img").first
        self.status = self.view.locator(".mgl-status").first
        self.result = self.view.locator(".mgl-result").first

    def open(self):
        self.command("docmanager:open", path=f"{self.name}.ipynb")
        self.page.wait_for_function(KERNEL_IS_READY)
        return self

    def run_all(self):
        self.command("notebook:run-all-cells")
        expect(self.view).to_be_visible()
        return self

    def close(self):
        self.page.evaluate(CLOSE_NOTEBOOKS)

    def unfold(self, title):
        self.view.locator(".jupyter-widget-Collapse-header", has_text=title).click()

    def upload(self, label, path):
        with self.page.expect_file_chooser() as chooser:
            self.button(label).click()
        chooser.value.set_files(path)

    def cells(self):
        """The words in each cell of the heatmap, by its config."""
        pairs = (
            "all => all.map(cell => [cell.dataset.config, cell.querySelector('span').innerText])"
        )
        return dict(self.view.locator(".mgl-map button").evaluate_all(pairs))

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


@contextmanager
def jupyterlab(home, **variables):
    """The address of a new server, with its token. Its notebooks are in `home / "notebooks"`."""
    for plugin, values in SETTINGS.items():
        path = home / "settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    token = secrets.token_hex(16)
    environment = os.environ | {name: str(home / name) for name in folders} | variables
    environment |= {"JUPYTER_TOKEN": token, "JUPYTERLAB_SETTINGS_DIR": str(home / "settings")}
    (home / "JUPYTER_CONFIG_DIR").mkdir(exist_ok=True)
    (home / "JUPYTER_CONFIG_DIR" / "jupyter_server_config.json").write_text(json.dumps(SERVER))
    command = [sys.executable, "-m", "mali_gemm_lab", "open", home / "notebooks", "--no-browser"]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        end = time.monotonic() + PATIENCE_S
        # The page that opens a browser is written after the file that has the port.
        while not list((home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*-open.html")):
            assert server.poll() is None, (home / "log").read_text()
            assert time.monotonic() < end, (home / "log").read_text()
            time.sleep(0.1)
        [info] = (home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        yield f"http://127.0.0.1:{json.loads(info.read_text())['port']}/lab?token={token}"
    finally:
        server.terminate()
        server.wait(PATIENCE_S)


@contextmanager
def lab_page(browser, address):
    """A laptop's screen, with JupyterLab as a newcomer first sees it."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(PATIENCE_S * 1000)
    expect.set_options(timeout=PATIENCE_S * 1000)
    page = context.new_page()
    page.goto(address)
    page.wait_for_function("window.jupyterapp")
    page.evaluate("async () => { await jupyterapp.restored }")
    yield page
    context.close()
