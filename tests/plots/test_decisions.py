from itertools import permutations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.plots.decisions.regions import AXES

PROBLEM = lab.Problem(196, 384, 256, dtype="f16")


@pytest.mark.parametrize(("x", "y"), list(permutations(AXES, 2)))
def test_cells_hold_what_decide_says(x, y):
    frame = lab.plots.decision_cells(PROBLEM, "g715", x, y, versus={"release": "21.02"})

    for row in frame.sample(8, random_state=0).to_dict("records"):
        new, old = (lab.decide(problem_of(row), "g715", r).config for r in ("24.04", "21.02"))
        assert (row["config"], row["versus_config"]) == (str(new), str(old))
        blocks = [[getattr(c, n, 0) for n in ("family", "m0", "n0", "k0")] for c in (new, old)]
        assert row["differs"] == (blocks[0] != blocks[1])


def test_matmul_takes_mmul_only_for_whole_steps_and_no_activation():
    problem = lab.Problem(64, 64, 1, dtype="u8", op="matmul")
    frame = lab.plots.decision_cells(problem, "g715", "k", "activation", largest=64)

    mmul = frame[frame["family"] == "matmul_lowp_mmul"]
    assert mmul[["k", "activation"]].to_numpy().tolist() == [[k, ""] for k in (16, 32, 48, 64)]


def test_exactly_the_cells_that_differ_are_lit():
    options = {"versus": "g52", "detail": "family"}
    frame = lab.plots.decision_cells(PROBLEM, "g610", **options)
    canvas = FigureCanvasAgg(Figure((8.4, 5.2)))
    ax, _ = lab.plots.decision_map(PROBLEM, "g610", figure=canvas.figure, **options)
    for artist in [*ax.lines, *ax.spines.values()]:
        artist.set_visible(False)
    canvas.draw()

    xs, ys = ax.transData.transform(np.log2(frame[["n", "m"]])).astype(int).T
    lit = np.asarray(canvas.buffer_rgba())[::-1][ys, xs].min(axis=1) < 190
    assert 0 < lit.sum() < len(lit)
    assert lit.tolist() == frame["differs"].tolist()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"x": "m"}, "both axes"),
        ({"x": "m0"}, "axis"),
        ({"versus": {"gpu": "g76"}}, "give a target"),
        ({"versus": "g9000"}, "unknown target"),
        ({"largest": 0}, "largest"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        lab.plots.decision_cells(PROBLEM, "g610", **options)
