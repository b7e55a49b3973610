"""Record the compiler figures that ship in data/compiler. Needs `mali-gemm-lab stats --install`.

Builds are cached, so an interrupted run resumes, and only kernels that changed are built again.
"""

from collections import Counter
from dataclasses import replace
from itertools import product

from mali_kernels import RAGGED, WHOLE, acl_choices, lean_q4
from tqdm import tqdm

import mali_gemm_lab as lab
from mali_gemm_lab.compiler.mesa.installation import installed
from mali_gemm_lab.compiler.points import plan_point, requests_of
from mali_gemm_lab.compiler.recorded import RECORDED_TARGETS, recorded_build, write_recording
from mali_gemm_lab.compiler.stats import build_points

LIMIT_S = 400
FLOATS = ("f32", "f16")
WORKLOADS = ("mobilenet_v2", "resnet50", "bert_base_seq128")
# For each form and k0, the most registers that a tile's sums may need. A tile that is far over
# the 64 of a thread takes minutes to build, and shows nothing new.
GRIDS = {
    "reshaped_only_rhs()": {4: 128, 2: 24, 8: 24, 16: 24},
    "reshaped_only_rhs(rhs_transpose=1)": {4: 64, 2: 24, 8: 24, 16: 24},
    "reshaped()": {4: 128, 2: 24, 8: 24, 16: 24},
    "reshaped(lhs_transpose=1)": {4: 64},
    "native()": {4: 64},
    "matmul_native()": {4: 48},
    "lowp_reshaped_only_rhs()": {4: 32, 16: 16},
    "lowp_reshaped()": {4: 32},
    "lowp_native()": {4: 32},
    "matmul_lowp_native()": {4: 16},
}


def grids():
    for form, limits in GRIDS.items():
        family = lab.config(form)
        dtypes = ("u8",) if "lowp" in form else FLOATS
        for dtype, k0, m0, n0 in product(dtypes, limits, range(1, 9), (2, 4, 8, 16)):
            if m0 * n0 / (2 if dtype == "f16" else 1) <= limits[k0]:
                problem = replace(WHOLE, dtype=dtype, op=family.op)
                yield problem, lab.config(form, m0=m0, n0=n0, k0=k0)


def choices(target):
    for shape, dtype in product((WHOLE, RAGGED), FLOATS):
        for config in acl_choices(target, dtype):
            yield replace(shape, dtype=dtype), config
    for name, dtype in product(WORKLOADS, (*FLOATS, "u8")):
        for problem in lab.workload(name, dtype):
            yield problem, lab.decide(problem, target).config


def first_views(target):
    """What the notebooks show before any control moves, where the grids lack it."""
    explored = lab.Problem(196, 384, 64)
    choice = lab.decide(explored, target).config
    for m0, n0 in product({1, 2, 3, 4, 5, 6, 8, choice.m0}, {4, 8, 16, choice.n0}):
        yield explored, lab.config(choice, m0=m0, n0=n0)
    # The nearest slice that a recording has.
    nearest = lab.config(choice, k0=4, h0=16, rhs_interleave=True, rhs_image=False)
    for m0, n0 in product((1, 2, 4, 8), (4, 8, 16)):
        yield explored, lab.config(nearest, m0=m0, n0=n0)
    for m0, n0 in product(range(2, 9), (2, 3, 4, 8, 16)):
        if m0 * n0 <= 48:
            yield WHOLE, lab.config("reshaped(k0=4,v0=2,h0=2,rhs_interleave=1)", m0=m0, n0=n0)


def still_valid(points, target):
    """What the installed Mesa has recorded already of today's code."""
    version = getattr(installed(), "version", None)
    found = {request: recorded_build(request, target) for request in requests_of(points)}
    return {request: b for request, b in found.items() if b and b.version == version}


if __name__ == "__main__":
    for target in RECORDED_TARGETS:
        pairs = (*choices(target), *grids(), *first_views(target), *lean_q4())
        points = [plan_point(*pair, target) for pair in pairs]
        builds = still_valid(points, target)
        new = [point for point in points if point.request not in builds]
        arriving = build_points(new, target, LIMIT_S)
        builds |= tqdm(arriving, target, len(requests_of(new)), mininterval=5)
        write_recording({request: builds[request] for request in requests_of(points)}, target)
        print(target, dict(Counter(build.status for build in builds.values())))
