import re

import pytest

from mali_gemm_lab.compiler.disassembly import loops, opcodes
from mali_gemm_lab.compiler.figures import read_report
from tests.support.mesa_reports import CASES, TARGETS, replies

each_target = pytest.mark.parametrize("target", TARGETS)
each_case = pytest.mark.parametrize("case", CASES)


def figures_of(case, target):
    [figures] = read_report(replies(target)[case]["report"], target)
    return figures


def beside_mesas_own(case, target):
    """Each kernel's figures, and the numbers of its statistics line by name."""
    report = replies(target)[case]["report"]
    lines = [line.partition("shader: ")[2] for line in report.splitlines() if " instrs, " in line]
    stated = [dict(item.split(" ", 1)[::-1] for item in line.split(", ")) for line in lines]
    assert stated
    return zip(read_report(report, target), stated, strict=True)


@each_target
@each_case
def test_the_listing_agrees_with_mesas_statistics(case, target):
    for figures, stated in beside_mesas_own(case, target):
        lines = figures.disassembly.splitlines()
        # A Valhall NOP is an instruction to Mesa. A Bifrost NOP is an empty slot.
        nops = figures.disassembly.count("NOP") if target == "g610" else 0
        assert len(opcodes(lines)) + nops == int(stated["instrs"])
        assert len(loops(lines)) == int(stated["loops"])
        assert figures.registers == int(stated["registers used"])
        assert f"{figures.spills}:{figures.fills}" == stated["spills:fills"]
        assert figures.occupancy == (1 if figures.registers <= 32 else 0.5)


@each_target
@each_case
def test_the_disassembly_holds_none_of_the_intermediate_code(case, target):
    for figures, _ in beside_mesas_own(case, target):
        assert not re.search(r"block\d|slot \d reads|%\d|cache|\0", figures.disassembly)
        assert figures.disassembly.startswith("clause_0:" if target == "g52" else "   ")
        assert figures.loop in figures.disassembly


@pytest.mark.parametrize("case", sorted(set(CASES) - {"three_kernels"}))
def test_valhall_loops_span_the_blocks_that_mesa_branches_between(case):
    report = replies("g610")[case]["report"]
    names, starts, expected = [], {}, []
    for line in report[report.rindex("block0 {") : report.rindex("\n}")].splitlines():
        if label := re.match(r"(block\d+) \{", line):
            starts[label[1]] = len(names)
        elif instruction := re.match(r"\s+(?:.* = )?([A-Z][A-Z0-9_]+)", line):
            if (jump := re.search(r"-> (block\d+)", line)) and jump[1] in starts:
                expected.append((starts[jump[1]], len(names)))
            names.append(instruction[1])

    lines = figures_of(case, "g610").disassembly.splitlines()
    code = [number for number, line in enumerate(lines) if line]
    assert [tuple(map(code.index, loop)) for loop in loops(lines)] == sorted(expected)
    # So no FMA or load hides in a line that Mesa leaves blank.
    paired = zip(names, code, strict=True)
    assert {name for name, number in paired if "UNDECODED" in lines[number]} == {"RSHIFT_OR"}


@each_target
@pytest.mark.parametrize(("case", "m0", "lanes"), [("f32", 2, 1), ("f16", 4, 2)])
def test_the_main_loop_is_counted_and_not_its_tail(case, m0, lanes, target):
    figures = figures_of(case, target)
    assert figures.float_fmas == m0 * 4 * 4 / lanes
    assert figures.loads == m0 + 4
    assert (figures.spills, figures.nested, figures.arrays_in_memory) == (0, False, False)


@each_target
def test_a_spilling_tile_loads_more_for_the_same_fmas(target):
    figures = figures_of("spilling", target)
    assert figures.float_fmas == 12 * 4 * 4
    assert figures.spills > 0
    assert 12 + 4 < figures.loads <= 12 + 4 + figures.fills
    assert not figures.arrays_in_memory


@each_target
def test_a_texel_is_a_load(target):
    figures = figures_of("image", target)
    assert (figures.float_fmas, figures.loads) == (4, 2)


def test_dot_products_are_counted_without_the_multiplies_of_addresses():
    figures = figures_of("dot", "g610")
    assert "IMUL" in figures.loop
    assert (figures.integer_multiplies, figures.float_fmas, figures.loads) == (2, 0, 3)


def test_a_tail_of_byte_multiplies_is_not_taken_for_the_loop_of_dot_products():
    figures = figures_of("dot_tail", "g610")
    assert (figures.loop.count("IDP"), figures.integer_multiplies, figures.loads) == (1, 1, 8)


def test_mesa_multiplies_each_byte_alone_on_bifrost():
    products, addresses = 2 * 4, 1
    assert figures_of("dot", "g52").integer_multiplies == products + addresses


@each_target
def test_of_nested_loops_the_inner_is_counted(target):
    figures = figures_of("nested", target)
    assert (figures.nested, figures.float_fmas, figures.loads) == (True, 1, 2)


@each_target
def test_a_kernel_with_no_loop_has_nothing_in_one(target):
    figures = figures_of("no_loop", target)
    assert (figures.loop, figures.instructions, figures.nested) == ("", 0, False)


@each_target
def test_an_array_in_memory_is_no_spill(target):
    figures = figures_of("array", target)
    assert (figures.arrays_in_memory, figures.spills, figures.float_fmas) == (True, 0, 1)


@each_target
def test_kernels_are_reported_in_the_order_of_their_names(target):
    reply = replies(target)["three_kernels"]
    fmas = [figures.float_fmas for figures in read_report(reply["report"], target)]
    assert dict(zip(reply["kernels"], fmas, strict=True)) == {"wide": 4, "gemm": 1, "pair": 2}


@pytest.mark.parametrize(("target", "occupancy"), [("g71", 1), ("g72", 1), ("g76", 0.5)])
def test_the_first_bifrosts_never_halve_their_threads(target, occupancy):
    [figures] = read_report(replies("g52")["spilling"]["report"], target)
    assert figures.occupancy == occupancy


def test_statistics_in_another_form_are_not_guessed_at():
    report = replies("g610")["f32"]["report"].replace("registers used", "regs")
    with pytest.raises(ValueError, match=r"cannot read: \d+ instrs"):
        read_report(report, "g610")
