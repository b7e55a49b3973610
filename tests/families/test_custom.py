import pickle
import subprocess
import sys

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.analysis.schema import FIXED_COLUMNS
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.families.support import registry
from tests.support.malis import plan_for

SOURCE = """
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    const int z = get_global_id(2), row = get_global_id(1) * M0, col = get_global_id(0) * N0;
    for (int i = row; i < min(row + M0, M); ++i)
        for (int j = col; j < min(col + N0, N); ++j) {
            T sum = 0;
            for (int p = 0; p < K; ++p) sum += a[(z * M + i) * K + p] * b[(z * K + p) * N + j];
            c[(z * M + i) * N + j] = sum;
        }
}
"""
PROBLEM = lab.Problem(13, 7, 5, 3)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_families", families.all_families())


@pytest.fixture
def mine(own_registry):
    return lab.custom_family("mine", SOURCE)


def operands(dtype=np.float32):
    rng = np.random.default_rng(0)
    return (rng.integers(-4, 5, shape).astype(dtype) for shape in ((3, 13, 5), (3, 5, 7)))


def test_configs_are_values_with_one_text_form(mine):
    config = lab.config(mine, UNROLL=True, lws=(8, 4, 1), n0=np.int64(4), m0=2, shift=0)
    assert str(config) == "mine(m0=2,n0=4,shift=0,unroll=1,lws=8x4x1)"
    assert (config.family, config.m0, config.unroll, config.in_acl) == ("mine", 2, 1, False)
    assert {config, lab.config(str(config)), pickle.loads(pickle.dumps(config))} == {config}
    assert len(lab.space("mine", m0=[1, 2, 2], unroll=[1, 2])) == 4
    with pytest.raises(AttributeError):
        config.m0 = 4


@pytest.mark.parametrize("lws", [None, (16, 16, 1), (2, 2, 3)])
def test_partial_tiles_match_numpy(mine, device, lws):
    a, b = operands()
    config = lab.config(mine, m0=2, n0=4, lws=lws)
    np.testing.assert_array_equal(lab.ops.gemm(a, b, config, device=device), a @ b)


def test_half_runs_where_the_device_has_it(mine, intel):
    a, b = operands(np.float16)
    np.testing.assert_array_equal(lab.ops.gemm(a, b, "mine(m0=2,n0=4)", device=intel), a @ b)


def test_half_is_refused_elsewhere(mine):
    with pytest.raises(lab.ConfigRefused, match="cl_khr_fp16"):
        plan_for(mine(), lab.Problem(4, 4, 4, dtype="f16"), DeviceInfo(name="plain"))


def test_a_local_size_is_used_even_when_larger_than_the_grid(device):
    source = SOURCE.replace("= sum;", "= get_local_size(0) * 100 + get_local_size(1);")
    config = lab.custom_family("groups", source)(m0=1, n0=1, lws="16x2x1")
    assert (lab.ops.gemm(*operands(), config, device=device) == 1602).all()


@pytest.mark.parametrize(
    ("values", "keywords", "reason"),
    [
        ({}, {"alpha": 2.0}, "no alpha"),
        ({}, {"bias": np.ones(7, np.float32)}, "no bias"),
        ({}, {"activation": "relu"}, "no activation"),
        ({}, {"out3d": (13, 1, 2)}, "no out3d"),
        ({}, {"b": np.ones((5, 7), np.float32)}, "shared"),
        ({"m0": 0}, {}, "m0=0"),
        ({"lws": (1, 1, 2)}, {}, "divides the batch"),
    ],
)
def test_what_it_cannot_do_is_refused(mine, values, keywords, reason):
    a, b = operands()
    with pytest.raises(lab.ConfigRefused, match=reason):
        lab.ops.gemm(**{"a": a, "b": b, "config": mine(**values)} | keywords)


@pytest.mark.parametrize("name", [*FIXED_COLUMNS, "T", "M", "kernel", "source", "x -Dy", "é"])
def test_clashing_parameter_names_are_refused(mine, name):
    with pytest.raises(ValueError, match=r"clashes|not an identifier"):
        lab.config(mine, **{name: 1})


@pytest.mark.parametrize("value", ["1 -DX", 1.5, (1, 2), 2**70])
def test_parameters_are_integers(mine, value):
    with pytest.raises(ValueError, match="unroll="):
        lab.space(mine, unroll=value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Native", SOURCE), "built-in"),
        (("my kernel", SOURCE), "identifier"),
        (("mine", SOURCE, "a-b"), "identifier"),
        (("mine", "kernels/mine.cl"), "kernel's text"),
        (("mine", SOURCE, "gemm", (4, 4, 1)), "not a function"),
    ],
)
def test_bad_definitions_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        lab.custom_family(*arguments)


@pytest.mark.parametrize(
    ("answer", "sizes"), [(9, (9, 1, 3)), ([9, 2.0], (9, 2, 3)), (np.array([9, 2, 1]), (9, 2, 1))]
)
def test_global_size_may_leave_out_the_last_axes(answer, sizes):
    family = lab.custom_family("mine", SOURCE, global_size=lambda problem, config: answer)
    assert plan_for(family(), PROBLEM).launches[0].global_size == sizes


@pytest.mark.parametrize("answer", [None, (), (0, 1, 1), (1.5, 1), "441", (1, 1, 1, 1), [2**40]])
def test_nonsense_from_global_size_is_a_refusal(answer):
    family = lab.custom_family("mine", SOURCE, global_size=lambda problem, config: answer)
    with pytest.raises(lab.ConfigRefused, match="global_size returned"):
        plan_for(family(), PROBLEM)


def test_an_exception_in_global_size_is_a_refusal():
    family = lab.custom_family("mine", SOURCE, global_size=lambda p, config: (config.tile,))
    with pytest.raises(lab.ConfigRefused, match=r"AttributeError.*no parameter tile"):
        plan_for(family(), PROBLEM)


def test_running_a_cell_again_changes_the_hash_only_with_the_kernel():
    cell = (
        "TILE = 4\n"
        "def tiles(size): return -(-size // TILE)\n"
        "mine = lab.custom_family('mine', SOURCE, 'gemm', lambda p, c: (tiles(p.n), p.m))\n"
    )
    notebook = {"lab": lab, "SOURCE": SOURCE}

    def run(text):
        exec(text, notebook)
        return notebook["mine"]

    def hash_of(family):
        return families.kernel_hash(family(m0=1), PROBLEM, DeviceInfo(name="GPU"))

    first = run(cell)
    config = first(m0=1)
    for same in ("\n\n" + cell, cell.replace("CE,", "CE + ' // why',"), cell.replace("4", "2 * 2")):
        assert hash_of(run(same)) == hash_of(first)
    edits = [("= 4", "= 2"), ("//", "%"), ("p.m", "p.k"), ("'gemm'", "'g'"), ("CE,", "CE + ';',")]
    edited = [run(cell.replace(*edit)) for edit in reversed(edits)]
    assert len({hash_of(family) for family in (first, *edited)}) == 6
    assert len({family(m0=1) for family in (first, *edited)}) == 6
    assert plan_for(config, PROBLEM).launches[0].global_size == (2, 13, 3)
    assert plan_for("mine(m0=1)", PROBLEM).launches[0].global_size == (4, 13, 3)


def test_rows_swept_from_a_file_load_and_plot_without_it(tmp_path):
    source, out = tmp_path / "my-tiles.cl", tmp_path / "rows.csv"
    source.write_text(SOURCE, encoding="utf-8-sig")
    values = ["--set", "m0=1,2", "--set", "n0=4", "--set", "unroll=3", "--samples", "3"]
    assert main(["sweep", "13x7x5", "--source", str(source), *values, "--out", str(out)]) == 0
    script = (
        "import sys, mali_gemm_lab as lab\n"
        "frame = lab.formats.read_results(sys.argv[1])\n"
        "axes = lab.plots.heatmap(frame, x='unroll', y='m0')\n"
        "print(*frame.status, axes.get_xlabel(), lab.regret(frame).best_config[0][:9])"
    )
    done = subprocess.run([sys.executable, "-c", script, out], capture_output=True, text=True)
    assert done.stdout.split() == ["ok", "ok", "unroll", "my_tiles("], done.stderr
