"""The outputs of ACL's own kernels, in tests/golden/kernels."""

import json
from pathlib import Path

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.families import family_named
from tests.support import runtimes

_FOLDER = Path(__file__).parents[1] / "golden" / "kernels"
_LABELS = ("id", "family", "kind", "stage")
# What the cases call each parameter, where the lab's name differs.
_CASE_KEYS = {"rhs_image": "texture"}


def load(name):
    """Each case's parameters and arrays, in one dict."""
    with np.load(_FOLDER / f"{name}.npz") as archive:
        cases = {case["id"]: case for case in json.loads(str(archive["cases"]))}
        for key in set(archive.files) - {"cases"}:
            case_id, array_name = key.split("_", 1)
            cases[case_id][array_name] = archive[key]
    return list(cases.values())


def each_case(name):
    """Decorator: run a test once per case, which it takes as `case`."""
    cases = load(name)
    ids = ["-".join(case[key] for key in _LABELS if key in case) for case in cases]
    return pytest.mark.parametrize("case", cases, ids=ids)


def each_case_on_devices(name):
    """As `each_case`, with a `device`. Builds are slow, so only every third case meets them all."""
    pairs = [
        pytest.param(
            case,
            device,
            id="-".join([runtimes.short_name(device), *(case[k] for k in _LABELS if k in case)]),
            marks=[pytest.mark.slow] * bool(number % 3),
        )
        for number, case in enumerate(load(name))
        for device in ([runtimes.quickest()] if number % 3 else runtimes.under_test())
    ]
    return pytest.mark.parametrize(("case", "device"), pairs)


def config_of(case, **more):
    family = case["family"].removesuffix("_fused")
    keys = {name: _CASE_KEYS.get(name, name) for name in family_named(family).declared()}
    return lab.config(family, **{name: case.get(key) for name, key in keys.items()} | more)


def activation_of(case):
    if case.get("act"):
        return lab.Activation(case["act"], case.get("act_a") or 0, case.get("act_b") or 0)
    return None


def requant_of(case):
    if "multiplier" not in case:
        return None
    return lab.Requant(
        case["multiplier"], case["shift"], case["result_offset"], case.get("min"), case.get("max")
    )
