"""Draw the pictures of families.md: `python docs/draw_families.py`.

The packed rows come from the reshape kernels, and the blocks from the stores that the tests
require of each work-item.
"""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

import mali_gemm_lab as lab

IMAGES = Path(__file__).parent / "images"
TILES = Path(__file__).parents[1] / "tests" / "golden" / "kernels" / "tiles.npz"
COLOURS = plt.get_cmap("tab20").colors
FORMS = {
    "plain": {},
    "interleave": {"interleave": True},
    "transpose": {"transpose": True},
    "both": {"interleave": True, "transpose": True},
}
SHAPE = (11, 10)


def draw_cells(ax, values, block_of):
    for (row, col), value in np.ndenumerate(values):
        colour = COLOURS[2 * block_of[value] + 1]
        ax.add_patch(Rectangle((col, row), 1, 1, facecolor=colour, edgecolor="white"))
        ax.text(col + 0.5, row + 0.5, value, ha="center", va="center", fontsize=9)
    ax.set(xlim=(0, values.shape[1]), ylim=(len(values), 0), aspect=1, xticks=[], yticks=[])
    ax.set_frame_on(False)


def draw_packing():
    source = np.arange(1, 17, dtype=np.int32).reshape(4, 4)
    block_of = {value: row // 2 * 2 + col // 2 for (row, col), value in np.ndenumerate(source)}
    sides = {
        "A (M × K), m0 = k0 = v0 = 2": lab.ops.reshape_lhs,
        "B (K × N), n0 = k0 = h0 = 2": lab.ops.reshape_rhs,
    }
    figure = plt.figure(figsize=(8, 4.4), layout="constrained")
    for part, (title, reshape) in zip(figure.subfigures(2), sides.items(), strict=True):
        left, right = part.subplots(1, 2, width_ratios=(1, 4))
        draw_cells(left, source, block_of)
        draw_cells(
            right, np.vstack([reshape(source, 2, 2, 2, **f) for f in FORMS.values()]), block_of
        )
        right.set_yticks(np.arange(len(FORMS)) + 0.5, list(FORMS))
        right.tick_params(length=0)
        right.hlines(range(len(FORMS) + 1), 0, source.size, color="white", linewidth=4)
        left.set_title(title, fontsize=10, loc="left")
        right.set_title("its one packed row, in each form", fontsize=10)
    figure.savefig(IMAGES / "packing.png", dpi=100)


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
    IMAGES.mkdir(exist_ok=True)
    draw_packing()
    draw_ownership()
