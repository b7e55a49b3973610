import os
import shutil
import signal
import threading

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.compiler.builds import Request
from mali_gemm_lab.compiler.mesa import pool
from mali_gemm_lab.compiler.mesa.installation import default_place, folder
from mali_gemm_lab.compiler.mesa.process import CompilerProcess
from mali_gemm_lab.compiler.points import plan_points, time_limits
from mali_gemm_lab.compiler.stats import build_points, known_builds
from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.core.plan import Program
from tests.support.mesa_reports import replies
from tests.support.mesa_stand_in import CASES, PROBLEM, replayed, wait_until


def stats(*cases, **keywords):
    return lab.compile_stats(PROBLEM, list(map(replayed, cases)), **keywords)


def points_of(*cases):
    return plan_points([PROBLEM], list(map(replayed, cases)), "g610")


def test_one_process_serves_many_builds_and_later_calls(mesa):
    stats("f32", "f16", "rejected")
    assert list(stats("image", "dot")["status"]) == ["ok", "ok"]
    assert (len(mesa.events("start")), len(mesa.built())) == (1, 5)


def test_each_reply_holds_the_report_of_its_own_build_alone(mesa):
    process = CompilerProcess(default_place(), "g610")
    for case in ("f16", "no_loop", "spilling", "no_loop"):
        reply = process.build(Program("", (f"-DCASE={CASES.index(case)}",)), 60)
        assert reply._asdict() == replies("g610")[case]
    process.close()


def test_two_cores_share_a_map(mesa, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    configs = [replayed("slow"), *(replayed("f32", tag=tag) for tag in range(7))]
    arriving = build_points(plan_points([PROBLEM], configs, "g610"), "g610")
    # These end while the slow one holds its process.
    assert [next(arriving)[1].status for _ in range(7)] == ["ok"] * 7
    mesa.hurry()
    assert [build.status for _, build in arriving] == ["ok"]
    assert len(mesa.events("start")) == 2


def test_the_largest_tile_is_built_first(mesa):
    sizes = {"f32": 1, "spilling": 8, "f16": 2}
    lab.compile_stats(PROBLEM, [replayed(case, m0=m0) for case, m0 in sizes.items()])
    assert mesa.built() == ["spilling", "f16", "f32"]


def test_a_crash_is_its_rows_status_and_is_remembered(mesa):
    frame = stats("f32", "abort", "f16")
    assert list(frame["status"]) == ["ok", "crashed", "ok"]
    assert frame["reason"][1].startswith(
        "Mesa's compiler crashed (Aborted, SIGABRT: export failed): if"
    )
    assert list(frame["registers"].isna()) == [False, True, False]
    assert stats("abort")["status"][0] == "crashed"
    assert mesa.built().count("abort") == 1


def test_a_process_killed_from_outside_is_not_held_against_the_kernel(mesa):
    assert [stats("killed")["status"][0] for _ in range(2)] == ["crashed"] * 2
    assert mesa.built() == ["killed"] * 2


def test_a_process_that_died_while_idle_is_replaced(mesa):
    stats("f32")
    [pid] = mesa.alive()
    os.kill(pid, signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert stats("f16")["status"][0] == "ok"


def test_a_slow_build_is_its_rows_status(mesa):
    frame = stats("slow", "f32", timeout_s=1.5)
    assert list(frame["status"]) == ["timeout", "ok"]
    assert "1.5 s" in frame["reason"][0]
    assert len(mesa.alive()) == 1


def test_only_a_longer_limit_retries_a_timeout(mesa):
    assert stats("slow", timeout_s=0.05)["status"][0] == "timeout"
    mesa.hurry()
    assert stats("slow", timeout_s=0.05)["status"][0] == "timeout"
    assert len(mesa.events("start")) == 1
    assert stats("slow")["status"][0] == "ok"


def test_cached_builds_start_no_process(mesa):
    first = stats("f32", "rejected", disassembly=True)
    pool.close_idle()
    assert stats("f32", "rejected", disassembly=True).equals(first)
    known = known_builds(points_of("f32", "f16"), "g610").values()
    assert [build and build.status for build in known] == ["ok", None]
    assert len(mesa.events("start")) == 1


def test_another_target_or_version_builds_again(mesa):
    stats("f32")
    stats("f32", target="g57")
    mesa.install(version="27.0")
    assert stats("f32")["compiler_version"][0] == "27.0"
    gpus = [start["environment"]["PAN_GPU_ID"] for start in mesa.events("start")]
    assert gpus == ["a867", "9093", "a867"]


@pytest.mark.parametrize("damage", [b"", b'{"status": "o', b"[]", b"\xff\0", b'{"figures": {}}'])
def test_a_damaged_cache_file_is_built_again(mesa, damage):
    first = stats("f32")
    [file] = folder().glob("builds-*/*/g610/*")
    file.write_bytes(damage)
    assert stats("f32").equals(first)
    assert stats("f32").equals(first)
    assert mesa.built() == ["f32"] * 2


def test_a_home_that_takes_no_file_still_gives_figures(mesa):
    stats("f32")
    pool.close_idle()
    # Permissions do not stop root. A file in a folder's place stops everybody.
    for place in (*folder().glob("builds-*"), default_place().library_cache("g610")):
        shutil.rmtree(place)
        place.touch()
    assert list(stats("f32", "abort")["status"]) == ["ok", "crashed"]


def test_later_starts_reuse_mesas_builtins_and_none_sees_the_users_settings(mesa, monkeypatch):
    monkeypatch.setenv("PAN_MESA_DEBUG", "nofp16")
    stats("abort", "f32")
    assert [start["warm"] for start in mesa.events("start")] == [False, True]
    assert "PAN_MESA_DEBUG" not in mesa.events("start")[0]["environment"]


def test_a_tour_of_the_targets_keeps_only_a_few_processes(mesa):
    for target in list(GPU_IDS)[:6]:
        stats("f32", target=target)
    assert mesa.alive() == [start["pid"] for start in mesa.events("start")[-4:]]


def test_giving_up_keeps_what_is_done_and_leaves_no_process(mesa):
    points = points_of("f32", "slow", "f16")
    done = list(build_points(points, "g610", give_up=lambda: "slow" in mesa.built()))
    assert [request for request, _ in done] == [points[0].request]
    assert (mesa.built(), mesa.alive()) == (["f32", "slow"], [])
    assert known_builds(points, "g610")[points[1].request] is None


def test_ctrl_c_leaves_no_process(mesa):
    def press():
        wait_until(lambda: "slow" in mesa.built())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A job in the background inherits an ignored SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        stats("slow", "f32")
    signal.signal(signal.SIGINT, previous)
    assert (mesa.built(), mesa.alive()) == (["slow"], [])


def test_a_broken_installation_says_why_and_how_to_mend_it(mesa):
    mesa.install(broken=True)
    with pytest.raises(ValueError, match=r"libOpenCL.*`mali-gemm-lab stats --install`"):
        stats("f32")
    shutil.rmtree(default_place().root / "usr")
    with pytest.raises(ValueError, match=r"No such file.*`mali-gemm-lab stats --install`"):
        stats("f32")


@pytest.mark.parametrize(
    ("template", "matters"),
    [
        ("int a; /* {} */", False),
        ("int a; // {}", False),
        ('/* "{} // */ int a;', False),
        ("// see kernels/*.cl\nint {}; /* why */", True),
        ('constant char s[] = "/*"; int {}; /* why */', True),
    ],
)
def test_the_cache_key_ignores_comments_and_no_code(template, matters):
    first, second = (Request(Program(template.format(word)), "gemm").key for word in "xy")
    assert (first != second) == matters


def test_only_a_map_hurries_the_tiles_that_cannot_fit():
    def limits(dtype, m0, limit_s=None):
        configs = lab.space("native", m0=m0, n0=[2, 4, 8, 16], k0=4)
        points = plan_points([lab.Problem(64, 64, 64, dtype=dtype)], configs, "g610")
        found = time_limits(points, limit_s)
        return {(point.config.m0, point.config.n0): found[point.request] for point in points}

    hurried = {tile for tile, limit in limits("f32", [3, 4, 8]).items() if limit < 60}
    assert hurried == {(4, 16), (8, 8), (8, 16)}
    assert {tile for tile, limit in limits("f16", [3, 4, 8]).items() if limit < 60} == {(8, 16)}
    assert min(limits("f32", [8]).values()) >= 60
    assert set(limits("f32", [3, 4, 8], 33).values()) == {33}
