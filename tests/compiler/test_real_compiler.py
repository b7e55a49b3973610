"""Runs with MALI_GEMM_LAB_REAL_COMPILER=1, on the compiler in the user's own home."""

import os
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.compiler.mesa import pool
from mali_gemm_lab.compiler.mesa.installation import INSTALL_COMMAND, default_place, installed
from tests.support.mesa_reports import TARGETS, source
from tests.support.mesa_stand_in import PROBLEM

pytestmark = [
    pytest.mark.skipif(
        os.environ.get("MALI_GEMM_LAB_REAL_COMPILER") != "1",
        reason="set MALI_GEMM_LAB_REAL_COMPILER=1 to run Mesa",
    ),
    pytest.mark.usefixtures("borrowed_compiler", "own_families"),
]

ABORTING = """
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    float acc[4][4] = {{0}};
    for (int k = 0; k < K; ++k)
        for (int i = 0; i < 4; ++i)
            for (int j = 0; j < 4; ++j) acc[i][j] += a[i * K + k] * b[k * N + j];
    for (int i = 0; i < 16; ++i) c[i] = acc[i / 4][i % 4];
}"""


def users_home():
    """The suite has moved the home by now. The kernel still has the variables of the start."""
    variables = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return dict(entry.partition("=")[::2] for entry in variables).get("MALI_GEMM_LAB_HOME", "")


@pytest.fixture(scope="module")
def borrowed_compiler(tmp_path_factory):
    """The user's installation in an empty home, so that no figure comes from a cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MALI_GEMM_LAB_HOME", users_home())
        if (users := installed()) is None:
            pytest.skip(f"run `{INSTALL_COMMAND}` first")
        patch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path_factory.mktemp("home")))
        default_place().root.parent.mkdir()
        default_place().root.symlink_to(users.root)
        yield
        pool.close_idle()


@pytest.mark.parametrize("target", TARGETS)
def test_a_tile_has_the_fmas_and_loads_of_its_source(target):
    tile = lab.custom_family("tile", source("tile"))
    row = lab.compile_stats(PROBLEM, tile(m0=3, n0=4, k0=4), target).iloc[0]
    assert (row.status, row.fmas_per_k, row.loads_per_k, row.spills) == ("ok", 12, (3 + 4) / 4, 0)
    assert 3 * 4 < row.registers <= 64
    assert row.occupancy == (1 if row.registers <= 32 else 0.5)


def test_a_crash_a_syntax_error_and_a_wrong_name_are_rows():
    families = [
        lab.custom_family("aborting", ABORTING),
        lab.custom_family("mistyped", "kernel void gemm() {\n    int x = ;\n}"),
        lab.custom_family("misnamed", source("no_loop"), "gem"),
    ]
    frame = lab.compile_stats(PROBLEM, [family() for family in families])
    assert list(frame["status"]) == ["crashed", "build_failed", "build_failed"]
    assert "export failed" in frame["reason"][0]
    assert ":2:13: error: expected expression" in frame["reason"][1]
    assert frame["reason"][2] == "no kernel is called gem; the source has gemm"
