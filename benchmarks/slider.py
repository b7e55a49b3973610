"""Time the Explore notebook from a slider's move to the new heatmap, in a real browser.

The clock runs in the page. It starts at the key press that moves the slider, and stops in the first
frame after the new numbers are in the page. Drawing the same heatmap with matplotlib is timed too.
"""

import argparse
import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

import mali_gemm_lab as lab

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support import browser

GOAL_MS = 50
WATCH = """() => {
    const map = document.querySelector(".mgl-map");
    window.redrawn = new Promise(resolve => {
        let start;
        const when = {once: true, capture: true};
        document.addEventListener("keydown", event => start = event.timeStamp, when);
        const title = map.querySelector(".mgl-map-title").textContent;
        new MutationObserver((_, observer) => {
            if (map.querySelector(".mgl-map-title").textContent === title) return;
            observer.disconnect();
            requestAnimationFrame(() => resolve(performance.now() - start));
        }).observe(map, {childList: true});
    });
}"""


def move(notebook, key):
    notebook.page.evaluate(WATCH)
    notebook.view.locator(".mgl-size-m .noUi-handle").press(key)
    return notebook.page.evaluate("redrawn")


def settled(notebook):
    expect(notebook.result).to_contain_text("takes")
    expect(notebook.status).to_contain_text("Done")
    expect(notebook.button("Stop")).to_be_disabled()
    time.sleep(1)


def matplotlib_ms(frame):
    start = time.perf_counter()
    lab.plots.heatmap(frame, "n0", "m0").figure.savefig(io.BytesIO())
    return (time.perf_counter() - start) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    rounds = parser.parse_args().rounds
    times = {"a first move": [], "a move in a drag": [], "matplotlib, without a browser": []}
    with (
        tempfile.TemporaryDirectory() as home,
        browser.jupyterlab(Path(home)) as address,
        sync_playwright() as playwright,
        browser.lab_page(
            playwright.chromium.launch(executable_path=shutil.which("chromium")), address
        ) as page,
    ):
        notebook = browser.Notebook(page, "1-explore").open().run_all()
        for key in ["", "ArrowLeft", "ArrowLeft", "ArrowLeft"]:  # every shape must be stored
            if key:
                move(notebook, key)
            settled(notebook)
        frame = lab.formats.read_results(notebook.download())
        for _ in range(rounds):
            first, *rest = (move(notebook, key) for key in ["ArrowRight"] * 2 + ["ArrowLeft"] * 2)
            times["a first move"].append(first)
            times["a move in a drag"] += rest
            settled(notebook)
            times["matplotlib, without a browser"].append(matplotlib_ms(frame))
        notebook.close()
    print(f"{len(frame)} stored cells, with the browser and the kernel on {frame.device[0]}")
    for name, ms in times.items():
        late = sum(one > GOAL_MS for one in ms)
        figures = f"median {np.median(ms):4.0f} ms, worst {max(ms):4.0f} ms"
        print(f"{name:<32}{figures}, {late} of {len(ms)} over {GOAL_MS} ms")


if __name__ == "__main__":
    main()
