"""Time the Decisions view from a slider move to the new PNG, against a full matplotlib redraw.

    python benchmarks/redraw.py [--moves 15]

The view's time includes its frame and the paths through the rules; the full redraw's does not.
Neither includes the trip to the browser.
"""

import argparse
import platform
import time
from functools import partial

import matplotlib
import numpy as np

import mali_gemm_lab as lab
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

GOAL_MS = 100
CASES = {
    "one map": ("f32", {}),
    "two targets": ("f16", {"versus": "g76"}),
    "two releases": ("f16", {"versus": {"release": "21.02"}}),
    "two targets to 65,536": ("f16", {"versus": "g715", "largest": 65_536, "detail": "layout"}),
}


def measure(dtype: str, options: dict, moves: int) -> tuple[list[float], list[float]]:
    """Milliseconds of each move in the view and as a full redraw, which take turns."""
    view = lab.widgets.decisions(lab.Problem(196, 384, 256, dtype=dtype), "g610", **options)
    view.wait()
    full, view_ms, full_ms = FigurePane(view.pane.size, view.pane.dpi), [], []
    for k in np.geomspace(8, 8192, moves).round().astype(int).tolist():
        before, start = view.pane.png, time.perf_counter()
        view.shape.sizes["k"].value = k
        view.wait()
        between = time.perf_counter()
        plot = partial(lab.plots.decision_map, view.problem, "g610", **options)
        full.draw(lambda figure, plot=plot: plot(figure=figure))
        full_ms.append((time.perf_counter() - between) * 1e3)
        view_ms.append((between - start) * 1e3)
        if view.error or view.pane.png == before:
            raise SystemExit(f"K={k} drew nothing new: {view.error}")
    return view_ms, full_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--moves", type=int, default=15)
    moves = parser.parse_args().moves
    print(f"{platform.machine()} host, matplotlib {matplotlib.__version__}, {moves} moves of K")
    print(f"{'':<24}{'median ms':>10}{'worst':>7}{f'over {GOAL_MS}':>10}{'full ms':>9}{'ratio':>7}")
    for name, (dtype, options) in CASES.items():
        view_ms, full_ms = measure(dtype, options, moves)
        view, full, late = np.median(view_ms), np.median(full_ms), sum(t > GOAL_MS for t in view_ms)
        print(
            f"{name:<24}{view:>10.0f}{max(view_ms):>7.0f}{late:>10}{full:>9.0f}{full / view:>6.1f}x"
        )


if __name__ == "__main__":
    main()
