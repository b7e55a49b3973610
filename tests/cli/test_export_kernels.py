"""The exported library is compiled with CMake, and run on a real device."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.backends.opencl.platforms import loader_for
from mali_gemm_lab.cli import main
from tests.support import exported_library, runtimes

OWN = """// "quoted", back\\slash, ??/ and é
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    const int col = get_global_id(0), row = get_global_id(1);
    if (row >= M || col >= N) return;
    T sum = 0;
    for (int p = 0; p < K; ++p) sum += a[row * K + p] * b[p * N + col];
    c[row * N + col] = sum;
}
"""
BYTES = lab.Problem(9, 13, 37, dtype="u8", bias=True)
POINTS = {
    lab.Problem(
        33, 20, 24, bias=True, activation="lrelu(a=0.1)"
    ): "reshaped(m0=4,n0=4,k0=4,rhs_image=1)",
    lab.Problem(7, 9, 11, 3, dtype="f16", rhs_constant=False): "reshaped_only_rhs(m0=2,n0=4,k0=4)",
    lab.Problem(9, 8, 12, 2, op="matmul", adj_rhs=True): "matmul_native(m0=2,n0=4,k0=4)",
    lab.Problem(5, 6, 40, dtype="s8", activation="relu"): "lowp_native(m0=2,n0=2,k0=4)",
    BYTES: "lowp_reshaped_only_rhs(m0=4,n0=4,k0=16)",
    lab.Problem(70, 65, 33): "lab_tiled",
    lab.Problem(2, 37, 131): "lab_thin(m0=2,k0=4,slices=16)",
    lab.Problem(3, 37, 131, dtype="q4", bias=True): "lab_q4(m0=2,n0=4,k0=8,wn=2,fill=64)",
    lab.Problem(3, 4, 5): "taken_away",
}


@pytest.fixture(scope="module")
def measured(tmp_path_factory, quick_device):
    folder = tmp_path_factory.mktemp("measured")
    (folder / "taken_away.cl").write_text(OWN)
    lab.custom_family("taken_away", OWN)
    for problem, config in POINTS.items():
        lab.sweep(
            problem, [lab.config(config)], device=quick_device, store=folder / "s.db", samples=1
        )
    return folder


def export(results, folder, device, *options):
    arguments = ["export", results, "--kernels", folder, "--device", device.platform, *options]
    return main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def library(measured, quick_device):
    runtimes.tool("cmake")
    runtimes.required(Path("/usr/include/CL/cl.h").exists(), "OpenCL's headers")
    folder, source = measured / "a library", measured / "taken_away.cl"
    assert export(measured / "s.db", folder, quick_device, "--source", source) == 0
    exported_library.build(folder, quick_device)
    return folder


def test_its_self_test_passes_and_notices_a_wrong_kernel(library, quick_device):
    done = exported_library.run(library / "build/mgl_self_test", quick_device)
    assert (done.returncode, done.stdout.count(": right, ")) == (0, len(POINTS)), done.stdout
    assert "33x20x24x1 f32, bias, lrelu(a=0.1): right" in done.stdout
    assert OWN in "".join(path.read_text() for path in library.glob("kernels/*.cl"))

    tables = library / "mgl_products.c"
    sound = tables.read_text()
    for fault, words in (
        ("= sum + 0.01f;", "WRONG: cell 0"),
        ("= col ? sum : *(c + row * N);", "never"),
    ):
        tables.write_text(sound.replace("c[row * N + col] = sum;", f"c[row * N + col] {fault}"))
        subprocess.run(["cmake", "--build", library / "build"], check=True)
        done = exported_library.run(library / "build/mgl_self_test", quick_device)
        assert (done.returncode, words in done.stdout) == (1, True), done.stdout
    tables.write_text(sound)


def test_a_users_program_gets_numpys_answer_with_its_own_quantization(
    library, quick_device, tmp_path
):
    rng = np.random.default_rng(1)
    a, b = rng.integers(0, 256, (9, 37), np.uint8), rng.integers(0, 256, (37, 13), np.uint8)
    bias = rng.integers(-999, 999, 13, np.int32)
    for name, values in {"a": a, "b": b, "bias": bias}.items():
        values.tofile(tmp_path / name)
    loader, _ = loader_for(quick_device.handle.platform)
    sources = [Path(__file__).with_name("library_user.c"), *library.glob("mgl*.c")]
    linking = [loader, f"-Wl,-rpath,{loader.parent}", "-o", tmp_path / "user"]
    subprocess.run(["cc", f"-I{library}", *sources, *linking], check=True)
    done = exported_library.run(tmp_path / "user", quick_device, quick_device.name, tmp_path)
    assert done.returncode == 0, done.stderr
    exact = np.clip((a.astype(int) @ (b.astype(int) - 140) + bias) / 1024 + 190, 60, 200)
    assert {60, 200} < set(exact.ravel())
    assert abs(np.fromfile(tmp_path / "result", np.uint8) - exact.ravel()).max() <= 0.501


def test_the_fastest_right_config_wins_and_a_second_export_replaces_the_first(
    measured, quick_device, tmp_path
):
    configs = lab.space("native", m0=[1, 2, 4], n0=4, k0=4)
    frame = lab.sweep(lab.Problem(8, 8, 8), configs, device=quick_device, store=":memory:")
    frame = frame.assign(time_us=[1.0, 2.0, 3.0], status=["wrong", "ok", "ok"])
    lab.formats.write_results(frame, tmp_path / "r.csv")
    for results in (measured / "s.db", tmp_path / "r.csv"):
        assert export(results, tmp_path / "out", quick_device) == 0
    tables = (tmp_path / "out/mgl_products.c").read_text()
    assert [str(config) in tables for config in configs] == [False, True, False]
    assert [path.name for path in (tmp_path / "out/kernels").iterdir()] == ["source_0.cl"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.assign(device="Mali-G610"), "name the measured device with --device"),
        (lambda rows: rows.assign(kernel_hash="old"), "has changed since it was timed"),
        (
            lambda rows: rows.assign(family="unseen", config="unseen()"),
            "give its file with --source",
        ),
        (lambda rows: rows.assign(status="wrong"), "no results to export"),
        (lambda rows: pd.concat([rows, rows.assign(driver="other")]), "mix 2 setups"),
    ],
)
def test_what_was_not_measured_is_not_exported(
    change, words, measured, quick_device, tmp_path, capsys
):
    rows = lab.results(measured / "s.db").query("family == 'lab_tiled'")
    lab.formats.write_results(change(rows), tmp_path / "r.csv")
    assert export(tmp_path / "r.csv", tmp_path / "out", quick_device) != 0
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folder_of_the_users_is_left_alone(measured, quick_device, tmp_path, capsys):
    (tmp_path / "CMakeLists.txt").write_text("mine")
    assert export(measured / "s.db", tmp_path, quick_device) != 0
    assert "holds other files" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
