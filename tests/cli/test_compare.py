import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.cli import main
from tests.analysis.made_up import row

CONFIGS = lab.space("native", m0=[1, 2, 3, 4], n0=4, k0=4)


def frame_of(times, **cells):
    return results_frame(
        row(config, us, status="ok" if us else "crashed", **cells)
        for config, us in zip(CONFIGS, times, strict=False)
    )


@pytest.fixture
def compare(tmp_path, capsys):
    def run(before, after, *options):
        paths = [str(tmp_path / name) for name in ("before.csv", "after.csv")]
        for frame, path in zip((before, after), paths, strict=True):
            lab.formats.write_results(frame, path)
        status = main(["compare", *paths, *options])
        return status, "".join(capsys.readouterr())

    return run


def test_points_are_matched_across_devices_and_drivers(compare):
    after = frame_of([130, 50, 101], device="Other", driver="2.0", kernel_hash="new")
    status, printed = compare(frame_of([100] * 4), after)
    assert status == 0
    assert "of 3 measurements in common, 1 is slower, 1 is faster and 1 is the same." in printed
    assert "30.0% slower" in printed
    assert "2.00x as fast" in printed
    assert "1 measurement was measured only before." in printed


@pytest.mark.parametrize(
    ("after", "limit", "status"),
    [
        (frame_of([130, 10]), "25", 1),
        (frame_of([130, 10]), "35%", 0),
        (frame_of([130, 10], time_p20_us=5, time_p80_us=200), "5", 0),
        (frame_of([100, None]), "1000", 1),
        (frame_of([100, 100]), "0", 0),
        (frame_of([100, 100]), "-1", 2),
        (frame_of([100, 100]), "nan", 2),
        (frame_of([100, 100], m=7), "5", 2),
    ],
)
def test_the_exit_status(compare, after, limit, status):
    assert compare(frame_of([100, 100]), after, f"--fail-over={limit}")[0] == status


def test_one_store_with_two_drivers_needs_to_be_told_which(compare):
    both = pd.concat([frame_of([100], driver="r44p0"), frame_of([200], driver="r48p0")])
    status, printed = compare(both, both, "--fail-over", "5")
    assert (status, "--before-setup" in printed) == (2, True)
    options = ["--fail-over", "5", "--before-setup", "R44", "--after-setup", "r48"]
    assert compare(both, both, *options)[0] == 1


def test_of_several_devices_each_meets_itself(compare):
    before = pd.concat([frame_of([100], device="Slow"), frame_of([10], device="Fast")])
    after = pd.concat([frame_of([10], device="Fast"), frame_of([100], device="Slow")])
    status, printed = compare(before, after.assign(driver="2.0"), "--fail-over", "5")
    assert (status, printed.count("1 is the same")) == (0, 2)


def test_a_check_does_not_pass_in_silence_over_what_it_could_not_compare(compare):
    before = pd.concat([frame_of([100], device="CPU"), frame_of([10], device="Mali-LODX")])
    after = pd.concat([frame_of([100], device="CPU"), frame_of([50], device="Mali-G610")])
    status, printed = compare(before, after, "--fail-over", "10")
    assert (status, "Passed" in printed) == (2, False)
    noisy = frame_of([250], time_p20_us=50, time_p80_us=900)
    printed = compare(frame_of([100] * 3), noisy, "--fail-over", "10")[1]
    assert (
        "However, 1 measurement was too noisy to tell and 2 measurements were not measured again."
        in printed
    )
