"""Write one HTML page with the model's gain, the heatmaps, the device and the method."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import mali_gemm_lab as lab
from mali_gemm_lab.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="RESULTS", help="stores and result CSVs")
    parser.add_argument("--target", help="the Mali whose rules are judged; default: as measured")
    parser.add_argument("--release", help=f"{options.RELEASE_HELP}; default: as measured")
    parser.add_argument("--name", help="the model's, for the title; default: the files' names")
    parser.add_argument("--out", default="report.html", metavar="HTML", help="default: report.html")


def run(arguments: Namespace) -> None:
    from mali_gemm_lab.store.merging import names_a_store

    options.check_writable(arguments.out)
    out, paths = Path(arguments.out).expanduser(), [Path(path) for path in arguments.results]
    if any(path.expanduser().resolve() == out.resolve() for path in paths):
        raise ValueError(f"--out would overwrite {arguments.out}: give the page another name")
    if names_a_store(out) or out.name.lower().endswith((".csv", ".csv.gz")):
        raise ValueError(f"--out writes a page, and {out.name} names results: end it in .html")
    name = ", ".join(path.name for path in paths) if arguments.name is None else arguments.name
    frame = lab.results(*arguments.results)
    lab.plots.write_report(frame, out, arguments.target, release=arguments.release, name=name)
    print(f"Wrote {arguments.out}")
