import math
import sys

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.compiler.points import MAX_POINTS
from mali_gemm_lab.compiler.stats import credit
from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.core import progress
from tests.support.mesa_reports import source
from tests.support.mesa_stand_in import CASES, PROBLEM, VERSION, replayed

PER_K = ["instructions_per_k", "fmas_per_k", "loads_per_k"]


def row_of(config, problem=PROBLEM, **keywords):
    return lab.compile_stats(problem, config, **keywords).iloc[0]


def test_a_row_gives_the_figures_per_step_of_k_and_names_the_compiler(mesa):
    frame = lab.compile_stats(PROBLEM, replayed("f32"))
    row = frame.iloc[0]
    # A 2 x 4 tile, whose pass reads 2 + 4 vectors for 4 steps.
    assert (row.status, row.fmas_per_k, row.loads_per_k, row.spills) == ("ok", 8, 1.5, 0)
    assert (row.target, row.compiler, row.compiler_version) == ("g610", "Mesa Panfrost", VERSION)
    assert credit(frame).startswith("Mesa Panfrost 26.1.6 for the Mali-G610. These counts come")
    assert "disassembly" not in frame


def test_the_disassembly_comes_on_request(mesa):
    row = row_of(replayed("f32"), disassembly=True)
    assert row.inner_loop.count("FMA.f32") == 2 * 4 * 4
    assert row.disassembly.count("FMA.f32") == 2 * 4 * (4 + 1)


def test_rows_keep_their_order_and_equal_kernels_are_built_once(mesa):
    configs = [replayed("f32", m0=1), replayed("spilling", m0=8), replayed("f16", m0=2)]
    frame = lab.compile_stats([PROBLEM, lab.Problem(8, 8, 8)], map(str, configs))
    assert list(frame["config"]) == list(map(str, configs)) * 2
    assert list(frame["m"]) == [64] * 3 + [8] * 3
    assert list(frame["spills"] > 0) == [False, True, False] * 2
    assert len(mesa.built()) == 3


@pytest.mark.parametrize(("case", "reason"), [("no_loop", "no loop"), ("nested", "in another")])
def test_with_no_plain_loop_there_are_registers_but_nothing_per_k(mesa, case, reason):
    row = row_of(replayed(case))
    assert (row.status, row.occupancy) == ("ok", 1)
    assert reason in row.reason
    assert all(map(math.isnan, row[PER_K]))


def test_an_array_in_memory_is_pointed_out(mesa):
    assert "private array in memory" in row_of(replayed("array")).reason


def test_a_build_error_is_the_rows_reason(mesa):
    row = row_of(replayed("rejected"))
    assert (row.status, row.reason) == ("build_failed", "input.cl:3:5: error: expected ';'")


def test_the_kernel_is_found_by_name(mesa):
    def built(kernel):
        family = lab.custom_family("named", source("three_kernels"), kernel)
        return row_of(family(case=CASES.index("three_kernels")))

    assert [built(kernel).fmas_per_k for kernel in ("wide", "gemm", "pair")] == [4, 1, 2]
    assert built("gem").status == "build_failed"
    assert built("gem").reason == "no kernel is called gem; the source has gemm, pair, wide"


def test_a_users_parameter_does_not_replace_a_figure(mesa):
    row = row_of(replayed("f32", spills=7))
    assert (row.spills, row.config_spills) == (0, 7)


def test_a_refused_config_is_a_row_and_no_build(mesa):
    frame = lab.compile_stats(PROBLEM, ["native(m0=4,n0=5,k0=4)", replayed("f32")])
    assert list(frame["status"]) == ["refused", "ok"]
    assert "n0=5" in frame["reason"][0]
    assert len(mesa.built()) == 1


def test_no_configs_give_no_rows_and_the_same_columns(mesa):
    empty = lab.compile_stats(PROBLEM, [])
    assert (len(empty), mesa.events("start")) == (0, [])
    assert {"m", "config", "status", "registers", "occupancy", *PER_K} <= set(empty)


@pytest.mark.parametrize(
    ("text", "target"),
    [("G610", "g610"), ("Mali-G720", "g720"), ("Mali-LODX r0p0", "g610"), (" g52 ", "g52")],
)
def test_a_target_may_be_a_devices_name(mesa, text, target):
    assert row_of(replayed("f32"), target=text).target == target


@pytest.mark.parametrize("text", ["g710", "Mali-G715", "g7", "", None, 610])
def test_an_unknown_target_lists_those_that_mesa_has(no_mesa, text):
    with pytest.raises(ValueError, match=", ".join(GPU_IDS)):
        row_of(replayed("f32"), target=text)


def test_without_the_compiler_the_error_names_the_command(no_mesa):
    with pytest.raises(ValueError, match="not installed: run `mali-gemm-lab stats --install`"):
        row_of(replayed("f32"))


def test_a_kernel_that_is_not_recorded_says_so_with_no_compiler(no_mesa):
    row = row_of(replayed("f32"), target="g57", recorded=True)
    assert row.status == "not_recorded"
    assert "mali-gemm-lab stats --install" in row.reason


@pytest.mark.parametrize("timeout_s", [0, -1, math.nan, "5"])
def test_a_timeout_is_a_number_above_zero(no_mesa, timeout_s):
    with pytest.raises(ValueError, match="timeout"):
        row_of(replayed("f32"), timeout_s=timeout_s)


def test_too_many_points_are_refused_before_any_build(mesa):
    problems = [lab.Problem(m, 8, 8) for m in range(1, 102)]
    with pytest.raises(ValueError, match=f"limit of {MAX_POINTS:,}"):
        lab.compile_stats(problems, lab.space("replayed", tag=range(MAX_POINTS // 100)))
    assert mesa.events("start") == []


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("slow", [False, True])
def test_only_slow_work_shows_a_bar(monkeypatch, capsys, terminal, slow):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    clock = [0.0]
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    with progress.progress_bar(3, only_if_slow=True) as bar:
        clock[0] += 60 if slow else 1
        bar.update()
    printed = capsys.readouterr().err
    assert "1/3" in printed if slow else printed == ""
