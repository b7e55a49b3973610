import pytest

from mali_gemm_lab.plots.common.labels import caveat


@pytest.mark.parametrize(
    ("device", "warning"),
    [
        ("Mali-G610 r0p0", ""),
        ("Mali-LODX r0p0", ""),
        ("Mali-G52", "Another Mali: these times say nothing about a Mali-G610"),
        ("Some CPU", "Not a Mali: these times say nothing about a Mali-G610"),
    ],
)
def test_only_the_targets_own_times_go_without_a_warning(device, warning):
    assert caveat(device, "g610", "24.04", []) == warning
