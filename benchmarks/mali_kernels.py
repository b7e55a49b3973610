"""The kernels that are put to Mesa's Mali compiler: ACL's block shapes, and every family."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.families.lab_q4 import LEAN_BLOCKS

TARGETS = ("g52", "g610")
# Mesa gets aligned vectors and no edge code where the blocks divide the shape.
WHOLE, RAGGED = lab.Problem(256, 256, 256), lab.Problem(197, 251, 147)
_ACLS_ANSWERS = Path(__file__).parents[1] / "tests" / "golden" / "heuristics"


def acl_choices(target, dtype):
    """ACL 24.04's float choices: one for each family, block, transposition and use of an image."""
    return _answers(target, dtype, "reshaped") + _answers(target, dtype, "reshaped_only_rhs")


def _answers(target, dtype, family):
    table = pd.read_csv(_ACLS_ANSWERS / f"{family}.csv.gz", dtype={"release": str})
    rows = table.query("release == '24.04' and ok == 1 and target == @target and dtype == @dtype")
    rows = rows.sort_values("h0", ascending=False, kind="stable")
    rows = rows.drop_duplicates(["m0", "n0", "k0", "rhs_transpose", "rhs_image"])
    names = rows.columns.intersection(list(families.family_named(family).declared()))
    return [lab.config(family, **values) for values in rows[names].astype(int).to_dict("records")]


def _samples(family):
    """Small blocks in each form that the family's source takes."""
    if "kernel" in family.declared():
        sizes = {"m0": 4} if "m0" in family.declared() else {"v0": [1, 2]}
        return lab.space(family, kernel=list(family.kernels), **sizes)
    tried = {
        "m0": [2], "n0": [3, 4], "k0": [1, 4], "h0": [1, 4], "dot8": [False, True],
        **dict.fromkeys(["rhs_transpose", "rhs_image", "mixed_precision"], (False, True)),
    }  # fmt: skip
    values = {name: list(tried[name]) for name in tried if name in family.declared()}
    valid = [config for config in lab.space(family, **values) if not any(config.range_refusals())]
    # Later values win, so each form keeps its largest k0 and h0.
    forms = {str(replace(c, **{s: 1 for s in ("k0", "h0") if s in values})): c for c in valid}
    return list(forms.values())


def every_family():
    """Pairs of a problem and a config. The ragged problems have a bias, and most an activation."""
    for family in families.all_families().values():
        if not family.in_acl:
            continue
        mmul, matmul = "mmul" in family.family, family.op == "matmul"
        edges = replace(
            RAGGED, k=144 if mmul else RAGGED.k, bias=True, activation=None if mmul else "relu"
        )
        for number, (dtype, config) in enumerate(product(family.dtypes, _samples(family))):
            if "kernel" in family.declared() and dtype not in family.kernels[config.kernel].n0:
                continue
            if dtype == "f32" and getattr(config, "mixed_precision", False):
                continue
            for turn, shape in enumerate((WHOLE, edges), number):
                sides = {"adj_lhs": turn % 2, "adj_rhs": turn // 2 % 2} if matmul else {}
                if matmul and getattr(config, "rhs_image", False):
                    shape = replace(shape, n=252, k=148)
                    sides["adj_rhs"] |= config.n0 == 3
                yield replace(shape, dtype=dtype, op=family.op, **sides), config


def lean_q4():
    """Pairs of a problem and each block of lab_q4 for a Mali, with and without local memory."""
    whole = lab.Problem(8, 1536, 576, dtype="q4")
    ragged = lab.Problem(9, 1001, 1003, dtype="q4", bias=True)
    for problem, (m0, n0, k0) in product((whole, ragged), LEAN_BLOCKS):
        for group in ({"wn": 64, "fill": 16}, {"wn": 16, "slices": 8}):
            yield problem, lab.config("lab_q4", m0=m0, n0=n0, k0=k0, **group)
