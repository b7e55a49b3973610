import os

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.ops.defaults import best_known, untuned_config
from mali_gemm_lab.store import Store, default_path
from mali_gemm_lab.sweeps.survey import Survey
from tests.support.malis import mali

GPU = DeviceInfo(name="GPU", local_memory_bytes=48 * 1024, compute_units=100)
SHAPES = [(1, 1, 1), (1, 4096, 4096), (49, 512, 4608), (100_000, 3, 7), (4096, 4096, 4096)]


def chosen(device, *shape, **fields):
    return untuned_config(Job(lab.Problem(*shape, **fields)), device)


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_kind_of_device_gets_its_own_family(shape, dtype):
    assert chosen(GPU, *shape, dtype=dtype).family in ("lab_tiled", "lab_direct", "lab_thin")
    for width in (4, 8, 16):
        cpu = DeviceInfo(name="CPU", kind="cpu", vector_width=width)
        assert chosen(cpu, *shape, dtype=dtype).family == "lab_panels"


@pytest.mark.parametrize(("width", "registers"), [(4, 32), (8, 16), (16, 32)])
def test_a_cpus_tile_fills_its_registers_and_wastes_little(width, registers):
    cpu = DeviceInfo(name="CPU", kind="cpu", vector_width=width)
    for m, n in [(4096, 4096), (49, 512), (12544, 96), (197, 197), (3136, 64), (1000, 32)]:
        tile = chosen(cpu, m, n, 512)
        vectors, rest = divmod(tile.n0, width)
        assert (rest, registers / 2 <= (tile.m0 + 1) * vectors < registers) == (0, True), tile
        assert (m + -m % tile.m0) * (n + -n % tile.n0) <= 1.25 * m * n, tile


def test_a_gpu_that_cannot_run_the_labs_own_configs_gets_a_plain_one():
    small = DeviceInfo(name="GPU", local_memory_bytes=1024, max_work_group_size=8)
    assert chosen(small, 512, 512, 512).family == "reshaped_only_rhs"


def test_a_mali_gets_acls_choice():
    board = mali(name="Mali-G52 r1p0")
    assert chosen(board, 196, 384, 64) == lab.decide(lab.Problem(196, 384, 64), "g52").config


def test_a_winner_is_read_with_no_write_to_the_store_or_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))
    problem, winner = lab.Problem(8, 8, 8), lab.config("native", m0=2)
    default_path().touch()
    assert next(best_known(Job(problem), GPU)) == untuned_config(Job(problem), GPU)
    assert default_path().read_bytes() == b""

    survey = Survey([problem], GPU, TimingProtocol(), TargetRelease())
    with Store() as store:
        store.add(survey.row((problem, winner), Result("ok", time_us=1.0)))
    # Permissions do not bind root, so the folder's date tells whether a log was made in it.
    os.utime(tmp_path, (0, 0))
    assert next(best_known(Job(problem), GPU)) == winner
    assert tmp_path.stat().st_mtime == 0


def test_a_store_that_cannot_be_read_does_not_stop_a_product(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_HOME", str(tmp_path))
    default_path().write_text("not a store")
    a = np.arange(16, dtype=np.float32).reshape(4, 4)
    with pytest.warns(UserWarning, match="untuned config.*results.db is not a store"):
        np.testing.assert_array_equal(lab.ops.gemm(a, a), a @ a)
