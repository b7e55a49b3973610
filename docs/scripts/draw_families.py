"""Draw which work-item stores which block, for reference/families.md.

The blocks are the stores that the tests require of each work-item.
"""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

IMAGES = Path(__file__).parents[1] / "images"
TILES = Path(__file__).parents[2] / "tests" / "golden" / "kernels" / "tiles.npz"
COLOURS = plt.get_cmap("tab20").colors
SHAPE = (11, 10)


def draw_blocks(ax, family, writes):
    owners = np.zeros(SHAPE, int)
    for _, _, row, rows, col, cols in writes:
        owners[row : row + rows, col : col + cols] += 1
    for gx, gy, row, rows, col, cols in writes:
        colour = COLOURS[2 * ((gx + 3 * gy) % 10)]
        ax.add_patch(Rectangle((col, row), cols, rows, color=colour, alpha=0.35, linewidth=0))
        ax.add_patch(Rectangle((col, row), cols, rows, fill=False, linewidth=0.8))
        y, x = np.argwhere(owners[row : row + rows, col : col + cols] == 1).mean(axis=0) + 0.5
        ax.text(col + x, row + y, f"{gx},{gy}", ha="center", va="center", fontsize=8)
    ax.set(xlim=(0, SHAPE[1]), ylim=(SHAPE[0], 0), aspect=1, xticks=[], yticks=[])
    ax.set_title(family, fontsize=9)


def draw_ownership():
    with np.load(TILES) as archive:
        cases = [c for c in json.loads(str(archive["cases"])) if (c["m"], c["n"]) == SHAPE]
        writes = {case["family"]: archive[f"{case['id']}_writes"] for case in cases}
    groups = {
        "float": [name for name in writes if "lowp" not in name and "matmul" not in name],
        "lowp": [name for name in writes if name.startswith("lowp")],
        "matmul": [name for name in writes if name.startswith("matmul")],
    }
    for group, names in groups.items():
        rows = 2 if len(names) > 4 else 1
        size = (2.2 * len(names) / rows, 2.5 * rows)
        figure, axes = plt.subplots(rows, len(names) // rows, figsize=size, layout="constrained")
        for ax, family in zip(axes.flat, names, strict=True):
            draw_blocks(ax, family, writes[family])
        figure.savefig(IMAGES / f"blocks_{group}.png", dpi=100)


if __name__ == "__main__":
    draw_ownership()
