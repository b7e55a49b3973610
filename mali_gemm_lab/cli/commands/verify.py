"""Prove that ACL does as predicted and takes up your files, from its tuner file or by a run."""

from argparse import ArgumentParser, Namespace

from mali_gemm_lab.cli.options import measuring, rules, workload
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE

NOT_CONFIRMED = 1
_ONLY_FOR_A_RUN = (
    "tuner", "acl", "out", "device", "timeout_s", "fast_math", "dtype", "dim", "sample", "profile",
    "op", "activation", "bias", "adj_lhs", "adj_rhs",
)  # fmt: skip


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "shapes",
        metavar="SOURCE",
        help=f"the tuner file that ACL saved; or with --run, {workload.SHAPES}",
    )
    parser.add_argument(
        "--run",
        action="store_true",
        help="run each layer in an installed ACL, without and with the files",
    )
    parser.add_argument("--mlgo", metavar="FILE", help="the MLGO file that ACL is given")
    parser.add_argument(
        "--tuner", metavar="FILE", help="for --run: the tuner file that ACL is given"
    )
    parser.add_argument("--target", help="the Mali that ACL is to assume (default: the device)")
    parser.add_argument(
        "--release", help=f"the release of ACL (default: the installed one's, or {DEFAULT_RELEASE})"
    )
    rules.add_facts(parser)
    parser.add_argument(
        "--acl", metavar="PREFIX", help="for --run: the folder of your own build of ACL"
    )
    parser.add_argument("--out", metavar="CSV", help="for --run: write a row for each layer")
    parser.add_argument(
        "--timeout", dest="timeout_s", type=float, metavar="SECONDS",
        help="for --run: the time limit for building or timing one layer (default: 600)",
    )  # fmt: skip
    measuring.add_device(parser)
    workload.add_options(parser)
    workload.add_fast_math(parser)


def run(arguments: Namespace) -> int:
    if arguments.run:
        from mali_gemm_lab.cli.verify_run import confirmed_by_run

        return 0 if confirmed_by_run(arguments) else NOT_CONFIRMED
    from mali_gemm_lab.cli.verify_file import confirmed_by_file

    if given := [name for name in _ONLY_FOR_A_RUN if getattr(arguments, name)]:
        option = given[0].removesuffix("_s").replace("_", "-")
        raise ValueError(f"--{option} is for running layers in ACL: give --run too")
    return 0 if confirmed_by_file(arguments) else NOT_CONFIRMED
