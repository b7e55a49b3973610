"""Write one HTML page with the model's gain, the heatmaps, the device and the method."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import files_for_acl, rules
from mali_gemm_lab.cli.output_files import check_outputs
from mali_gemm_lab.cli.summary import print_gain
from mali_gemm_lab.core.paths import as_path


def add_arguments(parser: ArgumentParser) -> None:
    rules.add_results(parser)
    parser.add_argument("--mlgo", metavar="FILE", help="report the gain that this MLGO file gives")
    parser.add_argument("--tuner", metavar="FILE", help="and that this CLTuner file gives")
    parser.add_argument("--name", help="the model's name, for the title (default: the files')")
    parser.add_argument(
        "--out", default="report.html", metavar="HTML", help="the page (default: report.html)"
    )


def run(arguments: Namespace) -> None:
    check_outputs(arguments, "out")
    out, paths = as_path(arguments.out), map(as_path, arguments.results)
    if out.name.lower().endswith((".csv", ".csv.gz")):
        raise ValueError(f"--out writes a page, and {out.name} names results: end it in .html")
    name = ", ".join(path.name for path in paths) if arguments.name is None else arguments.name
    frame = lab.results(*arguments.results)
    files = files_for_acl.read(arguments)
    lab.plots.write_report(
        frame, out, arguments.target, release=arguments.release, name=name, **files
    )
    print(f"Wrote {arguments.out}")
    print_gain(frame, arguments)
