import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.plots.kernel_layout.work_items import KernelLayout, packed

with np.load(Path(__file__).parents[1] / "golden" / "kernels" / "tiles.npz") as archive:
    TILES = [(case, archive[f"{case['id']}_writes"]) for case in json.loads(str(archive["cases"]))]


@pytest.mark.parametrize(("case", "writes"), TILES, ids=[case["id"] for case, _ in TILES])
def test_work_items_store_what_acls_own_kernels_store(case, writes):
    family = families.family_named(case["family"])
    values = {name: case[name] for name in ("m0", "n0", "kernel") if name in family.declared()}
    dtype = "f16" if "f16" in case["kernel"] else family.dtypes[0]
    problem = lab.Problem(case["m"], case["n"], 16, dtype=dtype, op=family.op)

    frame = lab.plots.work_items(problem, lab.config(family, **values))

    stores = frame.loc[frame["rows"] > 0, ["x", "y", "row", "rows", "col", "cols"]]
    assert sorted(stores.to_numpy().tolist()) == sorted(writes.tolist())
    assert [frame["x"].max() + 1, frame["y"].max() + 1] == case["gws"][:2]


@pytest.mark.parametrize(("interleave", "transpose"), list(product([False, True], repeat=2)))
def test_packed_cells_are_where_the_reshape_kernels_put_them(interleave, transpose, quick_device):
    m, n, k = 11, 17, 7
    config = lab.config(
        "reshaped", m0=4, n0=2, k0=3, v0=2, h0=4,
        lhs_interleave=interleave, rhs_interleave=not interleave, lhs_transpose=transpose,
    )  # fmt: skip
    layout = KernelLayout(lab.Problem(m, n, k), config)
    a, b = (np.arange(1, r * c + 1, dtype=np.int32).reshape(r, c) for r, c in ((m, k), (k, n)))

    left = lab.ops.reshape_lhs(a, 4, 3, 2, interleave, transpose, device=quick_device)
    right = lab.ops.reshape_rhs(b, 2, 3, 4, not interleave, not transpose, device=quick_device)

    for real, packing, lines in ((left, layout.lhs, m), (right, layout.rhs, n)):
        drawn = np.maximum(packed(packing, lines, k)[0] + 1, 0)
        np.testing.assert_array_equal(drawn, real.reshape(drawn.shape))


def test_the_picture_marks_partial_blocks_the_window_and_the_lit_item():
    problem, config = lab.Problem(11, 10, 8), "reshaped_only_rhs_mmul(m0=4,n0=4)"
    axes = lab.plots.kernel_layout(problem, config, (10, 9), Figure())

    def boxes(label):
        found = [p for p in axes["c"].patches if p.get_gid() == label]
        return [(p.get_y() + 0.5, p.get_height(), p.get_x() + 0.5, p.get_width()) for p in found]

    assert set(axes) == {"a", "b", "c", "packed_b"}
    assert boxes("partial block") == [(0, 4, 8, 2), (4, 4, 8, 2), (7, 4, 8, 2)]
    assert boxes("lit work-item") == [(7, 4, 8, 2)]
    assert boxes("MMUL window of 16 lanes") == [(0, 16, 0, 16)]
    assert len(boxes("lane that only feeds others")) == 7


@pytest.mark.parametrize(
    ("shape", "config", "words"),
    [
        ((4096, 8, 8), "native()", "too large to draw"),
        ((8, 8, 7), "reshaped_only_rhs_mmul()", "no multiple of 4"),
        ((8, 8, 8), "reshaped(h0=100000)", "lower h0"),
    ],
)
def test_what_cannot_be_drawn_is_refused(shape, config, words):
    with pytest.raises(ValueError, match=words):
        lab.plots.kernel_layout(lab.Problem(*shape), config, figure=Figure())
