"""The agent itself: built for each system, run under qemu and the sanitizers, and fuzzed."""

import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.backends.remote import agent_build, wire
from mali_gemm_lab.backends.remote.agent_build import FLAGS, SOURCES
from mali_gemm_lab.backends.remote.blobs import Blobs
from mali_gemm_lab.backends.remote.executor import RemoteExecutor
from mali_gemm_lab.backends.remote.facts import listed_devices
from mali_gemm_lab.backends.remote.link import Link
from mali_gemm_lab.backends.remote.programs import RemotePrograms
from mali_gemm_lab.core.errors import Unreachable
from mali_gemm_lab.core.plan import Buffer, Image, Launch, Plan, Program
from mali_gemm_lab.measuring.executor import Area, BuildFailed, DriverError, Span, Write
from tests.support import runtimes

HERE = Path(__file__).parent
AGENT = sorted(SOURCES.glob("*.c"))
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g")


def mock_library(folder, *compiler):
    command = [*compiler, "-w", "-shared", "-fPIC", f"-I{SOURCES}", HERE / "mock_opencl.c"]
    subprocess.run([*command, "-o", folder / "mock.so"], check=True)
    return folder / "mock.so"


def exercise(command, library):
    """Every kind of request, with answers that only the mock's rule can give."""
    link = Link(command, lambda said: Unreachable(said.decode()))
    assert link.greeting()[1], link.close()
    [info] = listed_devices(link, "it", str(library))
    assert (info.name, info.max_work_item_sizes) == ("Mock[2J GPU", (384, 256, 128))
    link.post(wire.Opcode.OPEN_DEVICE, wire.u32(0))
    held = {"unused_buffers": [0, 1], "dropped_buffers": [], "programs": RemotePrograms(link, info)}
    executor = RemoteExecutor(SimpleNamespace(link=link, blobs=Blobs(link), **held), info)
    words = np.arange(8, dtype=np.uint32)
    launch = Launch("add", Program("any"), "add", ("a", 5, Image("a")), (6, 1, 1))
    plan = Plan((Buffer("a", (2, 4), words.dtype),), (launch,))
    assert executor.build(plan) == [128]
    executor.allocate([Area("a", 32, before=128)])
    executor.upload([Write(Span("a", -128, 128), 9), Write(Span("a", 0, 32), words.view(np.uint8))])
    times = executor.launch(plan, "run", 3)
    guard, after = executor.download([Span("a", -4, 4), Span("a", 0, 32)])()
    assert (times(), guard.tolist()) == ([7, 7, 7], [9] * 4)
    assert after.view(np.uint32).tolist() == [15, 16, 17, 18, 19, 20, 6, 7]
    with pytest.raises(DriverError, match="past the agent's limits"):
        executor.download([Span("a", 1, 32)])()
    with pytest.raises(BuildFailed, match="no options are known"):
        held["programs"].get(Program("any", ("-DX",)))
    link.close()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_it_compiles_without_warnings_and_passes_the_sanitizers(compiler, tmp_path):
    build = [runtimes.tool(compiler), *FLAGS, "-Werror", *SANITIZERS, *AGENT]
    subprocess.run([*build, "-ldl", "-o", tmp_path / "agent"], check=True)
    exercise([tmp_path / "agent"], mock_library(tmp_path, compiler))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "qemu", "root"),
    [
        ("linux-aarch64-64", "qemu-aarch64", "/usr/aarch64-linux-gnu"),
        ("linux-armv7l-32", "qemu-arm", "/usr/arm-linux-gnueabihf"),
    ],
)
def test_the_arm_builds_run_under_qemu(system, qemu, root, tmp_path):
    runtimes.required(Path(root).exists(), f"the C library in {root}")
    library = mock_library(tmp_path, *agent_build.compiler_for(system))
    exercise([runtimes.tool(qemu), "-L", root, agent_build.built_agent(system)], library)


@pytest.mark.slow
def test_real_kernels_run_under_the_sanitizers(board, monkeypatch):
    monkeypatch.setenv(
        agent_build.COMPILER_VARIABLE, " ".join([runtimes.tool("clang"), *SANITIZERS])
    )
    board.export(ASAN_OPTIONS="alloc_dealloc_mismatch=0:new_delete_type_mismatch=0")  # the driver's
    configs = lab.space("reshaped", m0=4, n0=4, k0=4, rhs_image=[False, True])
    frame = lab.sweep(lab.Problem(33, 32, 40), configs, device=board.address, store=":memory:")
    assert frame.status.tolist() == ["ok", "ok"]


@pytest.mark.slow
def test_no_request_harms_it(tmp_path):
    library, seeds = mock_library(tmp_path, "clang", *SANITIZERS), tmp_path / "seeds"
    clang, fuzzer = runtimes.tool("clang"), tmp_path / "fuzzer"
    subprocess.run([clang, *FLAGS, *AGENT, "-o", tmp_path / "agent"], check=True)
    seeds.mkdir()
    (plain := tmp_path / "plain").mkdir()
    recorder = f"tee {seeds}/all | {tmp_path}/agent"
    exercise(["sh", "-c", recorder], mock_library(plain, clang))
    # Files are left out, since the fuzzer would read whichever of this machine's it happened on.
    (tmp_path / "no_files.c").write_text("int read_file(){return 0;} int list_folder(){return 0;}")
    sources = [path for path in AGENT if path.stem not in ("main", "files")]
    sources += [HERE / "fuzz_agent.c", tmp_path / "no_files.c"]
    build = [clang, "-w", "-O1", "-D_GNU_SOURCE", *SANITIZERS, "-fsanitize=fuzzer", f"-I{SOURCES}"]
    subprocess.run([*build, *sources, "-o", fuzzer], check=True)
    done = subprocess.run(
        [fuzzer, seeds, "-seed=1", "-runs=40000", "-print_coverage=1"], capture_output=True,
        text=True, errors="replace", cwd=tmp_path, env=os.environ | {"MOCK_OPENCL": str(library)},
    )  # fmt: skip
    assert done.returncode == 0, done.stderr[-3000:]
    assert re.search(r"^COVERED_FUNC.* launch_kernels", done.stderr, re.MULTILINE)
