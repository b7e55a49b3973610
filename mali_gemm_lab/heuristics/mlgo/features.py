"""The nine features that an MLGO file may test, as ACL's parser defines them."""

from __future__ import annotations

from collections.abc import Mapping

from mali_gemm_lab.heuristics.trees.inputs import Formula

MLGO_SIZES = ("m", "n", "k", "b")  # inputs, which need no formula
# For `Rules.features`. ACL's built-in rules have another r_mnk, m / (n * k).
MLGO_FEATURES: Mapping[str, Formula] = {
    "r_mn": ("fdiv", "m", "n"),
    "r_mk": ("fdiv", "m", "k"),
    "r_nk": ("fdiv", "n", "k"),
    "r_mnk": ("fdiv", "m", ("fdiv", "n", "k")),
    "workload": ("fdiv", ("fmul", ("fmul", "m", "n"), "b"), 20),
}
MLGO_FEATURE_NAMES = (*MLGO_SIZES, *MLGO_FEATURES)
