"""Record what the notebook on 8-bit and half shows: ACL's choices, their errors, and launches."""

import argparse

import mali_gemm_lab as lab
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.sweeps.precision import combined, questions
from mali_gemm_lab.widgets.views.precision import SHAPES

MORE_SHAPES = [lab.Problem(3136, 144, 24), lab.Problem(1, 1000, 1280)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="a .csv.gz file")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    choices, stages = [
        lab.sweep(q.problems, q.configs, target="g610", device=arguments.device, store=":memory:")
        for q in questions([*SHAPES, *MORE_SHAPES], TargetRelease("g610"))
    ]
    frame = combined(choices, stages)
    frame = lab.ops.with_errors(frame, device=arguments.device)
    lab.formats.write_results(frame, arguments.out)


if __name__ == "__main__":
    main()
