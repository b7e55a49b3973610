"""The estimates pick a fast config on the GPU that was timed, and a usable one on any other."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.families.estimates.time_model import build_name
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.ops.defaults import untuned_config
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.survey import Survey
from mali_gemm_lab.sweeps.tune.candidates import Candidates, as_searched
from tests.support.malis import plan_for

DATA = Path(__file__).parents[2] / "benchmarks" / "data"
OLDER = DeviceInfo(name="GPU", compute_units=132, local_memory_bytes=48 * 1024, vector_width=1)
H200 = replace(OLDER, name="NVIDIA H200", has_ampere_ptx=True)
SIZES = st.integers(1, 40) | st.integers(1, 9000)


def admits(device, problem, searched, config):
    with Store(":memory:") as store:
        survey = Survey([problem], device, TimingProtocol(1), TargetRelease())
        session = Session(survey, None, store, Stop())
        candidates = Candidates(session, as_searched(searched, [problem]), named=True)
        return candidates.admits(problem, candidates.space.number(config))


@pytest.fixture(scope="module")
def recorded():
    return pd.read_csv(DATA / "gpu_times.csv.gz").groupby(["m", "n", "k", "dtype", "rhs_constant"])


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        ("benchmark", "f32"),
        (DATA / "other_shapes.csv", "f32"),
        (DATA / "q4_decode.csv", "q4"),
        (DATA / "q4_decode_large.csv", "q4"),
    ],
)
def test_the_default_is_near_the_best_on_shapes_that_it_never_saw(source, dtype, recorded):
    for problem in lab.workload(source, dtype):
        rows = recorded.get_group((problem.m, problem.n, problem.k, dtype, True))
        near_best = rows.config[rows.time_us <= 1.15 * rows.time_us.min()]
        default = plan_for(untuned_config(Job(problem), H200), problem, H200)
        assert default in [plan_for(config, problem, H200) for config in near_best], problem


def test_every_estimated_build_is_still_searched():
    stored = json.loads(resource("data", "defaults", "gpu.json").read_bytes())
    searched = {build_name(c) for family in stored["weights"] for c in lab.space(family)}
    assert set(stored["factors"]) <= searched


@given(SIZES, SIZES, SIZES, st.sampled_from(["f32", "f16", "q4"]), st.booleans())
def test_any_shape_gets_a_family_that_needs_no_stand_in(m, n, k, dtype, constant):
    problem = lab.Problem(m, n, k, dtype=dtype, rhs_constant=constant or dtype == "q4")
    for device in (H200, OLDER):
        config = untuned_config(Job(problem), device)
        assert (config.in_acl, config.made_for(device), config.group >= 16) == (False, True, True)
        assert problem.rhs_constant or not config.packed_operands


def test_float_zero_points_stay_off_the_tensor_cores():
    problem = lab.Problem(8, 4096, 4096, dtype="q4")
    assert untuned_config(Job(problem), H200).family == "lab_q4_tensor"
    config = untuned_config(Job(problem, float_zero_points=True), H200)
    assert (config.family, config.group >= 128) == ("lab_q4", True)


@pytest.mark.parametrize(
    ("device", "searched", "is_admitted"),
    [
        (H200, ["lab_pipelined", "lab_tiled"], False),
        (H200, ["lab_tiled"], True),
        (H200, ["lab_pipelined", "lab_tiled(m0=2,k0=8,slices=8)"], True),
        (OLDER, ["lab_pipelined", "lab_tiled"], True),
    ],
)
def test_a_search_skips_a_slow_config_only_for_a_better_one(device, searched, is_admitted):
    problem, small_tile = lab.Problem(2048, 2048, 2048), lab.config("lab_tiled(m0=2,k0=8,slices=8)")
    assert admits(device, problem, searched, small_tile) == is_admitted


@pytest.mark.parametrize(
    ("problem", "searched", "config"),
    [
        (lab.Problem(2048, 2048, 2048, dtype="f16"), "lab_tiled", "(m0=2,k0=8,slices=8)"),
        (lab.Problem(4, 4, 4, 10_000), "lab_direct", "(m0=4,n0=4,k0=4,wm=4,wn=16)"),
        (lab.Problem(1, 256, 256, dtype="q4"), "lab_q4_tensor", "(wm=1,slices=4)"),
        (lab.Problem(512, 512, 64), "lab_thin", "(m0=8,n0=4,k0=4,wn=8,slices=16)"),
    ],
)
def test_an_unusual_problem_still_gets_a_search(problem, searched, config):
    assert admits(H200, problem, [searched], lab.config(searched + config))
