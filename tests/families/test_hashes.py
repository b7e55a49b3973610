from dataclasses import fields, replace

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Buffer, Image, Launch, Plan, Program
from mali_gemm_lab.families.support.hashes import outcome_hash, source_hash
from mali_gemm_lab.families.support.source import without_comments

CONFIG = lab.config("native")
BUFFER = Buffer("a", (2, 3), np.dtype(np.float32))
PROGRAM = Program("kernel void k() {}", ("-DM0=4",))
LAUNCH = Launch("multiply", PROGRAM, "k", ("a", Image("a"), 3, 0.1), (4, 2, 1))
BUFFER_CHANGES = {"name": "b", "shape": (3, 2), "dtype": np.dtype(np.int32), "pitch": 4}
LAUNCH_CHANGES = [
    {"name": "pack"},
    {"program": replace(PROGRAM, source="kernel void k() {;}")},
    {"program": replace(PROGRAM, options=("-DM0=2",))},
    {"kernel": "g"},
    {"args": ("a", "a", 3, 0.1)},
    {"args": ("a", Image("a"), 3.0, 0.1)},
    {"global_size": (4, 2, 2)},
    {"local_size": (2, 2, 1)},
    {"phase": "prepare"},
    {"needs_local_size": True},
]


def plan_part(buffer=BUFFER, launch=LAUNCH, emulated=()):
    return outcome_hash(CONFIG, Plan((buffer,), (launch,), emulated)).partition("-")[2]


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("\n  int  a; // one\n\n\t/* two\n */ int b;\r\n", "int a;\nint b;"),
        ("int/**/a;", "int a;"),
        ("#define A 1 /* one\n two */ + 2\nint a;", "#define A 1 + 2\nint a;"),
        ("#define A 1 \\\n   + 2\nint a;", "#define A 1 + 2\nint a;"),
        ("// goes on \\\nint a;\nint b;", "int b;"),
        ("// see kernels/*.cl\nint a; /* it's // */ int b;", "int a; int b;"),
        ('f("//  \\" /*"); /* x */', 'f("//  \\" /*");'),
        ("f('\"'); // \"\ng('\\'');", "f('\"');\ng('\\'');"),
        ("a / b /* never closed", "a / b /* never closed"),
    ],
)
def test_only_comments_and_spacing_are_dropped(source, code):
    assert without_comments(source) == code


def test_every_part_of_a_plan_changes_its_hash():
    hashes = [plan_part(), plan_part(emulated=("f16",))]
    hashes += [plan_part(replace(BUFFER, **{k: v})) for k, v in BUFFER_CHANGES.items()]
    hashes += [plan_part(launch=replace(LAUNCH, **change)) for change in LAUNCH_CHANGES]
    assert len(set(hashes)) == len(hashes)

    covered = {"buffers", "launches", "emulated", "source", "options", *BUFFER_CHANGES}
    covered |= {"k_step", "result_name"}  # these change nothing that runs
    declared = {field.name for part in (Plan, Buffer, Launch, Program) for field in fields(part)}
    assert declared == covered.union(*LAUNCH_CHANGES), "add the new field to the hash"


def test_the_digests_are_the_same_in_every_process_and_version():
    """If these change, every stored row is measured again and every recorded figure is hidden."""
    assert source_hash("int  a; // why") == "68ee7ca0e099"
    assert plan_part() == "ee8e89b1ccc5"
    from_numpy = replace(LAUNCH, args=("a", Image("a"), np.int32(3), np.float64(0.1)))
    commented = replace(LAUNCH, program=replace(PROGRAM, source=f"/* why */\n{PROGRAM.source}"))
    assert plan_part(launch=from_numpy) == plan_part(launch=commented) == plan_part()


def test_a_refused_point_is_known_by_its_reasons():
    problem, device = lab.Problem(512, 512, 512), DeviceInfo(name="GPU")
    devices = [device, *(replace(device, max_buffer_bytes=size) for size in (2**10, 2**20 - 1))]
    hashes = {families.kernel_hash(CONFIG, problem, device) for device in devices}
    assert len(hashes) == 3
    assert set(map(families.code_part, hashes)) == {families.code_hash(type(CONFIG))}
