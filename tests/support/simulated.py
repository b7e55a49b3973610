"""What test_oclgrind.py runs inside the simulator: `python -m tests.support.simulated NAME`."""

import itertools
import random
import sys

import numpy as np

import mali_gemm_lab as lab
from mali_gemm_lab.core.plan import Buffer, Launch, Plan, Program
from mali_gemm_lab.measuring.execution import execute
from tests.support import oracle, q4
from tests.support.acl_limits import (
    ALLOWED,
    example_problem,
    k_multiple,
    objections,
    random_config,
)
from tests.support.malis import with_gpu_spellings, with_mesas_spellings
from tests.support.operands import assert_same, operands
from tests.support.own_configs import AWKWARD_PROBLEMS, OWN_CONFIGS, check_in_place
from tests.support.products import check_product

FAULTS = {
    "read": "dst[get_global_id(0)] = a[get_global_id(0) + 1];",
    "write": "dst[get_global_id(0) + 1] = 0;",
    "misaligned": "dst[get_global_id(0)] = (*(global int2 *)(a + 1)).s0;",
    "race": "dst[0] = get_global_id(0);",
}
_EITHER_WAY = ("rhs_transpose", "rhs_image")


def run_fault(name, device):
    program = Program(f"kernel void faulty(global int *a, global int *dst) {{ {FAULTS[name]} }}")
    buffers = tuple(Buffer(key, (4,), np.dtype(np.int32)) for key in ("a", "dst"))
    launch = Launch("faulty", program, "faulty", ("a", "dst"), (4, 1, 1))
    execute(device.executor(), Plan(buffers, (launch,)), {})


def forms(family):
    """Each way in which the family addresses its operands: config values and problem fields."""
    flags = [name for name in _EITHER_WAY if len(ALLOWED[family].get(name, ())) == 2]
    transposes = ["adj_lhs", "adj_rhs"] if family.startswith("matmul") else []
    kernels = [{"kernel": name} for name in ALLOWED[family].get("kernel", ())] or [{}]
    for kernel, values in itertools.product(
        kernels, itertools.product((False, True), repeat=len(flags + transposes))
    ):
        fields = dict(zip(transposes, values[len(flags) :], strict=True))
        yield kernel | dict(zip(flags, values, strict=False)), fields


def run_family(family, device):
    """Shapes that end inside a block on every axis, and one smaller than any block."""
    rng = random.Random(family)
    every_form = list(forms(family))
    for index, (form, fields) in enumerate(every_form * (2 if len(every_form) == 1 else 1)):
        second_type = "f16" in form["kernel"] if "kernel" in form else index % 3 == 1
        fields = fields | {"second_type": second_type, "bias": True}
        form = form | ({"n0": rng.choice([4, 8])} if "n0" in ALLOWED[family] else {})
        config = random_config(rng, family, example_problem(family, 64, 64, 64, **fields), **form)
        step = k_multiple(family)
        shapes = [(11, 19, 5 * step, 2), (11, 20, 7 * step, 1), (11, 19, 20 * step, 1)]
        shapes += [(1, 1, step, 1)] if index < 2 else []
        problems = [example_problem(family, *shape, **fields) for shape in shapes]
        runnable = [problem for problem in problems if not objections(config, problem)]
        assert runnable
        for problem in {runnable[0], runnable[-1]}:
            check_product(config, problem, device)


def run_as_for_mesa(family, device):
    """Shapes that whole blocks cover along all of m, n and k, or along all but one."""
    rng, device = random.Random(family), with_mesas_spellings(device)
    step = k_multiple(family)
    ragged = itertools.cycle([(16, 16, 5 * step), (11, 16, 32), (16, 18, 32)])
    for index, (form, fields) in enumerate(forms(family)):
        half = "f16" in form["kernel"] if "kernel" in form else index % 3 == 1
        fields = fields | {"second_type": half, "bias": index % 2}
        blocks = {"m0": 4, "n0": 4, "k0": 4}
        blocks = {name: v for name, v in blocks.items() if v in ALLOWED[family].get(name, ())}
        blocks |= {"mixed_precision": False} if "mixed_precision" in ALLOWED[family] else {}
        whole = example_problem(family, 16, 16, 32, 2, **fields)
        config = random_config(rng, family, whole, **blocks, **form)
        shapes = [next(ragged) for _ in range(1 if "kernel" in form else 3)]
        for problem in (whole, *(example_problem(family, *s, 2, **fields) for s in shapes)):
            if not objections(config, problem):
                check_product(config, problem, device)


def run_addressing(device):
    planes = (3, 3, 2)
    a, b = operands(9, 7, 5, batch=3, rhs_batch=2)
    for config in ("native(m0=4,n0=4,k0=2)", "reshaped(m0=4,n0=4,v0=2)"):
        stored = oracle.in_planes(a, planes, np.nan)
        dst = lab.ops.gemm(stored, b, config, in3d=planes, out3d=planes, device=device)
        assert_same(dst, oracle.in_planes(oracle.gemm(a, b), planes, 0))
        bias = oracle.gemm(a, b)
        assert_same(lab.ops.gemm(a, b, config, bias=bias, device=device), 2 * bias)
    a, b = operands(9, 7, 37, batch=3, dtype=np.int8, rhs_batch=2)
    stage = {"a_offset": 3, "b_offset": -4, "requant": lab.Requant([2**30] * 7, range(5, 12))}
    for config in ("lowp_native(m0=4,n0=4,dot8=1)", "lowp_reshaped_only_rhs(m0=4,n0=4,dot8=0)"):
        dst = lab.ops.gemmlowp(a, b, config, device=device, **stage)
        assert_same(dst, oracle.gemmlowp(a, b, **stage))


if __name__ == "__main__":
    name, simulator = sys.argv[1], lab.device("Oclgrind")
    if name in FAULTS:
        run_fault(name, simulator)
    elif name in OWN_CONFIGS:
        for config, problem in itertools.product(OWN_CONFIGS[name], AWKWARD_PROBLEMS):
            check_product(config, problem, simulator)
        check_in_place(OWN_CONFIGS[name][0], simulator)
    elif name == "lab_q4_tensor":
        for config, shape in zip(
            q4.TENSOR_CONFIGS, [(3, 37, 131), (5, 70, 72), (11, 9, 33)], strict=True
        ):
            q4.check_product(config, shape, simulator)
    elif name == "lab_q4":
        for config in q4.CONFIGS:
            q4.check_product(config, q4.SHAPES[0], simulator)
            q4.check_product(config, q4.SHAPES[1], with_mesas_spellings(simulator))
    elif name == "mesa":
        for family in ALLOWED:
            run_as_for_mesa(family, simulator)
    elif name == "gpu":
        for family in ("native", "reshaped", "reshaped_only_rhs"):
            run_family(family, with_gpu_spellings(simulator))
        run_addressing(with_gpu_spellings(simulator))
    elif name == "addressing":
        run_addressing(simulator)
    else:
        run_family(name, simulator)
