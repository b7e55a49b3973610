"""Draw the pictures of ideas.md. Every packed row is the output of the real packing kernel.

Each picture has its own white background, so it is legible on a dark page too.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

import mali_gemm_lab as lab

IMAGES = Path(__file__).parents[1] / "images"
STRONG, PALE = plt.get_cmap("tab20").colors[::2], plt.get_cmap("tab20").colors[1::2]
BLUE, ORANGE, GREEN = range(3)
GREY = "#e6e6e6"
M, N, K = 8, 12, 6
M0, N0, K0 = 4, 4, 2
# A lies to the left of C and B above it, so a cell of C is in line with its row and its column.
A_LEFT, B_TOP = -K - 1, -K - 1


def canvas(width, height):
    """Axes in which a cell is a unit square and rows run downwards."""
    _, ax = plt.subplots(figsize=(width, height))
    ax.set_aspect(1)
    ax.invert_yaxis()
    ax.axis("off")
    return ax


def save(ax, name):
    ax.margins(0.01)
    ax.figure.savefig(IMAGES / f"{name}.png", dpi=100, bbox_inches="tight", facecolor="white")


def fill(ax, left, top, rows, cols, colour):
    for row, col in np.ndindex(rows, cols):
        ax.add_patch(Rectangle((left + col, top + row), 1, 1, facecolor=colour, edgecolor="white"))


def outline(ax, left, top, rows, cols, width=1.2):
    ax.add_patch(Rectangle((left, top), cols, rows, fill=False, linewidth=width, zorder=2))


def label(ax, x, y, text, **style):
    ax.text(x, y, text, **{"ha": "center", "va": "center", "fontsize": 11} | style)


def numbers(ax, left, top, values, colour_of):
    for (row, col), value in np.ndenumerate(values):
        fill(ax, left + col, top + row, 1, 1, colour_of[value])
        label(ax, left + col + 0.5, top + row + 0.5, value, fontsize=9)


def numbered_matrix(rows, cols):
    return np.arange(1, rows * cols + 1, dtype=np.int32).reshape(rows, cols)


def block_colours(matrix, rows, cols):
    """A colour for each value of the matrix, shared by the values of one block."""
    across = matrix.shape[1] // cols
    return {
        value: PALE[row // rows * across + col // cols]
        for (row, col), value in np.ndenumerate(matrix)
    }


def three_matrices():
    ax = canvas(7.5, 6)
    fill(ax, A_LEFT, 0, M, K, GREY)
    fill(ax, 0, B_TOP, K, N, GREY)
    fill(ax, 0, 0, M, N, GREY)
    label(ax, A_LEFT + K / 2, M + 0.8, "A, the left operand")
    label(ax, N / 2, B_TOP - 0.8, "B, the right operand")
    label(ax, N / 2, M + 0.8, "C, the result")
    return ax


def draw_product():
    ax = three_matrices()
    row, col = 2, 7
    fill(ax, A_LEFT, row, 1, K, STRONG[BLUE])
    fill(ax, col, B_TOP, K, 1, STRONG[ORANGE])
    fill(ax, col, row, 1, 1, STRONG[GREEN])
    label(ax, A_LEFT - 0.7, M / 2, f"M = {M}", rotation=90)
    label(ax, A_LEFT + K / 2, -0.6, f"K = {K}")
    label(ax, N + 0.7, B_TOP + K / 2, f"K = {K}", rotation=90)
    label(ax, N / 2, -0.45, f"N = {N}")
    save(ax, "product")


def draw_block():
    ax = three_matrices()
    top, left, step = M0, 2 * N0, K0
    fill(ax, A_LEFT, top, M0, K, PALE[BLUE])
    fill(ax, A_LEFT + step, top, M0, K0, STRONG[BLUE])
    fill(ax, left, B_TOP, K, N0, PALE[ORANGE])
    fill(ax, left, B_TOP + step, K0, N0, STRONG[ORANGE])
    fill(ax, left, top, M0, N0, PALE[GREEN])
    for y, x in np.ndindex(M // M0, N // N0):
        outline(ax, x * N0, y * M0, M0, N0)
        label(ax, (x + 0.5) * N0, (y + 0.5) * M0, f"work-item\n({x}, {y})")
    on_white = {"bbox": {"facecolor": "white", "edgecolor": "none", "pad": 2}}
    label(ax, A_LEFT - 0.7, top + M0 / 2, f"M0 = {M0}", rotation=90)
    label(ax, A_LEFT + step + K0 / 2, top - 0.6, f"K0 = {K0}", **on_white)
    label(ax, N + 0.7, B_TOP + step + K0 / 2, f"K0 = {K0}", rotation=90)
    label(ax, left + N0 / 2, -0.45, f"N0 = {N0}")
    save(ax, "block")


def draw_packing():
    ax = canvas(9, 4)
    b = numbered_matrix(4, 8)
    colour_of = {value: PALE[col // 2] for (_, col), value in np.ndenumerate(b)}
    label(ax, 0, -0.6, "B, with N0 = 2: a colour is a strip", ha="left")
    numbers(ax, 0, 0, b, colour_of)
    label(ax, 11, -0.6, "packed, with K0 = 2 and H0 = 1", ha="left")
    numbers(ax, 11, 0, lab.ops.reshape_rhs(b, n0=2, k0=2, h0=1), colour_of)
    label(ax, 9.5, 2, "→", fontsize=22)
    for row, col in np.ndindex(2, 4):
        outline(ax, 2 * col, 2 * row, 2, 2)
        outline(ax, 11 + 4 * row, col, 1, 4)
    save(ax, "packing")


def draw_strips():
    ax = canvas(9.5, 5)
    matrix = numbered_matrix(4, 4)
    colour_of = block_colours(matrix, 2, 2)
    forms = {
        "plain": {},
        "interleave": {"interleave": True},
        "transpose": {"transpose": True},
        "both": {"interleave": True, "transpose": True},
    }
    sides = {
        "B, with N0 = K0 = H0 = 2": lab.ops.reshape_rhs,
        "A, with M0 = K0 = V0 = 2": lab.ops.reshape_lhs,
    }
    for top, (title, reshape) in zip((0, 6.5), sides.items(), strict=True):
        label(ax, 0, top - 0.7, title, ha="left")
        numbers(ax, 0, top, matrix, colour_of)
        label(ax, 16, top - 0.7, "its one packed row, in each form")
        for row, (name, flags) in enumerate(forms.items()):
            y = top + 1.2 * row
            label(ax, 7.7, y + 0.5, name, ha="right")
            numbers(ax, 8, y, reshape(matrix, 2, 2, 2, **flags), colour_of)
    save(ax, "strips")


def draw_local_size():
    ax = canvas(9.5, 3.5)
    rows, cols = 4, 8
    for left, (wide, high) in ((0, (4, 2)), (cols + 1, (2, 4))):
        label(ax, left + cols / 2, -0.5, f"lws = {wide}x{high}x1")
        for group, (y, x) in enumerate(np.ndindex(rows // high, cols // wide)):
            fill(ax, left + x * wide, y * high, high, wide, PALE[group])
            outline(ax, left + x * wide, y * high, high, wide)
        for y, x in np.ndindex(rows, cols):
            label(ax, left + x + 0.5, y + 0.5, f"{x},{y}", fontsize=9)
    save(ax, "local_size")


def draw_image():
    ax = canvas(9.5, 3.5)
    b = numbered_matrix(4, 8)
    colour_of = {value: PALE[col // 4] for (_, col), value in np.ndenumerate(b)}
    label(ax, 0, -0.6, "B, with N0 = K0 = 4 and H0 = 1", ha="left")
    numbers(ax, 0, 0, b, colour_of)
    label(ax, 9, 2, "→", fontsize=22)
    label(ax, 10, -0.6, "packed, and read as an image of 4 × 2 pixels", ha="left")
    numbers(ax, 10, 1, lab.ops.reshape_rhs(b, n0=4, k0=4, h0=1), colour_of)
    for y, x in np.ndindex(2, 4):
        outline(ax, 10 + 4 * x, 1 + y, 1, 4)
    for col, channel in enumerate("RGBA" * 4):
        label(ax, 10.5 + col, 0.55, channel, fontsize=9)
    save(ax, "image")


if __name__ == "__main__":
    draw_product()
    draw_block()
    draw_packing()
    draw_strips()
    draw_local_size()
    draw_image()
