"""The shipped figures. If a kernel's code has changed, `make record-stats` renews them."""

import json
import lzma
import shutil
import warnings
from dataclasses import replace
from itertools import product

import pandas as pd
import pytest

import mali_gemm_lab as lab
from benchmarks.mali_kernels import RAGGED, TARGETS, WHOLE, acl_choices, lean_q4
from mali_gemm_lab import families
from mali_gemm_lab.compiler import recorded, stats
from mali_gemm_lab.compiler.builds import Build
from mali_gemm_lab.compiler.points import plan_points, requests_of
from mali_gemm_lab.families.support import source
from tests.plots.builds import invented
from tests.support.mesa_stand_in import VERSION
from tests.support.stale_figures import skip_if_stale, stale_notice

TILE = "reshaped_only_rhs(m0=4,n0=4,k0=4)"
NATIVE = "native(m0=4,n0=4,k0=4)"


def shipped(problem, configs, target, **keywords):
    frame = lab.compile_stats(problem, configs, target, recorded=True, **keywords)
    skip_if_stale(*frame.family.unique())
    assert set(frame.status) == {"ok"}, "run `make record-stats`"
    return frame


def test_which_kernels_have_stale_figures():
    if notice := stale_notice(*families.all_families()):
        warnings.warn(notice, stacklevel=1)  # pytest prints a warning, and a skip only on request
        pytest.skip(notice)


@pytest.mark.parametrize("target", recorded.RECORDED_TARGETS)
def test_a_recording_is_whole_even_if_it_is_stale(target):
    recording = json.loads(lzma.decompress(recorded.recording_file(target).read_bytes()))
    builds = [Build.from_json(fields) for fields in recording["builds"].values()]
    assert sum(bool(build.figures and build.figures.registers) for build in builds) > 800
    assert {"native.cl", "reshaped.cl", "reshaped_only_rhs.cl"} <= set(recording["sources"])


@pytest.fixture
def edit_kernel(tmp_path, monkeypatch):
    """Adds a line to a file, in a copy of the kernels for which two builds are recorded."""

    def forget():
        source.kernel_source.cache_clear()
        recorded._recording.cache_clear()

    def edit(file, line):
        with (tmp_path / "kernels" / file).open("a") as kernel:
            kernel.write(f"{line}\n")
        forget()

    shutil.copytree(source.resource("kernels"), tmp_path / "kernels")
    monkeypatch.setattr(source, "resource", tmp_path.joinpath)
    monkeypatch.setattr(recorded, "recording_file", tmp_path.joinpath)
    requests = requests_of(plan_points([WHOLE], families.as_configs([TILE, NATIVE]), "g610"))
    recorded.write_recording({request: invented(request) for request in requests}, "g610")
    forget()
    yield edit
    forget()


@pytest.mark.parametrize(
    ("file", "line", "stale"),
    [
        ("vector.h", "// a comment", []),
        ("reshaped_only_rhs.cl", "#define EDITED", ["reshaped_only_rhs.cl"]),
        ("vector.h", "#define EDITED", ["native.cl", "reshaped_only_rhs.cl"]),
    ],
)
def test_an_edit_hides_the_figures_that_it_makes_stale_and_says_why(edit_kernel, file, line, stale):
    edit_kernel(file, line)
    assert recorded.stale_kernels("g610") == stale
    for row in lab.compile_stats(WHOLE, [TILE, NATIVE], recorded=True).itertuples():
        if f"{row.family}.cl" in stale:
            assert (row.status, row.registers) == ("not_recorded", pd.NA)
            assert row.reason.startswith(f"{row.family}.cl or one of its headers has changed")
            assert "make record-stats" in row.reason
        else:
            assert (row.status, row.registers) == ("ok", 36)


@pytest.mark.parametrize("shape", [WHOLE, RAGGED], ids=["whole", "ragged"])
def test_acls_float_choices_are_lean(shape):
    frame = pd.concat(
        shipped(replace(shape, dtype=dtype), acl_choices(target, dtype), target)
        for target, dtype in product(TARGETS, ("f32", "f16"))
    )
    spills = frame.groupby(["target", "dtype", "m0", "n0", "k0"]).spills.max()
    assert len(spills) == 35
    assert (spills > 0).sum() <= 2
    lanes = frame.dtype.map({"f32": 1, "f16": 2})
    assert list(frame.fmas_per_k * lanes) == list(frame.m0 * frame.n0)
    assert set(frame.reason) == {""}


@pytest.mark.parametrize("target", TARGETS)
def test_4_bit_blocks_for_a_mali_do_not_spill(target):
    frame = pd.concat(shipped(problem, config, target) for problem, config in lean_q4())
    assert set(frame.spills) == {0}
    # One FMA makes each weight, and one for each row uses it.
    assert (frame.fmas_per_k <= 1.15 * (frame.m0 + 1) * frame.n0).all()


@pytest.mark.parametrize("target", TARGETS)
def test_a_map_runs_from_full_occupancy_to_spills(target):
    configs = lab.space("reshaped_only_rhs", m0=range(1, 9), n0=[2, 4, 8, 16], k0=4)
    frame = shipped(WHOLE, configs, target)
    assert list(frame.occupancy == 1) == list(frame.registers <= 32)
    assert frame.occupancy[0] == 1
    assert (frame.spills[frame.m0 * frame.n0 >= 64] > 0).all()
    # Each step of K0 = 4 loads M0 vectors of A, and 4 rows of B in pieces of up to four floats.
    unspilt = frame[frame.spills == 0]
    assert list(4 * unspilt.loads_per_k) == list(unspilt.m0 + unspilt.n0.clip(lower=4))


def test_a_recording_has_the_inner_loop():
    row = shipped(WHOLE, TILE, "g610", disassembly=True).iloc[0]
    assert (row.inner_loop.count("FMA.f32"), row.disassembly) == (64, "")


def test_a_kernel_of_other_code_is_not_given_a_recording():
    frame = lab.compile_stats(replace(WHOLE, activation="gelu"), TILE, recorded=True)
    assert frame.status[0] == "not_recorded"
    assert frame.registers.isna().all()


def test_the_same_mesa_does_not_build_what_is_recorded(mesa, monkeypatch):
    monkeypatch.setattr(stats, "recorded_build", recorded.recorded_build)
    assert lab.compile_stats(WHOLE, TILE).compiler_version[0] == VERSION
    assert len(mesa.built()) == 1

    expected = shipped(WHOLE, TILE, "g610")
    mesa.install(version=expected.compiler_version[0])
    pd.testing.assert_frame_equal(lab.compile_stats(WHOLE, TILE), expected)
    assert len(mesa.built()) == 1
    lab.compile_stats(WHOLE, TILE, disassembly=True)
    assert len(mesa.built()) == 2
