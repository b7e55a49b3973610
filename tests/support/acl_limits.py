"""What ACL's kernels accept, restated apart from the lab's own validation."""

import math

import mali_gemm_lab as lab

V = (2, 3, 4, 8, 16)
V1 = (1, *V)
ROWS = tuple(range(1, 9))
ANY = (1, 2, 3, 4, 5, 7, 9)  # a sample of "at least 1"
FLAG = (False, True)
PIXELS = (4, 8, 16)

_QUICK_BUILD = 256  # unrolled products; larger blocks take seconds to compile
_RHS = {"h0": ANY, "rhs_interleave": FLAG}
_LHS = {"v0": ANY, "lhs_interleave": FLAG}
_FLOAT_RHS = _RHS | {"rhs_transpose": FLAG, "rhs_image": FLAG}
_LOWP_RHS = _RHS | {"rhs_transpose": (True,)}
NATIVE_V1 = [
    f"gemm_mm_floating_point{suffix}"
    for suffix in ("", "_f32_bifrost", "_f32_bifrost_1000", "_f16_bifrost", "_f16_bifrost_acc32")
]
RESHAPED_V1 = [
    f"gemm_mm_interleaved_transposed_{suffix}"
    for suffix in ("f32", "f32_bifrost", "f16", "f16_acc32", "f16_bifrost")
]

F16_MMUL = "reshaped_only_rhs_mmul_f16"
ALLOWED = {
    "native": {"m0": ROWS, "n0": V1, "k0": V1},
    "reshaped": {"m0": ROWS[1:], "n0": V, "k0": V, "lhs_transpose": FLAG} | _FLOAT_RHS | _LHS,
    "reshaped_only_rhs": {"m0": ROWS, "n0": V, "k0": V} | _FLOAT_RHS,
    "reshaped_only_rhs_mmul": {"m0": ANY, "n0": V1, "k0": (1,), "h0": (4,)}
    | {"rhs_interleave": (True,), "rhs_transpose": (False,), "rhs_image": FLAG},
    F16_MMUL: {"m0": ANY, "n0": (2, 4, 8, 16), "k0": (1,), "h0": (4,)}
    | {"rhs_interleave": (True,), "rhs_transpose": (False,), "rhs_image": FLAG},
    "native_v1": {"kernel": NATIVE_V1, "m0": (1, 2, 3, 4)},
    "reshaped_v1": {"kernel": RESHAPED_V1, "v0": ANY, "h0": ANY},
    "matmul_native": {"m0": ANY, "n0": V1, "k0": ANY, "rhs_image": FLAG},
    "matmul_lowp_native": {"m0": ANY, "n0": V1, "k0": ANY},
    "matmul_mmul": {"m0": ANY, "n0": V1, "k0": (1,)},
    "matmul_lowp_mmul": {"m0": ANY, "n0": V1, "k0": (4,)},
    "lowp_native": {"m0": ROWS, "n0": V1, "k0": V1},
    "lowp_reshaped": {"m0": ROWS[1:], "n0": V1, "k0": V, "lhs_transpose": (False,)}
    | _LOWP_RHS
    | _LHS,
    "lowp_reshaped_only_rhs": {"m0": ROWS, "n0": V1, "k0": V} | _LOWP_RHS,
    "lowp_reshaped_only_rhs_mmul": {"m0": (1, 2, 4), "n0": (1, 4, 8), "k0": (4,), "h0": (1,)}
    | {"rhs_interleave": FLAG, "rhs_transpose": (True,)},
}


def example_problem(family, m, n, k, batch=1, *, second_type=False, **fields):
    """A problem of the family's op, in f32 or u8, or with `second_type` in f16 or s8."""
    dtype = (("u8", "s8") if "lowp" in family else ("f32", "f16"))[second_type]
    dtype = "f16" if family == F16_MMUL else dtype
    op = "matmul" if family.startswith("matmul") else "gemm"
    return lab.Problem(m, n, k, batch, dtype=dtype, op=op, **fields)


def k_multiple(family):
    return 1 if "mmul" not in family else 16 if "lowp" in family else 4


def _matmul_objections(config, problem):
    if problem.adj_lhs and config.m0 not in V1:
        yield "m0"
    if config.k0 not in V1 and (problem.adj_rhs or not problem.adj_lhs):
        yield "k0"
    if getattr(config, "rhs_image", False):
        if (config.k0 if problem.adj_rhs else config.n0) not in PIXELS:
            yield "rhs_image"
        if (problem.k if problem.adj_rhs else problem.n) % 4:
            yield "rhs_image"
    if "mmul" in config.family and problem.activation:
        yield "activation"


def _gemm_objections(config, problem):
    if config.family == "reshaped":
        if config.lhs_transpose == config.rhs_transpose:
            yield "transpose"
        if config.lhs_transpose and config.m0 not in V:
            yield "m0"
        if config.mixed_precision and problem.dtype != "f16":
            yield "mixed"
    if getattr(config, "rhs_image", False) and (
        (config.k0 if config.rhs_transpose else config.n0) not in PIXELS
    ):
        yield "rhs_image"
    if "mmul" in config.family and problem.m < config.m0:
        yield "m0"
    if ("f16" if problem.dtype == "f32" else "f32") in getattr(config, "kernel", ""):
        yield problem.dtype


def objections(config, problem):
    """A word for each rule of ACL's that is broken, which the lab's refusal should contain."""
    found = []
    for name, allowed in ALLOWED[config.family].items():
        value = getattr(config, name)
        if not (value >= 1 if allowed is ANY else value in allowed):
            found.append(name)
    if problem.k % k_multiple(config.family):
        found.append(str(k_multiple(config.family)))
    further = _matmul_objections if problem.op == "matmul" else _gemm_objections
    return [*found, *further(config, problem)]


def random_config(rng, family, problem, **fixed):
    """A config that ACL would run on `problem`."""
    for _ in range(1000):
        drawn = {name: rng.choice(allowed) for name, allowed in ALLOWED[family].items()}
        config = lab.config(family, **drawn | fixed)
        products = math.prod(drawn.get(side, 1) for side in ("m0", "n0", "k0"))
        if products <= _QUICK_BUILD and not objections(config, problem):
            return config
    raise AssertionError(f"no {family} config with {fixed} runs {problem}")
