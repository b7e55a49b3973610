"""Record what the notebook on 8-bit and half shows: each type's speed, error and launches."""

import argparse

import mali_gemm_lab as lab
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.sweeps.precision import combined, own_questions, questions
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.widgets.views.precision import SHAPES

MORE_SHAPES = [lab.Problem(3136, 144, 24), lab.Problem(1, 1000, 1280)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="a .csv.gz file")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    shapes, acl, device = (
        [*SHAPES, *MORE_SHAPES],
        TargetRelease("g610"),
        lab.device(arguments.device),
    )
    own = own_questions(shapes, acl, DeviceSource(device.name, device.info).untuned)
    answers = [
        lab.sweep(q.problems, q.configs, target="g610", device=arguments.device, store=":memory:")
        for q in (*questions(shapes, acl), *own)
    ]
    frame = lab.ops.with_errors(combined(*answers), device=arguments.device)
    lab.formats.write_results(frame, arguments.out)


if __name__ == "__main__":
    main()
