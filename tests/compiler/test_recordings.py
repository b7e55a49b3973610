"""The shipped figures. If a kernel's code has changed, `make record-stats` renews them."""

from dataclasses import replace
from itertools import product

import pandas as pd
import pytest

import mali_gemm_lab as lab
from benchmarks.mali_kernels import RAGGED, TARGETS, WHOLE, acl_choices
from mali_gemm_lab.compiler import recorded, stats
from tests.support.mesa_stand_in import VERSION

TILE = "reshaped_only_rhs(m0=4,n0=4,k0=4)"


def shipped(problem, configs, target, **keywords):
    frame = lab.compile_stats(problem, configs, target, recorded=True, **keywords)
    assert set(frame.status) == {"ok"}, "run `make record-stats`"
    return frame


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
