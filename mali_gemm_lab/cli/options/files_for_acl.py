"""Read the files that `--mlgo` and `--tuner` name."""

from argparse import Namespace
from typing import Any

import mali_gemm_lab as lab


def read(arguments: Namespace) -> dict[str, Any]:
    """As the keywords `heuristic` and `tuner` of `lab.gain`."""
    mlgo, tuner = arguments.mlgo, getattr(arguments, "tuner", None)
    return {
        "heuristic": lab.formats.read_mlgo(mlgo) if mlgo else None,
        "tuner": lab.formats.read_tuner(tuner) if tuner else None,
    }
