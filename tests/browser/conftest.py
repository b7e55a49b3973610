"""A test calls `open_notebook` with a shipped notebook's name, and gets it with Run All chosen."""

import os

import pytest
from playwright.sync_api import sync_playwright

from tests.support import browser, runtimes


@pytest.fixture(scope="session")
def jupyter_home(tmp_path_factory):
    return tmp_path_factory.mktemp("jupyter")


@pytest.fixture(scope="session")
def lab_page(jupyter_home, quick_device):
    """One page for every test, since loading JupyterLab takes longer than most of them."""
    executable = runtimes.tool("chromium")
    (jupyter_home / "bin").mkdir()  # for a test's own ssh
    path = f"{jupyter_home / 'bin'}{os.pathsep}{os.environ['PATH']}"
    with (
        browser.jupyterlab(
            jupyter_home, MALI_GEMM_LAB_DEVICE=quick_device.platform, PATH=path
        ) as address,
        sync_playwright() as playwright,
        browser.lab_page(playwright.chromium.launch(executable_path=executable), address) as page,
    ):
        yield page


@pytest.fixture
def open_notebook(lab_page):
    yield lambda name: browser.Notebook(lab_page, name).open().run_all()
    lab_page.evaluate(browser.CLOSE_NOTEBOOKS)
