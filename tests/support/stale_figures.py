"""Recording the compiler's figures is slow, so an edited kernel skips the tests that read them."""

import pytest

from mali_gemm_lab import families
from mali_gemm_lab.compiler.recorded import RECORD_COMMAND, RECORDED_TARGETS, stale_kernels


def stale_notice(*family_names):
    """Which of these families' kernels have stale figures, in words; empty if none has."""
    files = {file for name in family_names for file in families.family_named(name).kernel_files}
    stale = sorted({file for target in RECORDED_TARGETS for file in stale_kernels(target)} & files)
    if not stale:
        return ""
    return f"the recorded figures of {', '.join(stale)} are stale: run `{RECORD_COMMAND}`"


def skip_if_stale(*family_names):
    if notice := stale_notice(*family_names):
        pytest.skip(notice)
